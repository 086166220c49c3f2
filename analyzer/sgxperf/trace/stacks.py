"""Reads the samples and the ocalls' stacks that `record --stacks` leaves in a trace."""

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from sgxperf.trace import tables
from sgxperf.trace.columns import NONE, Calls, Column, Columns
from sgxperf.trace.database import Damage, reading_errors, require_tables
from sgxperf.trace.methods import Method
from sgxperf.trace.reading import Trace

MEASUREMENT = "stacks"
_CHUNK_ROWS = 1 << 16
# These keep sums and squares of weights within 64 bits.
_MOST_SAMPLE_NS = 1 << 40
_MOST_OCALL_WEIGHT = 1 << 24


class Quality(enum.IntEnum):
    COMPLETE = 0
    GUESSED = 1  # a caller was found by searching the stack
    CUT = 2  # outer frames are missing
    NOT_MEASURED = 3
    TRANSITION = 4  # a sample between the two sides, which has no stack


_QUALITY = f"""CASE quality WHEN 'complete' THEN {Quality.COMPLETE:d}
    WHEN 'guessed' THEN {Quality.GUESSED:d} WHEN 'cut' THEN {Quality.CUT:d}
    WHEN 'not measured' THEN {Quality.NOT_MEASURED:d} END"""
_SAMPLES = f"""
SELECT call_id, stack_id,
       CASE side WHEN 'transition' THEN {Quality.TRANSITION:d} ELSE {_QUALITY} END,
       weight_ns, thread_id, time_ns
FROM samples ORDER BY call_id"""
_OCALL_STACKS = f"SELECT call_id, stack_id, {_QUALITY}, weight FROM ocall_stacks ORDER BY call_id"
_STACKS = "SELECT id, parent_id, frame_id FROM stacks ORDER BY id"


@dataclass(frozen=True)
class StackFrame:
    id: int
    method_id: int
    file: str | None
    line: int | None
    is_inlined: bool
    is_pause: bool | None


@dataclass(frozen=True)
class _SampledThread:
    thread_id: int
    cpu_ns: int


@dataclass(frozen=True)
class StackGap:
    image_id: int | None  # None if it concerns the host
    reason: str


@dataclass(frozen=True, eq=False)
class _Stacks(Columns):
    id: Column
    parent_id: Column
    frame_id: Column


@dataclass(frozen=True, eq=False)
class TakenStacks(Columns):
    """`RecordedStacks` turns the two ids into positions."""

    call: Column  # a row of the chunk of calls that it is given with; NONE outside any call
    stack: Column  # 0 without one
    quality: Column
    weight: Column  # nanoseconds of a sample; calls of an ocall


@dataclass(frozen=True, eq=False)
class Samples(TakenStacks):
    thread_id: Column
    time_ns: Column


_Taken = TypeVar("_Taken", bound=TakenStacks)


class _ByCall(Generic[_Taken]):
    """Hands out a stream that is sorted by call, in step with the stream of calls."""

    def __init__(self, chunks: Iterator[_Taken]) -> None:
        self._chunks = chunks
        self._rest: _Taken | None = None

    def up_to(self, call_id: int) -> Iterator[_Taken]:
        while chunk := self._rest or next(self._chunks, None):
            end = int(np.searchsorted(chunk.call, call_id, "right"))
            self._rest = chunk.take(slice(end, None))
            if end:
                yield chunk.take(slice(end))
            if self._rest:
                return


class RecordedStacks:
    """Good for one pass over the calls. A stack is a position in `parents` and `frame_ids`."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        with trace.connection() as connection:
            require_tables(connection, ["stacks", "samples", "ocall_stacks"])
            self.methods = tables.rows_by_id(connection, "methods", Method)
            self.frames = tables.rows_by_id(connection, "stack_frames", StackFrame)
            self.gaps = tables.typed_rows(connection, "stack_gaps", StackGap)
            threads = tables.typed_rows(connection, "sampled_threads", _SampledThread)
            self.cpu_ns: Mapping[int, int] = {each.thread_id: each.cpu_ns for each in threads}
            stacks = _Stacks.joined(trace.columns(_Stacks, _STACKS, _CHUNK_ROWS))
            self._ids = np.concatenate([[NONE], stacks.id])
            self.parents = np.concatenate([[0], self._positions(stacks.parent_id)])
            self.frame_ids = np.concatenate([[NONE], stacks.frame_id])
            if np.any(stacks.parent_id >= stacks.id):
                raise Damage("a stack lies inside itself")
            if not (
                np.isin(stacks.frame_id, list(self.frames)).all()
                and all(frame.method_id in self.methods for frame in self.frames.values())
                and self.cpu_ns.keys() <= trace.threads.keys()
                and {gap.image_id for gap in self.gaps} <= {None, *trace.images}
            ):
                raise Damage("a table of its stacks refers to a missing row")
        self._thread_ids = np.array(list(trace.threads), np.int64)
        self._samples = _ByCall(trace.columns(Samples, _SAMPLES, _CHUNK_ROWS))
        self._ocalls = _ByCall(trace.columns(TakenStacks, _OCALL_STACKS, _CHUNK_ROWS))

    def samples_outside_calls(self) -> Iterator[Samples]:
        """These come first."""
        return self._samples_up_to(NONE, np.array([NONE]))

    def samples_in(self, calls: Calls) -> Iterator[Samples]:
        return self._samples_up_to(int(calls.id[-1]), calls.id)

    def all_samples(self) -> Iterator[Samples]:
        """In place of a pass over the calls. `call` then stays an id."""
        with reading_errors(self._trace.path):
            for samples in self._samples.up_to(np.iinfo(np.int64).max):
                yield replace(samples, stack=self._positions(samples.stack))

    def ocall_stacks_in(self, calls: Calls) -> TakenStacks:
        with reading_errors(self._trace.path):
            taken = TakenStacks.joined(self._ocalls.up_to(int(calls.id[-1])))
            return self._placed(taken, calls.id, _MOST_OCALL_WEIGHT)

    def check_all_were_read(self) -> None:
        with reading_errors(self._trace.path):
            for stream in (self._samples, self._ocalls):
                if next(stream.up_to(np.iinfo(np.int64).max), None):
                    raise Damage("a stack refers to a missing call")

    def _samples_up_to(self, last_id: int, call_ids: Column) -> Iterator[Samples]:
        with reading_errors(self._trace.path):
            for samples in self._samples.up_to(last_id):
                if not np.isin(samples.thread_id, self._thread_ids).all():
                    raise Damage("a sample refers to a missing thread")
                yield self._placed(samples, call_ids, _MOST_SAMPLE_NS)

    def _placed(self, taken: _Taken, call_ids: Column, most_weight: int) -> _Taken:
        rows = np.searchsorted(call_ids, taken.call)
        if np.any(call_ids[rows] != taken.call):
            raise Damage("a stack refers to a missing call")
        if np.any((taken.quality == NONE) | (taken.weight < 0) | (taken.weight > most_weight)):
            raise Damage("a stack has an impossible quality or weight")
        rows = np.where(taken.call == NONE, NONE, rows)
        return replace(taken, call=rows, stack=self._positions(taken.stack))

    def _positions(self, stack_ids: Column) -> Column:
        positions: Column = np.searchsorted(self._ids, stack_ids).clip(max=len(self._ids) - 1)
        if np.any(self._ids[positions] != stack_ids):
            raise Damage("a row refers to a missing stack")
        return positions


def read_stacks(trace: Trace) -> RecordedStacks | None:
    """None if they were not recorded."""
    return RecordedStacks(trace) if trace.method_of(MEASUREMENT) else None
