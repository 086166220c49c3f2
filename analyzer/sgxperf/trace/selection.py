"""Narrows a trace by time, phase, process, thread, enclave and call name."""

import copy
import fnmatch
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from sgxperf.errors import InputError
from sgxperf.trace.columns import (
    NONE,
    AexEvents,
    Calls,
    Column,
    Mask,
    SyncEvents,
    by_id,
    mask_by_id,
)
from sgxperf.trace.period import Period
from sgxperf.trace.reading import CHUNK_ROWS, Trace

# The end of a window that lasts as long as the trace.
FOREVER_NS = (1 << 63) - 1

_LISTED = 30

# For a progress bar: is told how many more calls have been read, selected or not.
Advance = Callable[[int], None]

_Names = Mapping[int, Sequence[str | int | None]]  # by id, all that a row can be selected by
_Chunk = TypeVar("_Chunk", Calls, SyncEvents, AexEvents)


@dataclass(frozen=True)
class Selection:
    """A call must meet every field that is set, and any one of a field's values.

    A call belongs to the moment that it starts. Names may be globs.
    """

    from_ns: int | None = None  # counted from the trace's start
    to_ns: int | None = None  # the same; exclusive
    phases: Sequence[str] = ()
    pids: Sequence[int] = ()
    threads: Sequence[int | str] = ()  # tids or names
    enclaves: Sequence[int | str] = ()  # ids or file names
    calls: Sequence[str] = ()

    def __post_init__(self) -> None:
        # A string is a sequence too, but nobody means its letters.
        for name in "phases", "pids", "threads", "enclaves", "calls":
            if isinstance(value := getattr(self, name), str | int):
                object.__setattr__(self, name, (value,))

    def describe(self) -> str:
        """`from 1.5 s, call ecall_*`; empty if everything is selected."""
        times = {"from": self.from_ns, "to": self.to_ns}
        lists: dict[str, Sequence[object]] = {
            "phase": self.phases,
            "pid": self.pids,
            "thread": self.threads,
            "enclave": self.enclaves,
            "call": self.calls,
        }
        parts = [f"{word} {_seconds(ns)}" for word, ns in times.items() if ns is not None]
        parts += [f"{word} {' or '.join(map(str, each))}" for word, each in lists.items() if each]
        return ", ".join(parts)


