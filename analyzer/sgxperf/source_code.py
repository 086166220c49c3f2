"""Finds a program's source files on this machine, and cuts out the lines around a place."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sgxperf.errors import InputError
from sgxperf.text_files import read_text

_LINES_AROUND = 3
_LINE_CHARACTERS = 200
_MOST_MIB = 64
_MOST_PATH_PARTS = 100  # under a folder of --source-dir
# A trace may come from someone else, who must not make us copy a key or a password into a page.
_ENDINGS = {
    *(".c", ".h", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".inc", ".inl"),
    *(".ipp", ".tcc", ".s", ".asm", ".rs", ".go", ".zig", ".edl"),
}


@dataclass(frozen=True)
class Excerpt:
    lines: dict[int, str]  # by number
    is_newer: bool  # than the trace, so its lines may have moved


class SourceCode:
    def __init__(self, folders: Sequence[Path], trace: Path) -> None:
        """`folders` hold the source if it is no longer where it was compiled."""
        for folder in folders:
            if not folder.is_dir():
                raise InputError(
                    f"{folder}: this is not a folder",
                    "Give --source-dir the top folder of the program's source.",
                )
        self._folders = folders
        self._trace = trace
        self._read = functools.cache(self._read_uncached)

    def excerpt(self, file: str, line: int) -> Excerpt | None:
        """None if the file is not found, cannot be read, or has no such line."""
        lines, is_newer = self._read(file)
        if not 1 <= line <= len(lines):
            return None
        numbers = range(max(line - _LINES_AROUND, 1), min(line + _LINES_AROUND, len(lines)) + 1)
        return Excerpt({n: lines[n - 1][:_LINE_CHARACTERS] for n in numbers}, is_newer)

    def _read_uncached(self, file: str) -> tuple[list[str], bool]:
        for path in self._candidates(PurePosixPath(file)):
            try:
                if path.is_file() and path.resolve().suffix.lower() in _ENDINGS:
                    # A compiler counts only line feeds, where splitlines() takes form feeds too.
                    lines = read_text(path, "a source file", _MOST_MIB).removesuffix("\n")
                    return lines.split("\n"), path.stat().st_mtime > self._trace.stat().st_mtime
            except (InputError, OSError, RuntimeError, ValueError):
                continue
        return [], False

    def _candidates(self, file: PurePosixPath) -> Iterator[Path]:
        """The longest end of the recorded path that a folder has, then that path itself."""
        parts = file.parts[file.is_absolute() :][-_MOST_PATH_PARTS:]
        for first in range(len(parts)):
            if ".." not in parts[first:]:
                yield from (folder.joinpath(*parts[first:]) for folder in self._folders)
        yield Path(file)
