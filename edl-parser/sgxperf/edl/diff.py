"""Writes a unified diff that both `patch -p0` and `git apply` accept."""

import difflib
import io
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from sgxperf.errors import printable

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def patch_of(files: Mapping[Path, tuple[bytes, bytes]]) -> tuple[bytes, Path]:
    """From each file's bytes before and after: the diff, and the folder to apply it in."""
    folder = _base_folder(files)
    diff = b"".join(_unified_diff(p.relative_to(folder), *texts) for p, texts in files.items())
    if diff and folder != Path.cwd():
        diff = f"Apply with `patch -p0` in {printable(folder)}\n".encode() + diff
    return diff, folder


def _base_folder(files: Collection[Path]) -> Path:
    """Where to apply the diff. Both tools refuse absolute names, and names with `..`."""
    here = Path.cwd()
    if all(file.is_relative_to(here) for file in files):
        return here
    return Path(os.path.commonpath([file.parent for file in files]))


def _unified_diff(name: Path, before: bytes, after: bytes) -> bytes:
    # With ./ in front, the name is right both as it is and without its first part, as git takes it.
    label = _label(b"./" + os.fsencode(name))
    lines = difflib.diff_bytes(
        difflib.unified_diff, _lines(before), _lines(after), fromfile=label, tofile=label
    )
    return b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)


def _lines(data: bytes) -> list[bytes]:
    # Only a line feed ends a line for these tools; bytes.splitlines knows other ends too.
    return io.BytesIO(data).readlines()


def _label(name: bytes) -> bytes:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % ord(match[0]), name)
    return b'"%s"' % escaped if escaped != name or b" " in name else name
