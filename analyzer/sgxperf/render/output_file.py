"""Writes a result to the file that the user named."""

import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from sgxperf.errors import InputError

_SQLITE_HEADER = b"SQLite format 3"


def protect_inputs(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuses to replace any trace, EDL or configuration, or one of `inputs` by whatever name."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        is_trace = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    is_named = any(each.exists() and path.samefile(each) for each in inputs)
    if is_trace or is_named or path.suffix in (".edl", ".toml"):
        raise InputError(f"{path}: this would overwrite an input", "Name another file to write.")


def write_file(pieces: Iterable[bytes], path: Path, what: str) -> None:
    """Replaces the file in one step, so that a failure leaves the earlier one whole."""
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device must stay what it is.
            _write(pieces, path)
            return
        target = path.resolve()
        draft = target.with_name(f".sgxperf-{secrets.token_hex(4)}.tmp")
        try:
            _write(pieces, draft)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"{path}: cannot write {what}: {error.strerror}", "Name another file with -o."
        ) from error


def _write(pieces: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)
