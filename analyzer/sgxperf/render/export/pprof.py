"""The profile for `go tool pprof`: profile.proto of github.com/google/pprof, gzipped."""

import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sgxperf.analysis.functions.result import Frame, FunctionProfile, Line
from sgxperf.grouping import grouped
from sgxperf.render.export import protobuf
from sgxperf.render.export.frames import call_names, frame_name, with_stacks
from sgxperf.render.export.protobuf import Encoded, message, number
from sgxperf.trace.reading import Trace

# The fields of the message Profile.
_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING, _COMMENT = 1, 2, 3, 4, 5, 6, 13
_MAPPING_ID = 1
_GZIP_WINDOW_BITS = 31
_STACKS_AT_A_TIME = 4096


class _Stack(NamedTuple):
    location_ids: list[int]  # the innermost first
    time_ns: int
    is_guessed: bool = False


class _Tables:
    """Numbers strings from 0, and functions and locations from 1, as the format demands."""

    def __init__(self) -> None:
        self.strings = {"": 0}
        self.functions: dict[tuple[int, int, int], int] = {}  # by name, file and first line
        self.locations: dict[tuple[int, int], int] = {}  # by function and line

    def string(self, text: str) -> int:
        return self.strings.setdefault(text, len(self.strings))

    def location(self, name: str, start: Line | None = None, at: Line | None = None) -> int:
        file = (at or start or Line("", None)).file
        first_line = start.line if start and start.file == file else None
        key = self.string(name), self.string(file), max(first_line or 0, 0)
        function_id = self.functions.setdefault(key, len(self.functions) + 1)
        place = function_id, max((at and at.line) or 0, 0)
        return self.locations.setdefault(place, len(self.locations) + 1)


def render_pprof(profile: FunctionProfile, notes: Sequence[str]) -> Iterator[bytes]:
    tables = _Tables()

    def stacks() -> Iterator[_Stack]:
        for path, stack in with_stacks(profile, lambda frame: tables.location(*_named(frame))):
            for spot, time_ns in path.spots.items():
                innermost = tables.location(*_named(path.frame), spot.line)
                yield _Stack([innermost, *stack[-2::-1]], time_ns, spot.is_guessed)

    return _gzipped(_messages(stacks(), tables, notes))


def render_pprof_of_calls(trace: Trace, stacks: Iterable[tuple[list[int], int]]) -> Iterator[bytes]:
    tables, names = _Tables(), call_names(trace)
    located = (_Stack([tables.location(names[i]) for i in ids[::-1]], ns) for ids, ns in stacks)
    return _gzipped(_messages(located, tables, ()))


def _named(frame: Frame) -> tuple[str, Line | None]:
    return frame_name(frame), Line(frame.file, frame.line) if frame.file else None


def _gzipped(messages: Iterable[Encoded]) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=_GZIP_WINDOW_BITS)
    for each in messages:
        yield compressor.compress(bytes(each))
    yield compressor.flush()


def _messages(stacks: Iterator[_Stack], tables: _Tables, notes: Sequence[str]) -> Iterator[Encoded]:
    string = tables.string
    yield message(_SAMPLE_TYPE, number(1, string("time")), number(2, string("nanoseconds")))
    guessed = message(3, number(1, string("callers")), number(2, string("guessed")))
    while batch := list(itertools.islice(stacks, _STACKS_AT_A_TIME)):
        for alike in grouped((len(stack.location_ids), stack) for stack in batch).values():
            location_ids, times_ns, are_guessed = map(np.array, zip(*alike, strict=True))
            parts = protobuf.packed(1, location_ids), number(2, times_ns)
            yield message(_SAMPLE, *parts, guessed.where(are_guessed))
    # It has functions, files and lines already, so pprof looks for no binary.
    is_resolved = (number(field, 1) for field in (7, 8, 9, 10))
    yield message(_MAPPING, number(1, _MAPPING_ID), number(5, string("sgxperf")), *is_resolved)
    if tables.locations:
        function_ids, lines = np.array(list(tables.locations), np.int64).T
        line = message(4, number(1, function_ids), number(2, lines))
        ids = np.arange(len(lines)) + 1
        yield message(_LOCATION, number(1, ids), number(2, _MAPPING_ID), line)
        names, files, lines = np.array(list(tables.functions), np.int64).T
        ids = np.arange(len(names)) + 1
        yield message(
            _FUNCTION, number(1, ids), number(2, names), number(4, files), number(5, lines)
        )
    for note in notes:
        yield number(_COMMENT, string(note))
    for text in tables.strings:
        yield protobuf.text(_STRING, text)
