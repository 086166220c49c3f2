"""A timeline in Perfetto's protobuf format. Field numbers are those of perfetto_trace.proto.

Perfetto sorts events by time and keeps the file's order for ties, so a slice's end can follow its
beginning at once, before its children.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from sgxperf.analysis.timeline.events import Event, WakeUps
from sgxperf.render.export.protobuf import Encoded, fixed64, joined, message, number, text
from sgxperf.render.text import run_words
from sgxperf.trace.columns import NONE, AexEvents, Calls, Column, by_id
from sgxperf.trace.paging import PageEvents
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
# Perfetto takes 0, which sgx-perf's traces can hold, for the idle task. No real pid is this high.
_UNKNOWN_PID = 1 << 22
_MAX_PID = (1 << 31) - 1


def render_perfetto(
    selected: SelectedTrace,
    calls: Iterable[Calls],
    events: Iterable[Event],
    wake_ups: Iterable[WakeUps],
    exits: Iterable[AexEvents],
    page_moves: Iterable[PageEvents],
) -> Iterator[bytes]:
    yield bytes(_packet(number(_SEQUENCE_FLAGS, _CLEARS_STATE)))
    yield from map(bytes, _tracks(selected))
    yield from map(bytes, _interned(selected))
    yield from map(bytes, map(_marker, events))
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


def _event(event_type: int, track: int | Column, time_ns: int | Column, *more: Encoded) -> Encoded:
    return _packet(
        number(_SEQUENCE_FLAGS, _NEEDS_STATE),
        number(_TIMESTAMP, time_ns),
        message(_TRACK_EVENT, number(_TYPE, event_type), number(_TRACK, track), *more),
    )


def _instant(name: str, thread_ids: Column, times_ns: Column, *more: Encoded) -> Encoded:
    return _event(_INSTANT, _FIRST_THREAD_TRACK + thread_ids, times_ns, text(_NAME, name), *more)


def _track(uuid: int, description: Encoded) -> Encoded:
    return _packet(message(_TRACK_DESCRIPTOR, number(_UUID, uuid), description))


def _tracks(selected: SelectedTrace) -> Iterator[Encoded]:
    yield _track(_MARKS_TRACK, text(_TRACK_NAME, "marks"))
    pids = {}
    for process in (selected.trace.processes[id_] for id_ in sorted(selected.process_ids)):
        pids[process.id] = pid = process.pid & _MAX_PID or _UNKNOWN_PID
        name = text(_PROCESS_NAME, process.executable or "")
        yield _track(_FIRST_PROCESS_TRACK + process.id, message(_PROCESS, number(_PID, pid), name))
    for thread in (selected.trace.threads[id_] for id_ in sorted(selected.thread_ids)):
        pid = pids[thread.process_id]
        ids = number(_PID, pid), number(_TID, thread.tid & _MAX_PID or pid)
        name = text(_THREAD_NAME, thread.name or thread.start_routine or "")
        yield _track(_FIRST_THREAD_TRACK + thread.id, message(_THREAD, *ids, name))


def _interned(selected: SelectedTrace) -> Iterator[Encoded]:
    def entry(table: int, index: int, words: str, *more: Encoded) -> Encoded:
        content = message(table, number(1, index + 1), text(2, words), *more)
        return _packet(number(_SEQUENCE_FLAGS, _NEEDS_STATE), message(_INTERNED_DATA, content))

    yield from (entry(_CATEGORIES, *each) for each in enumerate(_KINDS))
    yield from (entry(_ANNOTATION_NAMES, *each) for each in enumerate(_ANNOTATIONS))
    for function in selected.trace.functions.values():
        yield entry(_NAMES, function.id, function.label)
    for site in selected.trace.call_sites.values():
        line = number(_LOCATION_LINE, site.line or 0)
        symbol = text(_LOCATION_FUNCTION, site.symbol or "")
        yield entry(_LOCATIONS, site.id, site.file or site.module, symbol, line)


def _marker(event: Event) -> Encoded:
    track = _MARKS_TRACK if event.thread_id is None else _FIRST_THREAD_TRACK + event.thread_id
    words = f"{event.kind} {event.subject}"
    if event.kind in ("pause", "resume"):
        words = event.kind
    elif isinstance(event.subject, int):
        words = run_words.signal_name(event.subject)
    name = text(_NAME, words)
    if event.duration_ns is None:
        return _event(_INSTANT, track, event.start_ns, name)
    end_ns = event.start_ns + event.duration_ns
    return joined(_event(_BEGIN, track, event.start_ns, name), _event(_END, track, end_ns))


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
