"""How long threads slept, how much of that spinning would save, and who woke whom."""

from collections import Counter

import numpy as np

from sgxperf.analysis.locks.result import SleepGroup, Sleeps, Synchronisation, WakeEdge
from sgxperf.analysis.locks.wake_pairs import pair_up
from sgxperf.analysis.streaming import Accumulator, Periods, Results, Tally
from sgxperf.analysis.streaming.longest import Longest
from sgxperf.analysis.streaming.periods import FOREVER
from sgxperf.runtimes.runtime import Role, SleepKind
from sgxperf.trace.columns import NONE, Column, Mask, SyncEvents, mask_by_id

_KINDS: tuple[SleepKind, ...] = ("thread-start", "join", "condition", "lock")


class LockTopic(Accumulator[Synchronisation]):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._totals: Counter[str] = Counter()  # by field of the result
        self._edges = Tally(np.add)
        self._short_by_ecall = Tally()
        self._long_by_ecall = Tally(np.add)
        self._by_kind = Tally(np.add)
        self._longest = Longest(Sleeps)
        self._roles: dict[int, Role] = {}
        functions, runtime = self.trace.functions, self.trace.runtime
        self._is_for_thread = mask_by_id(functions, lambda f: f.label in runtime.thread_ocalls)
        self._is_condition = mask_by_id(functions, lambda f: runtime.waits_on_condition(f.label))

    def _count_events(self, events: SyncEvents) -> SyncEvents:
        is_wake = events.is_wake == 1
        for function_id in np.unique(events.function_id[is_wake]).tolist():
            self._roles.setdefault(function_id, "wake")
        self._roles.update(dict.fromkeys(np.unique(events.function_id[~is_wake]).tolist(), "sleep"))
        self._totals["wakes"] += int((is_wake & self.scope.selection.mask(events)).sum())
        return events

    def result(self) -> Synchronisation:
        events = self.trace.sync_events(self.scope.chunk_rows)
        for pairs in pair_up(map(self._count_events, events)):
            self._add_pairs(*pairs)
        edges = [
            WakeEdge(*divmod(key, self.scope.thread_slots), count, slept_ns)
            for key, count, slept_ns in self._edges.rows()
        ]
        by_ecall = sorted(self._short_by_ecall.rows(), key=lambda row: -row[1])
        long = [row for row in self._long_by_ecall.rows() if row[0] != NONE]
        long.sort(key=lambda row: -row[2])
        return Synchronisation(
            **self._totals,
            groups=self._groups(),
            longest=self._longest.rows(),
            edges=tuple(sorted(edges, key=lambda edge: -edge.count)),
            short_sleeps_by_ecall={id_: count for id_, count in by_ecall if id_ != NONE},
            long_sleeps_by_ecall={id_: count for id_, count, _ in long},
            long_slept_ns_by_ecall={id_: slept_ns for id_, _, slept_ns in long},
            roles={**self.scope.roles_by_name, **self._roles},
        )

    def _groups(self) -> tuple[SleepGroup, ...]:
        groups = []
        for key, count, slept_ns in sorted(self._by_kind.rows(), key=lambda row: -row[2]):
            ecall_id, kind = divmod(key, len(_KINDS))
            known_id = None if ecall_id == NONE else ecall_id
            groups.append(SleepGroup(_KINDS[kind], known_id, count, slept_ns))
        return tuple(groups)

    def _kinds(self, sleeps: SyncEvents, was_woken: Mask) -> Column:
        """A new thread wakes its creator by an ocall. The runtime wakes a joiner without one."""
        is_for_thread = self._is_for_thread[sleeps.function_id]
        cases = [is_for_thread & was_woken, is_for_thread, self._is_condition[sleeps.function_id]]
        return np.select(cases, list(range(len(cases))), len(cases))

    def _add_pairs(self, sleeps: SyncEvents, wakes: SyncEvents, was_woken: Mask) -> None:
        durations = np.maximum(sleeps.duration_ns, 0)
        starts, ends = sleeps.start_ns, sleeps.start_ns + durations
        woken_at = np.clip(wakes.time_ns, starts, ends)
        # The SDK hands a lock to the sleeper at the head of its queue, so from the wake until that
        # thread runs nobody holds it. What remains of a sleep is the time that spinning would take.
        handovers = Periods(woken_at[was_woken], ends[was_woken])
        needed_ns = woken_at - starts - handovers.overlap_ns(starts, woken_at)
        is_short = np.where(was_woken, needed_ns, durations) < self.scope.settings.short_sleep_ns
        is_lock, is_open = ~self._is_for_thread[sleeps.function_id], sleeps.duration_ns == NONE
        is_short &= is_lock & ~is_open
        every = Sleeps(
            thread_id=sleeps.thread_id,
            function_id=sleeps.function_id,
            start_ns=starts,
            end_ns=np.where(is_open, NONE, ends),
            waker_thread_id=np.where(was_woken, wakes.thread_id, NONE),
            woken_ns=woken_at,
        )
        self._longest.add(every.take(~is_short), np.where(is_open, FOREVER, durations)[~is_short])
        groups = sleeps.parent_function_id * len(_KINDS) + self._kinds(sleeps, was_woken)

        # A sleep may have begun long before a rolling window.
        covered_starts, durations = self.scope.selection.clip(starts, durations)
        ends = covered_starts + durations
        woken_at = np.clip(woken_at, covered_starts, ends)
        selected = self.scope.selection.mask(sleeps)
        is_short &= selected
        was_woken = was_woken & selected
        handed_over = is_short & was_woken
        self._totals.update(
            sleeps=int(selected.sum()),
            sleeps_without_wake=int((selected & ~was_woken).sum()),
            wakes_before_sleep=int((was_woken & (wakes.time_ns < starts)).sum()),
            slept_ns=int(durations[selected].sum()),
            lock_sleeps=int((selected & is_lock).sum()),
            lock_slept_ns=int(durations[selected & is_lock].sum()),
            short_sleeps=int(is_short.sum()),
            short_slept_ns=int(durations[is_short].sum()),
            handover_ns=Periods(woken_at[handed_over], ends[handed_over]).total_ns,
        )
        self._short_by_ecall.add(sleeps.parent_function_id[is_short])
        self._by_kind.add(groups[selected], durations[selected])
        is_long = was_woken & is_lock & ~is_short
        self._long_by_ecall.add(sleeps.parent_function_id[is_long], durations[is_long])
        rows = was_woken & self.scope.threads[wakes.thread_id]
        pairs = wakes.thread_id * self.scope.thread_slots + sleeps.thread_id
        self._edges.add(pairs[rows], durations[rows])
