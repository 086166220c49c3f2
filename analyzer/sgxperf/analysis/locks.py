"""Pairs sleeps with the wakes that ended them.

Both name a thread slot (TCS). The slot's address is only unique within its enclave, and the slot
moves between threads, so each sleep itself tells which thread held it then.
"""

import dataclasses
from collections import Counter
from dataclasses import dataclass

import numpy as np

from sgxperf.analysis.periods import FOREVER, Periods
from sgxperf.analysis.result import Role, Synchronisation, WakeEdge
from sgxperf.analysis.scope import Scope
from sgxperf.analysis.tally import Tally
from sgxperf.trace.columns import NONE, Column, Mask, SyncEvents
from sgxperf.trace.reading import Trace


@dataclass(frozen=True)
class Locks:
    synchronisation: Synchronisation
    roles: dict[int, Role]  # of the ocalls that slept or woke, whatever their names


def match_sleeps(trace: Trace, scope: Scope, short_sleep_ns: int, chunk_rows: int) -> Locks:
    matcher = _Matcher(scope, short_sleep_ns)
    for events in trace.sync_events(chunk_rows):
        matcher.add(events)
    return matcher.result()


class _Matcher:
    def __init__(self, scope: Scope, short_sleep_ns: int) -> None:
        self._scope, self._short_sleep_ns = scope, short_sleep_ns
        self._waiting = SyncEvents.joined([])
        self._totals: Counter[str] = Counter()
        self._edges = Tally(np.add)
        self._short_by_ecall = Tally()
        self._roles: dict[int, Role] = {}

    def add(self, events: SyncEvents) -> None:
        is_wake = events.is_wake == 1
        for function_id in np.unique(events.function_id[is_wake]).tolist():
            self._roles.setdefault(function_id, "wake")
        self._roles.update(dict.fromkeys(np.unique(events.function_id[~is_wake]).tolist(), "sleep"))
        self._totals["wakes"] += int((is_wake & self._scope.selection.mask(events)).sum())
        self._match(SyncEvents.joined([self._waiting, events]), int(events.time_ns[-1]))

    def result(self) -> Locks:
        self._match(self._waiting, FOREVER + 1)
        edges = [
            WakeEdge(*divmod(key, self._scope.thread_slots), count, slept_ns)
            for key, count, slept_ns in self._edges.rows()
        ]
        by_ecall = sorted(self._short_by_ecall.rows(), key=lambda row: -row[1])
        synchronisation = dataclasses.replace(
            Synchronisation(
                edges=tuple(sorted(edges, key=lambda edge: -edge.count)),
                short_sleeps_by_ecall={id_: count for id_, count in by_ecall if id_ != NONE},
            ),
            **self._totals,  # type: ignore[arg-type]
        )
        return Locks(synchronisation, self._roles)

    def _match(self, events: SyncEvents, now_ns: int) -> None:
        """Settles the sleeps that ended before `now_ns`, since all their wakes are known."""
        if not len(events):
            return
        ends = np.where(events.duration_ns == NONE, FOREVER, events.start_ns + events.duration_ns)
        # With each sleep placed at its end, a slot's wake comes just before the sleep that it
        # ended, even one that had not begun yet.
        moments = np.where(events.is_wake, events.time_ns, ends)
        order = np.lexsort((-events.is_wake, moments, events.tcs_address, events.enclave_id))
        events, ends = events.take(order), ends[order]
        is_wake, rows = events.is_wake == 1, np.arange(len(events))
        slots = np.cumsum(
            (np.diff(events.tcs_address, prepend=0) != 0)
            | (np.diff(events.enclave_id, prepend=0) != 0)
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
        self._settle(events.take(sleeps), events.take(wakes), wakes != NONE)

        last_settled = np.full(slots[-1] + 1, NONE)
        last_settled[slots[sleeps]] = sleeps
        is_open = rows > last_settled[slots]
        is_open[sleeps[has_two & (sleeps == last_settled[slots[sleeps]])] - 1] = True
        # Only a slot's last two wakes can matter, which bounds what is carried over.
        is_open[:-2] &= ~(is_wake[:-2] & is_wake[1:-1] & wake_at(rows[2:], rows[:-2]))
        self._waiting = events.take(is_open)

    def _settle(self, sleeps: SyncEvents, wakes: SyncEvents, was_woken: Mask) -> None:
        durations = np.maximum(sleeps.duration_ns, 0)
        starts, ends = sleeps.start_ns, sleeps.start_ns + durations
        woken_at = np.clip(wakes.time_ns, starts, ends)
        # The SDK hands a lock to the sleeper at the head of its queue, so from the wake until that
        # thread runs nobody holds it. What remains of a sleep is the time that spinning would take.
        handovers = Periods(woken_at[was_woken], ends[was_woken])
        needed_ns = woken_at - starts - handovers.overlap_ns(starts, woken_at)
        is_short = np.where(was_woken, needed_ns, durations) < self._short_sleep_ns

        selected = self._scope.selection.mask(sleeps)
        is_short &= selected & (sleeps.duration_ns != NONE)
        was_woken = was_woken & selected
        handed_over = is_short & was_woken
        self._totals.update(
            sleeps=int(selected.sum()),
            sleeps_without_wake=int((selected & ~was_woken).sum()),
            wakes_before_sleep=int((was_woken & (wakes.time_ns < starts)).sum()),
            slept_ns=int(durations[selected].sum()),
            short_sleeps=int(is_short.sum()),
            short_slept_ns=int(durations[is_short].sum()),
            handover_ns=Periods(woken_at[handed_over], ends[handed_over]).total_ns,
        )
        self._short_by_ecall.add(sleeps.parent_function_id[is_short])
        rows = was_woken & self._scope.threads[wakes.thread_id]
        pairs = wakes.thread_id * self._scope.thread_slots + sleeps.thread_id
        self._edges.add(pairs[rows], durations[rows])
