"""What a timeline shows besides calls: enclave lifetimes, phases, signals, wake-ups and paging."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from sgxperf.analysis.locks.wake_pairs import pair_up
from sgxperf.trace.columns import NONE, Column, Columns, mask_by_id
from sgxperf.trace.paging import PageEvents, page_events, read_epc_enclaves
from sgxperf.trace.selection import SelectedTrace


class Event(NamedTuple):
    kind: Literal["create", "destroy", "phase", "pause", "resume", "signal", "window"]
    subject: str | int | None  # the enclave's file, the phase's name or the signal's number
    thread_id: int | None  # None if it belongs to no recorded thread
    start_ns: int
    duration_ns: int | None = None


@dataclass(frozen=True, eq=False)
class WakeUps(Columns):
    waker_thread_id: Column
    wake_ns: Column
    sleeper_thread_id: Column
    resume_ns: Column  # when the sleep's ocall returned


def events(selected: SelectedTrace) -> list[Event]:
    trace = selected.trace
    found = []
    for enclave in (trace.enclaves[id_] for id_ in sorted(selected.enclave_ids)):
        file = trace.images[enclave.image_id].label
        for kind, thread_id, start_ns, duration_ns in enclave.steps:
            if thread_id in selected.thread_ids and start_ns is not None:
                found.append(Event(kind, file, thread_id, start_ns, duration_ns))
    found += [Event(mark.kind, mark.name, None, mark.time_ns) for mark in trace.marks]
    threads = {
        (thread.process_id, thread.tid): thread.id
        for thread in trace.threads.values()
        if not thread.is_fibre
    }
    for each in trace.signals:
        thread_id = threads.get((each.process_id, each.tid))
        if each.process_id in selected.process_ids and (
            thread_id in selected.thread_ids or not selected.selection.threads
        ):
            found.append(Event("signal", each.number, thread_id, each.time_ns))
    if selected.period and selected.period.window_start_ns:
        found = _of_window(found, selected, selected.period.window_start_ns)
    in_time = selected.in_windows(np.array([event.start_ns for event in found], np.int64))
    return [event for event, is_in_time in zip(found, in_time, strict=True) if is_in_time]


def _of_window(found: list[Event], selected: SelectedTrace, start_ns: int) -> list[Event]:
    """Earlier events would stretch a timeline over hours. The marks still in force move up."""
    earlier = [event for event in found if event.start_ns < start_ns]
    phases = [event for event in earlier if event.kind == "phase"][-1:]
    switches = [event for event in earlier if event.kind in ("pause", "resume")][-1:]
    in_force = phases + [event for event in switches if event.kind == "pause"]
    windows = selected.trace.thread_windows
    return [
        *(event._replace(start_ns=start_ns) for event in in_force),
        *(event for event in found if event.start_ns + (event.duration_ns or 0) >= start_ns),
        *(Event("window", None, id_, windows[id_]) for id_ in selected.thread_ids & windows.keys()),
    ]


def wake_ups(selected: SelectedTrace, chunk_rows: int) -> Iterator[WakeUps]:
    """The pairs of which both calls are selected."""
    for sleeps, wakes, was_woken in pair_up(selected.trace.sync_events(chunk_rows)):
        rows = was_woken & (sleeps.duration_ns != NONE)
        rows &= selected.mask(sleeps) & selected.mask(wakes)
        if rows.any():
            resume_ns = sleeps.start_ns + sleeps.duration_ns
            yield WakeUps(wakes.thread_id, wakes.time_ns, sleeps.thread_id, resume_ns).take(rows)


def page_moves(selected: SelectedTrace) -> Iterator[PageEvents]:
    """The loads and evictions of the selected enclaves' pages."""
    if not selected.trace.method_of("paging"):
        return
    owners = read_epc_enclaves(selected.trace)
    is_selected = mask_by_id(owners, lambda owner: owner.enclave_id in selected.enclave_ids)
    for moves in page_events(selected.trace, len(owners)):
        rows = is_selected[moves.epc_enclave_id] & selected.in_windows(moves.time_ns)
        if rows.any():
            yield moves.take(rows)