class SelectedTrace:
    """A trace's streams, filtered after parents have been worked out.

    Raises InputError, listing what exists, for a selector that matches nothing.
    """

    def __init__(self, trace: Trace, selection: Selection | None = None) -> None:
        self.trace = trace
        self.selection = selection = selection or Selection()
        self.is_everything = not selection.describe()
        # Disjoint [start, end) ranges on the trace's clock, in order.
        self.windows = _windows(trace, selection)

        pids = {id_: [process.pid] for id_, process in trace.processes.items()}
        self.process_ids = _matching(trace, "process", selection.pids, pids)
        threads = {
            thread.id: [thread.tid, thread.name or None]
            for thread in trace.threads.values()
            if thread.process_id in self.process_ids
        }
        enclaves = {
            e.id: [e.id, trace.images[e.image_id].label, trace.images[e.image_id].path or None]
            for e in trace.enclaves.values()
            if e.process_id in self.process_ids
        }
        functions = {id_: [function.label] for id_, function in trace.functions.items()}
        self.thread_ids = _matching(trace, "thread", selection.threads, threads)
        self.enclave_ids = _matching(trace, "enclave", selection.enclaves, enclaves)
        self.function_ids = _matching(trace, "call", selection.calls, functions)
        self._threads = mask_by_id(trace.threads, lambda t: t.id in self.thread_ids)
        self._enclaves = mask_by_id(trace.enclaves, lambda e: e.id in self.enclave_ids)
        self._functions = mask_by_id(trace.functions, lambda f: f.id in self.function_ids)
        # What has no enclave or function (an AEX outside any call) stays, unless one is asked for.
        self._enclaves[NONE], self._functions[NONE] = not selection.enclaves, not selection.calls
        self.period = self._period()
        self._goes_on = mask_by_id(trace.threads, trace.outlasts_trace)
        self._open_until_ns = by_id(trace.threads, trace.open_until_ns, 0)
        self.counts_open_calls = bool(self._open_until_ns.any())
        self.is_cut = False  # see `within_period`
        self._first_ns, self._last_ns = 0, FOREVER_NS

    def _period(self) -> Period | None:
        """Threads that are chosen by name or tid bring their own windows."""
        period = self.trace.period
        if not (period and period.window_start_ns and self.selection.threads):
            return period
        own_ns = max(
            self.trace.thread_windows.get(id_, period.origin_ns) for id_ in self.thread_ids
        )
        if own_ns >= period.window_start_ns:
            return period
        return replace(period, window_start_ns=own_ns, is_of_chosen_threads=True)

    def within_period(self) -> "SelectedTrace":
        """Without the time in which some of its threads' calls are missing, as figures need.

        A call that was open when the window began belongs to that moment.
        """
        period = self.period
        if self.is_cut or not (period and (period.is_window or period.stopped_ns)):
            return self
        cut = copy.copy(self)
        cut.is_cut = True
        cut._first_ns, cut._last_ns = period.window_start_ns or 0, period.stopped_ns or FOREVER_NS
        cut.windows = _clipped(self.windows, cut._first_ns, cut._last_ns)
        return cut

    def is_outside_period(self, calls: Calls) -> Mask:
        times_ns = self._moments(calls.start_ns, calls.duration_ns)
        return np.asarray((times_ns < self._first_ns) | (times_ns >= self._last_ns))

    def clip(self, starts_ns: Column, durations_ns: Column) -> tuple[Column, Column]:
        """The starts and durations of the calls' parts within the period. NONE stays NONE."""
        if not self.is_cut:
            return starts_ns, durations_ns
        ends_ns = np.clip(starts_ns + durations_ns, self._first_ns, self._last_ns)
        starts_ns = np.clip(starts_ns, self._first_ns, self._last_ns)
        return starts_ns, np.where(durations_ns == NONE, NONE, ends_ns - starts_ns)

    def is_running(self, calls: Calls) -> Mask:
        """Which calls were open when the trace ended, while the program went on."""
        is_open = (calls.duration_ns == NONE) & (calls.parent_duration_ns == NONE)
        return np.asarray(is_open & self._goes_on[calls.thread_id] if is_open.any() else is_open)

    def lasts_to_end(self, calls: Calls) -> Mask:
        """Those, and the calls that were open when the program was killed."""
        is_open = (calls.duration_ns == NONE) & (calls.parent_duration_ns == NONE)
        return np.asarray(is_open & (self._open_until_ns[calls.thread_id] > 0))

    def has_running_parent(self, calls: Calls) -> Mask:
        """Which calls lie directly in one that lasts to the end."""
        is_open = (calls.depth > 0) & (calls.parent_duration_ns == NONE)
        return np.asarray(is_open & (self._open_until_ns[calls.thread_id] > 0))

    def covered(self, calls: Calls) -> tuple[Column, Column]:
        """As `clip`, but a call that lasts to the end has the duration until then."""
        durations_ns = calls.duration_ns
        if self.counts_open_calls and (durations_ns == NONE).any():
            so_far_ns = np.maximum(self._open_until_ns[calls.thread_id] - calls.start_ns, 0)
            durations_ns = np.where(self.lasts_to_end(calls), so_far_ns, durations_ns)
        return self.clip(calls.start_ns, durations_ns)

    def _moments(self, starts_ns: Column, durations_ns: Column) -> Column:
        if not self.is_cut:
            return starts_ns
        was_open = (durations_ns == NONE) | (starts_ns + durations_ns >= self._first_ns)
        return np.where(was_open, np.maximum(starts_ns, self._first_ns), starts_ns)

    def in_windows(self, times_ns: Column) -> Mask:
        edges_ns = np.array(self.windows, np.int64).ravel()
        inside: Mask = np.searchsorted(edges_ns, times_ns, side="right") & 1 == 1
        return inside

    def mask(self, chunk: Calls | SyncEvents | AexEvents) -> Mask:
        """Which rows are selected. An event goes with its call."""
        times_ns = self._moments(chunk.start_ns, chunk.duration_ns)
        if isinstance(chunk, AexEvents):
            times_ns = np.where(chunk.call_id == NONE, chunk.time_ns, times_ns)
        return self._mask(times_ns, chunk.thread_id, chunk.enclave_id, chunk.function_id)

    def parent_mask(self, calls: Calls) -> Mask:
        """Which rows have a selected direct parent. Own time needs them, selected or not."""
        return (calls.depth > 0) & self._mask(
            self._moments(calls.parent_start_ns, calls.parent_duration_ns),
            calls.thread_id,
            calls.parent_enclave_id,
            calls.parent_function_id,
        )

    def masked_calls(
        self, chunk_rows: int = CHUNK_ROWS, advance: Advance | None = None
    ) -> Iterator[tuple[Calls, Mask]]:
        """Every chunk, unfiltered, with its mask. Ends in InputError if no call was selected."""
        found, first_ns, last_ns = self.is_everything, FOREVER_NS, 0
        for chunk in self.trace.calls(chunk_rows):
            mask = self.mask(chunk)
            if not found:
                found = bool(mask.any())
                first_ns = min(first_ns, int(chunk.start_ns.min()))
                last_ns = max(last_ns, int(chunk.start_ns.max()))
            yield chunk, mask
            if advance:
                advance(len(chunk))
        if not found and self.trace.call_count:
            raise InputError(
                f"{self.trace.path}: no call is selected by {self.selection.describe()}",
                self._where_calls_are(first_ns, last_ns),
            )

    def _where_calls_are(self, first_ns: int, last_ns: int) -> str:
        first, last, window = (
            _seconds(ns - self.trace.start_ns) for ns in (first_ns, last_ns, self._first_ns)
        )
        hint = f"Its {self.trace.call_count:,} calls start between {first} and {last}."
        if first_ns < self._first_ns:
            hint += f" Only its window from {window} on is analysed; --thread may reach further."
        return hint

    def calls(
        self, chunk_rows: int = CHUNK_ROWS, advance: Advance | None = None
    ) -> Iterator[Calls]:
        return _filtered(self.masked_calls(chunk_rows, advance))

    def sync_events(self, chunk_rows: int = CHUNK_ROWS) -> Iterator[SyncEvents]:
        return _filtered((chunk, self.mask(chunk)) for chunk in self.trace.sync_events(chunk_rows))

    def aex_events(self, chunk_rows: int = CHUNK_ROWS) -> Iterator[AexEvents]:
        return _filtered((chunk, self.mask(chunk)) for chunk in self.trace.aex_events(chunk_rows))

    def _mask(self, times_ns: Column, threads: Column, enclaves: Column, functions: Column) -> Mask:
        mask = np.ones(len(times_ns), bool)
        if self.is_cut or not self.is_everything:
            mask &= self.in_windows(times_ns)
            mask &= self._threads[threads] & self._enclaves[enclaves] & self._functions[functions]
        return mask


