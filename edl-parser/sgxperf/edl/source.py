"""Reads files and splits them into tokens, each with its position in its file."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from sgxperf.edl.model import Location, Note
from sgxperf.errors import InputError, printable
from sgxperf.text_files import SavedText, decode

# An interface with 3,500 ocalls has about 0.3 MiB.
MAX_TOTAL_BYTES = 4 << 20
MAX_FILES = 2000
MAX_NESTING = 64

_NEWLINE = re.compile(r"\r\n?|\n")
_SPLICE = re.compile(r"\\[ \t]*(?:\r\n?|\n)")
# C's preprocessing tokens. As in gcc, a quote that is never closed runs to the end of its line.
_WORD = re.compile(
    r"""(?P<comment> //[^\r\n]* | /\*.*?\*/ )
      | (?P<unclosed> /\* )
      | (?P<newline> \r\n? | \n )
      | [A-Za-z_]\w* | \d[\w.]*
      | "[^"\\\r\n]*(?:\\[^\r\n][^"\\\r\n]*)*"?
      | '[^'\\\r\n]*(?:\\[^\r\n][^'\\\r\n]*)*'?
      | \#\# | << | >> | && | \|\| | [<>=!]=
      | [^ \t\f\v\ufeff]""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)


def error_at(where: Location | Path, cause: str, hint: str) -> InputError:
    return InputError(printable(f"{where}: {cause}"), printable(hint))


def quoted(text: str) -> str:
    return f"`{text}`" if len(text) <= 120 else f"`{text[:120]}...`"


class Word(NamedTuple):
    """A token. `start` and `end` index its file's text, unless it comes from a macro."""

    text: str
    file: Path
    line: int
    start: int
    end: int
    after_space: bool = False
    from_macro: bool = False

    @property
    def location(self) -> Location:
        return Location(self.file, self.line)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Source:
    """One file. Its text encodes back to the same bytes, whatever its comments hold."""

    path: Path
    saved: SavedText
    # One list for each logical line that has any: comments and continuations are gone.
    lines: list[list[Word]]


@dataclass
class Reader:
    """Reads the files of one interface, enforces the limits on them, and collects warnings."""

    # Contents to use instead of what is on disk, by resolved path.
    replaced: Mapping[Path, bytes] = field(default_factory=dict)
    sources: dict[Path, Source] = field(default_factory=dict)
    warnings: list[Note] = field(default_factory=list)
    macro_steps: int = 0
    _joins_lines: bool = True  # after a backslash, as a C preprocessor does
    _total_bytes: int = 0
    _reads: int = 0

    def warn(self, location: Location, message: str) -> None:
        self.warnings.append(Note(location, printable(message)))

    def stop_joining_lines(self) -> None:
        """Also in the top file, which may have been read to tell its dialect."""
        self._joins_lines = False
        self.warnings.clear()
        for path, source in self.sources.items():
            if _SPLICE.search(source.saved.text):
                self.sources[path] = Source(path, source.saved, self._scan(path, source.saved.text))

    def read(self, path: Path, wanted_at: Location | None = None) -> Source:
        """The top file, which no line wants, is read only once: it may be a pipe."""
        if wanted_at is None and path in self.sources:
            return self.sources[path]
        try:
            with path.open("rb") as file:
                data = self.replaced.get(path.resolve()) or file.read(MAX_TOTAL_BYTES + 1)
        except OSError as error:
            raise error_at(
                wanted_at or path,
                f"cannot read {path if wanted_at else 'the EDL file'}: {error.strerror}",
                "Check the path and its permissions. Give the top file of the enclave's build.",
            ) from None
        self._total_bytes += len(data)
        self._reads += 1
        if self._total_bytes > MAX_TOTAL_BYTES or self._reads > MAX_FILES:
            raise error_at(
                wanted_at or path,
                f"the interface is too large: over {MAX_TOTAL_BYTES >> 20} MiB"
                f" or {MAX_FILES} files, with its imports and includes",
                "Check that this is an EDL file, and that no file is included over and over.",
            )
        saved = decode(data, printable(path))
        self.sources[path] = Source(path, saved, self._scan(path, saved.text))
        return self.sources[path]

    def _scan(self, path: Path, text: str) -> list[list[Word]]:
        line_starts = [0, *(match.end() for match in _NEWLINE.finditer(text))]
        # C joins continued lines before it looks for anything else, even comments.
        splices = list(_SPLICE.finditer(text)) if self._joins_lines else []
        removed = [0, *accumulate(len(splice[0]) for splice in splices)]
        joints = [splice.start() - before for splice, before in zip(splices, removed, strict=False)]

        lines: list[list[Word]] = [[]]
        previous_end = 0
        for match in _WORD.finditer(_SPLICE.sub("", text) if splices else text):
            if match.lastgroup == "newline":
                if lines[-1]:
                    lines.append([])
                continue
            start, end = match.span()
            if joints:
                start += removed[bisect_right(joints, start)]
                end += removed[bisect_right(joints, end - 1)]
            line = bisect_right(line_starts, start)
            if match.lastgroup is None:
                after_space, previous_end = match.start() != previous_end, match.end()
                lines[-1].append(Word(match[0], path, line, start, end, after_space))
            elif match.lastgroup == "unclosed":
                raise error_at(Location(path, line), "this comment never ends", "Close it with */.")
            elif match[0].startswith("//") and ";" in "".join(_SPLICE.split(text[start:end])[1:]):
                # Some Shift-JIS characters end in the byte of a backslash, so this can surprise.
                self.warn(
                    Location(path, line),
                    "this // comment ends in a backslash, so the next line is part of it,"
                    " as it is for sgx_edger8r",
                )
        return lines if lines[-1] else lines[:-1]
