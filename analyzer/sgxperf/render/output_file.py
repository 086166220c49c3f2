"""Writes a result to the file that the user named."""

import secrets
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from sgxperf.errors import InputError
from sgxperf.file_kinds import FileKind, kind_of_file


def protect_inputs(
    path: Path, inputs: Iterable[Path] = (), renews: Collection[FileKind] = ()
) -> None:
    """Refuses to replace what sgxperf reads, or one of `inputs` by whatever name.

    `renews` names the kinds of stored result that the caller writes itself.
    """
    if not path.is_file():
        return
    kind = kind_of_file(path)
    if kind == "baseline" and kind not in renews:
        raise InputError(f"{path}: -o would overwrite a baseline", "--write-baseline renews one.")
    if (
        kind not in (*renews, "other JSON", "other")
        or path.suffix in (".edl", ".toml")
        or any(each.exists() and path.samefile(each) for each in inputs)
    ):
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
            f"{path}: cannot write {what}: {error.strerror}", "Name another file to write."
        ) from error


def _write(pieces: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)