def _filtered(chunks: Iterable[tuple[_Chunk, Mask]]) -> Iterator[_Chunk]:
    for chunk, mask in chunks:
        if mask.all():
            yield chunk
        elif mask.any():
            yield chunk.take(np.flatnonzero(mask))


def _seconds(time_ns: int) -> str:
    return f"{time_ns / 1e9:.9f}".rstrip("0").rstrip(".") + " s"


def _windows(trace: Trace, selection: Selection) -> list[tuple[int, int]]:
    from_ns = 0 if selection.from_ns is None else trace.start_ns + selection.from_ns
    to_ns = FOREVER_NS if selection.to_ns is None else trace.start_ns + selection.to_ns
    if from_ns >= to_ns or selection.to_ns == 0:
        raise InputError(f"the selection ends before it starts: {selection.describe()}")
    spans = [(0, FOREVER_NS)]
    if selection.phases:
        phases = trace.phases
        names = {index: [phase.name] for index, phase in enumerate(phases)}
        chosen = _matching(trace, "phase", selection.phases, names)
        spans = [(phases[i].start_ns, phases[i].end_ns or FOREVER_NS) for i in sorted(chosen)]
    return _clipped(spans, from_ns, to_ns)


def _clipped(spans: Iterable[tuple[int, int]], from_ns: int, to_ns: int) -> list[tuple[int, int]]:
    clipped = ((max(start_ns, from_ns), min(end_ns, to_ns)) for start_ns, end_ns in spans)
    return [(start_ns, end_ns) for start_ns, end_ns in clipped if start_ns < end_ns]


def _matching(
    trace: Trace, what: str, patterns: Sequence[str | int], rows: _Names
) -> frozenset[int]:
    if not patterns:
        return frozenset(rows)
    names = {id_: [str(name) for name in own if name is not None] for id_, own in rows.items()}
    chosen: set[int] = set()
    for pattern in map(str, patterns):
        # A name such as `pool[1]` selects itself.
        found = {i for i, own in names.items() if pattern in own} or {
            i for i, own in names.items() if fnmatch.filter(own, pattern)
        }
        if not found:
            raise InputError(f"{trace.path}: no {what} matches {pattern!r}", _list(names.values()))
        chosen |= found
    return frozenset(chosen)


def _list(names: Iterable[list[str]]) -> str:
    entries = [*dict.fromkeys(f"{own[0]} ({own[1]})" if own[1:] else own[0] for own in names)]
    if not entries:
        return "The trace has none."
    shown = ", ".join(entry if entry.isprintable() else repr(entry) for entry in entries[:_LISTED])
    more = f" and {len(entries) - _LISTED:,} more" if len(entries) > _LISTED else ""
    return f"It has: {shown}{more}."
