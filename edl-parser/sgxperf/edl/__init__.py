"""EDL text to a numbered interface."""

import os
from collections.abc import Iterable
from pathlib import Path

from sgxperf.edl.model import DIALECTS, Function, Interface, Location, Parameter

__all__ = ["Function", "Interface", "Location", "Parameter", "load_interface"]


def load_interface(
    path: str | os.PathLike[str],
    search_path: Iterable[str | os.PathLike[str]] = (),
    *,
    dialect: str | None = None,
    defines: Iterable[str] = (),
) -> Interface:
    """Read an EDL file and its imports, and number the calls as the SDK's generator does.

    Each entry of `search_path` is a folder, or several joined by colons. `dialect` is "intel" or
    "openenclave"; without it, the second is taken for a file that names one of Open Enclave's own.
    `defines` are the names given to oeedger8r with -D. Raises InputError.
    """
    # Imported late, so that code which needs only the model does not load the parser.
    from sgxperf.edl import loader
    from sgxperf.edl.openenclave import loader as openenclave
    from sgxperf.edl.source import Reader, error_at

    top, names, reader = Path(path), frozenset(defines), Reader()
    if dialect not in (None, *DIALECTS):
        raise error_at(top, f"there is no dialect {dialect!r}", f"Use {' or '.join(DIALECTS)}.")
    if dialect == "openenclave" or (not dialect and openenclave.is_meant(reader.read(top))):
        return openenclave.load(top, search_path, reader, names)
    if names:
        raise error_at(
            top,
            "-D is for Open Enclave's dialect, and this file is read in Intel's",
            "If the build runs a preprocessor first, give that step's output.",
        )
    return loader.load(top, search_path, reader)[0]
