"""EDL text to a numbered interface."""

import os
from collections.abc import Iterable

from sgxperf.edl.model import Function, Interface, Location, Parameter

__all__ = ["Function", "Interface", "Location", "Parameter", "load_interface"]


def load_interface(
    path: str | os.PathLike[str], search_path: Iterable[str | os.PathLike[str]] = ()
) -> Interface:
    """Read an EDL file and its imports, and number the calls as sgx_edger8r does.

    Each entry of `search_path` is a folder, or several joined by colons. Raises InputError.
    """
    # Imported late, so that code which needs only the model does not load the parser.
    from sgxperf.edl.loader import load
    from sgxperf.edl.source import Reader

    return load(path, search_path, Reader())[0]
