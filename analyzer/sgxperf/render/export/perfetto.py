"""A timeline in Perfetto's protobuf format. Field numbers are those of perfetto_trace.proto.

Perfetto sorts events by time and keeps the file's order for ties, so a slice's end can follow its
beginning at once, before its children.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sgxperf.analysis.timeline.events import Event, WakeUps
from sgxperf.render.export.protobuf import Encoded, fixed64, joined, message, number, text, texts
from sgxperf.render.text import period_words, run_words
from sgxperf.trace.columns import NONE, AexEvents, Calls, Column, by_id
from sgxperf.trace.paging import PageEvents
from sgxperf.trace.period import Period
from sgxperf.trace.selection import SelectedTrace

# Trace and TracePacket
_PACKET, _TIMESTAMP, _SEQUENCE_ID, _TRACK_EVENT, _INTERNED_DATA = 1, 8, 10, 11, 12
_SEQUENCE_FLAGS, _TRACK_DESCRIPTOR = 13, 60
_CLEARS_STATE, _NEEDS_STATE = 1, 2
# TrackEvent
_CATEGORY_ID, _ANNOTATION, _TYPE, _NAME_ID, _TRACK, _NAME, _LOCATION_ID = 3, 4, 9, 10, 11, 23, 34
_FLOW_ID, _ENDING_FLOW_ID = 47, 48
_BEGIN, _END, _INSTANT = 1, 2, 3
# InternedData. Its entries have their id in field 1, and their text in field 2.
_CATEGORIES, _NAMES, _ANNOTATION_NAMES, _LOCATIONS = 1, 2, 3, 4
_LOCATION_FUNCTION, _LOCATION_LINE = 3, 4
# DebugAnnotation
_ANNOTATION_NAME_ID, _ANNOTATION_VALUE = 1, 3
# TrackDescriptor, ProcessDescriptor and ThreadDescriptor
_UUID, _TRACK_NAME, _PROCESS, _THREAD = 1, 2, 3, 4
_PID, _TID, _THREAD_NAME, _PROCESS_NAME = 1, 2, 5, 6

_KINDS = ("ecall", "ocall")
_ANNOTATIONS = ("id", "enclave_id", "status", "dispatch", "aex_count")

# 0 is neither a track nor an interned id, so ids gain an offset.
_MARKS_TRACK, _PAGING_TRACK, _FIRST_THREAD_TRACK, _FIRST_PROCESS_TRACK = 1, 2, 3, 1 << 32
_PERIOD_TRACK = _FIRST_PROCESS_TRACK - 1
# Perfetto takes 0, which sgx-perf's traces can hold, for the idle task. No real pid is this high.
_UNKNOWN_PID = 1 << 22
_MAX_PID = (1 << 31) - 1
# About how many bytes a row takes besides its texts, and how many a batch of rows may take.
_ROW_CELLS, _BATCH_CELLS = 64, 1 << 20


def render_perfetto(
    selected: SelectedTrace,
    calls: Iterable[Calls],
    events: Sequence[Event],
    wake_ups: Iterable[WakeUps],
    exits: Iterable[AexEvents],
    page_moves: Iterable[PageEvents],
) -> Iterator[bytes]:
    yield bytes(_packet(number(_SEQUENCE_FLAGS, _CLEARS_STATE)))
    yield from map(bytes, _tracks(selected))
    yield from map(bytes, _interned(selected))
    yield from map(bytes, _period(selected.period))
    yield from map(bytes, _markers(events))
    categories = by_id(selected.trace.functions, lambda function: _KINDS.index(function.kind) + 1)
    for chunk in calls:
        yield bytes(_slices(chunk, categories))
    flow_count = 0
    for pairs in wake_ups:
        flows = np.arange(flow_count, flow_count + len(pairs)) + 1
        flow_count += len(pairs)
        start, end = fixed64(_FLOW_ID, flows), fixed64(_ENDING_FLOW_ID, flows)
        yield bytes(_instant("wake", pairs.waker_thread_id, pairs.wake_ns, start))
        yield bytes(_instant("woken", pairs.sleeper_thread_id, pairs.resume_ns, end))
    for each in exits:
        yield bytes(_instant("AEX", each.thread_id, each.time_ns))
    for index, moves in enumerate(page_moves):
        if index == 0:
            yield bytes(_track(_PAGING_TRACK, text(_TRACK_NAME, "EPC paging")))
        for name, rows in (("page-in", moves.is_page_in != 0), ("page-out", moves.is_page_in == 0)):
            yield bytes(
                _event(_INSTANT, _PAGING_TRACK, moves.time_ns, text(_NAME, name)).where(rows)
            )


def _packet(*fields: Encoded) -> Encoded:
    return message(_PACKET, number(_SEQUENCE_ID, 1), *fields)


def _event(
    event_type: int | Column, track: int | Column, time_ns: int | Column, *more: Encoded
) -> Encoded:
    return _packet(
        number(_SEQUENCE_FLAGS, _NEEDS_STATE),
        number(_TIMESTAMP, time_ns),
        message(_TRACK_EVENT, number(_TYPE, event_type), number(_TRACK, track), *more),
    )


def _instant(name: str, thread_ids: Column, times_ns: Column, *more: Encoded) -> Encoded:
    return _event(_INSTANT, _FIRST_THREAD_TRACK + thread_ids, times_ns, text(_NAME, name), *more)


def _track(uuid: int | Column, description: Encoded) -> Encoded:
    return _packet(message(_TRACK_DESCRIPTOR, number(_UUID, uuid), description))


def _column(values: Iterable[int]) -> Column:
    return np.fromiter(values, np.int64)


def _batches(*columns: Sequence[str]) -> Iterator[slice]:
    """Runs of rows to encode at once. They are short near a long text, which widens every row."""
    widths = _ROW_CELLS + np.sum([_column(map(len, column)) for column in columns], axis=0)
    start = 0
    while len(ahead := widths[start : start + _BATCH_CELLS // _ROW_CELLS]):
        cells = np.maximum.accumulate(ahead) * np.arange(1, len(ahead) + 1)
        end = start + max(1, int(np.searchsorted(cells, _BATCH_CELLS)))
        yield slice(start, end)
        start = end


def _tracks(selected: SelectedTrace) -> Iterator[Encoded]:
    yield _track(_MARKS_TRACK, text(_TRACK_NAME, "marks"))
    processes = [selected.trace.processes[id_] for id_ in sorted(selected.process_ids)]
    pid_of = {process.id: process.pid & _MAX_PID or _UNKNOWN_PID for process in processes}
    tracks, pids = _FIRST_PROCESS_TRACK + _column(pid_of), _column(pid_of.values())
    names = [process.executable or "" for process in processes]
    for rows in _batches(names):
        name = texts(_PROCESS_NAME, names[rows])
        yield _track(tracks[rows], message(_PROCESS, number(_PID, pids[rows]), name))
    threads = [selected.trace.threads[id_] for id_ in sorted(selected.thread_ids)]
    tracks = _FIRST_THREAD_TRACK + _column(thread.id for thread in threads)
    pids = _column(pid_of[thread.process_id] for thread in threads)
    tids = _column(thread.tid & _MAX_PID or pid_of[thread.process_id] for thread in threads)
    # Perfetto would merge the tracks that share a tid, and the calls of fibres overlap.
    tids = np.where(_column(thread.is_fibre for thread in threads), _UNKNOWN_PID + tracks, tids)
    names = [
        f"fibre of {thread.tid}" if thread.is_fibre else thread.name or thread.start_routine or ""
        for thread in threads
    ]
    for rows in _batches(names):
        ids = number(_PID, pids[rows]), number(_TID, tids[rows])
        yield _track(tracks[rows], message(_THREAD, *ids, texts(_THREAD_NAME, names[rows])))


def _entries(table: int, indices: Column, words: Sequence[str], *more: Encoded) -> Encoded:
    content = message(table, number(1, indices + 1), texts(2, words), *more)
    return _packet(number(_SEQUENCE_FLAGS, _NEEDS_STATE), message(_INTERNED_DATA, content))


def _interned(selected: SelectedTrace) -> Iterator[Encoded]:
    yield _entries(_CATEGORIES, np.arange(len(_KINDS)), _KINDS)
    yield _entries(_ANNOTATION_NAMES, np.arange(len(_ANNOTATIONS)), _ANNOTATIONS)
    functions, sites = selected.trace.functions, selected.trace.call_sites
    ids, names = _column(functions), [selected.trace.call_labels[id_] for id_ in functions]
    for rows in _batches(names):
        yield _entries(_NAMES, ids[rows], names[rows])
    ids, lines = _column(sites), _column(site.line or 0 for site in sites.values())
    files = [site.file or site.module for site in sites.values()]
    symbols = [site.symbol or "" for site in sites.values()]
    for rows in _batches(files, symbols):
        more = texts(_LOCATION_FUNCTION, symbols[rows]), number(_LOCATION_LINE, lines[rows])
        yield _entries(_LOCATIONS, ids[rows], files[rows], *more)


def _period(period: Period | None) -> Iterator[Encoded]:
    if period:
        yield _track(_PERIOD_TRACK, text(_TRACK_NAME, "period"))
        name = text(_NAME, period_words.period(period))
        yield _event(_BEGIN, _PERIOD_TRACK, period.origin_ns + period.from_ns, name)
        if period.to_ns is not None:
            yield _event(_END, _PERIOD_TRACK, period.origin_ns + period.to_ns)


@functools.lru_cache(maxsize=256)
def _marker_name(kind: str, subject: str | int | None) -> str:
    if kind == "window":
        return "this thread's earlier calls were dropped"
    if kind in ("pause", "resume"):
        return kind
    return run_words.signal_name(subject) if isinstance(subject, int) else f"{kind} {subject}"


def _markers(events: Sequence[Event]) -> Iterator[Encoded]:
    names = [_marker_name(event.kind, event.subject) for event in events]
    thread_ids = _column(NONE if e.thread_id is None else e.thread_id for e in events)
    tracks = np.where(thread_ids == NONE, _MARKS_TRACK, _FIRST_THREAD_TRACK + thread_ids)
    starts_ns = _column(event.start_ns for event in events)
    durations_ns = _column(NONE if e.duration_ns is None else e.duration_ns for e in events)
    for rows in _batches(names):
        track, start_ns, lasts = tracks[rows], starts_ns[rows], durations_ns[rows] != NONE
        name = texts(_NAME, names[rows])
        yield joined(
            _event(np.where(lasts, _BEGIN, _INSTANT), track, start_ns, name),
            _event(_END, track, (start_ns + durations_ns[rows]) * lasts).where(lasts),
        )


def _slices(calls: Calls, categories: Column) -> Encoded:
    details = [
        number(_NAME_ID, calls.function_id + 1),
        number(_CATEGORY_ID, categories[calls.function_id]),
        number(_LOCATION_ID, calls.site_id + 1).where(calls.site_id != NONE),
    ]
    for index, name in enumerate(_ANNOTATIONS):
        values = getattr(calls, name)
        # Success and an ordinary dispatch go without saying.
        present = values > (0 if name in ("status", "dispatch") else NONE)
        value = number(_ANNOTATION_VALUE, values * present)
        annotation = message(_ANNOTATION, number(_ANNOTATION_NAME_ID, index + 1), value)
        details.append(annotation.where(present))
    # A call that never returned stays open. If its parent did return, it must not take that end.
    returned = calls.duration_ns != NONE
    end_ns = np.where(
        returned,
        calls.start_ns + calls.duration_ns,
        calls.parent_start_ns + calls.parent_duration_ns,
    )
    ends = returned | (calls.parent_duration_ns != NONE)
    tracks = _FIRST_THREAD_TRACK + calls.thread_id
    return joined(
        _event(_BEGIN, tracks, calls.start_ns, *details),
        _event(_END, tracks, end_ns * ends).where(ends),
    )
