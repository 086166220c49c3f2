"""Narrows an interface by editing its source text, and gives the edit as a unified diff."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sgxperf.edl.model import Function, Interface


@dataclass(frozen=True)
class Skipped:
    """A requested change that was left out."""

    function: Function
    reason: str


@dataclass(frozen=True)
class Rewrite:
    # Bytes, since the files keep their encoding: write it to `sys.stdout.buffer`.
    diff: bytes
    # The edited declarations, as they are after the change.
    changed: tuple[Function, ...]
    skipped: tuple[Skipped, ...]


def rewrite_interface(
    interface: Interface, make_private: Collection[str], allow: Mapping[str, Collection[str]]
) -> Rewrite:
    """Make the named ecalls private, and give each ocall named in `allow` exactly that list.

    The diff is for `patch -p0` in the working directory. No file is written.
    """
    raise NotImplementedError
