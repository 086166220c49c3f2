"""Writes a result to the file that the user named."""

import contextlib
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from sgxperf.errors import InputError
from sgxperf.file_kinds import FileKind, kind_of_file
from sgxperf.temporary_files import temporary_folder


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
    with replacing(path, what) as draft, draft.open("wb") as file:
        file.writelines(pieces)


@contextlib.contextmanager
def replacing(path: Path, what: str) -> Iterator[Path]:
    """Yields a file to write. It replaces `path` in one step, so a failure leaves that whole."""
    try:
        if path.exists() and not path.is_file():
            yield path  # a pipe or a device must stay what it is
            return
        target = path.resolve()
        with temporary_folder(target.parent) as folder:
            yield (draft := folder / "draft")
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"{path}: cannot write {what}: {error.strerror}", "Name another file to write."
        ) from error
