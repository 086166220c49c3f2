"""Pairs sleeps with the wakes that ended them.

Both name a thread slot (TCS). The slot's address is only unique within its enclave, and the slot
moves between threads, so each sleep itself tells which thread held it then.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sgxperf.analysis.streaming.periods import FOREVER, ends_of
from sgxperf.trace.columns import NONE, Column, Mask, SyncEvents


class Pairs(NamedTuple):
    sleeps: SyncEvents
    wakes: SyncEvents  # row by row; meaningless where the sleep was not woken
    was_woken: Mask


def pair_up(chunks: Iterable[SyncEvents]) -> Iterator[Pairs]:
    """`chunks` are in the order of time."""
    waiting = SyncEvents.joined([])
    for events in chunks:
        pairs, waiting = _match(SyncEvents.joined([waiting, events]), int(events.time_ns[-1]))
        yield pairs
    if len(waiting):
        yield _match(waiting, FOREVER + 1)[0]


def _match(events: SyncEvents, now_ns: int) -> tuple[Pairs, SyncEvents]:
    """Pairs the sleeps that ended before `now_ns`, and returns the events that must wait."""
    ends = ends_of(events.start_ns, events.duration_ns)
    # With each sleep placed at its end, a slot's wake comes just before the sleep that it
    # ended, even one that had not begun yet.
    moments = np.where(events.is_wake, events.time_ns, ends)
    order = np.lexsort((-events.is_wake, moments, events.tcs_address, events.enclave_id))
    events, ends = events.take(order), ends[order]
    is_wake, rows = events.is_wake == 1, np.arange(len(events))
    slots = np.cumsum(
        (np.diff(events.tcs_address, prepend=0) != 0) | (np.diff(events.enclave_id, prepend=0) != 0)
    )

    def wake_at(candidates: Column, slot_rows: Column) -> Mask:
        found = (candidates >= 0) & is_wake[candidates]
        return np.asarray(found & (slots[candidates] == slots[slot_rows]))

    sleeps = rows[~is_wake & (ends < now_ns)]
    has_one, has_two = wake_at(sleeps - 1, sleeps), np.zeros(len(sleeps), bool)
    has_two[has_one] = wake_at(sleeps[has_one] - 2, sleeps[has_one])
    wakes = np.where(has_one, sleeps - 1 - has_two, NONE)
    # The runtime counts wakes: a second one makes the slot's next sleep return at once.
    spills = has_two[:-1] & (np.diff(sleeps) == 1) & (np.diff(slots[sleeps]) == 0)
    wakes[1:][spills] = sleeps[:-1][spills] - 1
    pairs = Pairs(events.take(sleeps), events.take(wakes), wakes != NONE)

    last_settled = np.full(slots[-1] + 1, NONE)
    last_settled[slots[sleeps]] = sleeps
    is_open = rows > last_settled[slots]
    is_open[sleeps[has_two & (sleeps == last_settled[slots[sleeps]])] - 1] = True
    # Only a slot's last two wakes can matter, which bounds what is carried over.
    is_open[:-2] &= ~(is_wake[:-2] & is_wake[1:-1] & wake_at(rows[2:], rows[:-2]))
    return pairs, events.take(is_open)
