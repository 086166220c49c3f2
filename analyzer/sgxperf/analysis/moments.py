"""What a timeline shows besides calls: enclave lifetimes, phases, signals, wake-ups and paging."""

import signal
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sgxperf.analysis.wake_pairs import pair_up
from sgxperf.trace.columns import NONE, Column, Columns, by_id
from sgxperf.trace.paging import PageEvents, page_events, paging_source, read_epc_enclaves
from sgxperf.trace.selection import SelectedTrace


@dataclass(frozen=True)
class Moment:
    name: str
    thread_id: int | None  # None if it belongs to no recorded thread
    start_ns: int
    duration_ns: int | None = None


@dataclass(frozen=True, eq=False)
class WakeUps(Columns):
    waker_thread_id: Column
    wake_ns: Column
    sleeper_thread_id: Column
    resume_ns: Column  # when the sleep's ocall returned


def moments(selected: SelectedTrace) -> list[Moment]:
    trace = selected.trace
    found = []
    for enclave in (trace.enclaves[id_] for id_ in sorted(selected.enclave_ids)):
        file = trace.images[enclave.image_id].label
        for verb in "create", "destroy":
            thread_id, start_ns, duration_ns = (
                getattr(enclave, f"{verb}_{column}")
                for column in ("thread_id", "start_ns", "duration_ns")
            )
            if thread_id in selected.thread_ids and start_ns is not None:
                found.append(Moment(f"{verb} {file}", thread_id, start_ns, duration_ns))
    for mark in trace.marks:
        name = f"phase {mark.name}" if mark.kind == "phase" else mark.kind
        found.append(Moment(name, None, mark.time_ns))
    threads = {(thread.process_id, thread.tid): thread.id for thread in trace.threads.values()}
    names = {known.value: known.name for known in signal.Signals}
    for each in trace.signals:
        thread_id = threads.get((each.process_id, each.tid))
        if each.process_id in selected.process_ids and (
            thread_id in selected.thread_ids or not selected.selection.threads
        ):
            name = names.get(each.number, f"signal {each.number}")
            found.append(Moment(name, thread_id, each.time_ns))
    in_time = selected.in_windows(np.array([moment.start_ns for moment in found], np.int64))
    return [moment for moment, is_in_time in zip(found, in_time, strict=True) if is_in_time]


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
    if not paging_source(selected.trace):
        return
    owners = read_epc_enclaves(selected.trace)
    is_selected = by_id(owners, lambda owner: owner.enclave_id in selected.enclave_ids) == 1
    for events in page_events(selected.trace, len(owners)):
        rows = is_selected[events.epc_enclave_id] & selected.in_windows(events.time_ns)
        if rows.any():
            yield events.take(rows)
