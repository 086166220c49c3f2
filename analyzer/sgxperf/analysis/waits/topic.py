"""Finds the critical path, takes the idle time out of it, and splits the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.calls.statistics import Statistics
from sgxperf.analysis.costs.topic import CostTopic
from sgxperf.analysis.functions.topic import StackTopic
from sgxperf.analysis.locks.topic import LockTopic
from sgxperf.analysis.streaming import Accumulator
from sgxperf.analysis.streaming.groups import sums
from sgxperf.analysis.streaming.periods import FOREVER
from sgxperf.analysis.streaming.thread_periods import ThreadPeriods
from sgxperf.analysis.threads.result import Breakdown, Part, Threads
from sgxperf.analysis.threads.topic import ThreadTopic
from sgxperf.analysis.waits.activity import ActivityFinder
from sgxperf.analysis.waits.idle import BlockedTimes, enclave_steps
from sgxperf.analysis.waits.lives import destroy_waits, read_lives
from sgxperf.analysis.waits.on_path import PathSplitter
from sgxperf.analysis.waits.result import Rival, Share, Waits
from sgxperf.analysis.waits.rivals import find_rivals
from sgxperf.analysis.waits.sleep_kinds import sleep_groups
from sgxperf.analysis.waits.states import path_splits
from sgxperf.analysis.waits.walk import Turn, Walk
from sgxperf.trace.blocking import has_host_stretches
from sgxperf.trace.columns import NONE, Column

# A call's two hooks cost about this many readings of the clock: 5 in a loop of one ecall, and 8
# where calls come from several places.
_CLOCK_READS_PER_CALL = 6


class WaitTopic(Accumulator[Waits]):
    needs = (ThreadTopic, LockTopic, Statistics, ActivityFinder, CostTopic, StackTopic)

    def result(self) -> Waits:
        threads, scope = self.results.of(ThreadTopic), self.scope
        self._blocked = BlockedTimes(self.results)
        self._calls = self.results.of(Statistics)
        active_ids = [thread.row.id for thread in threads.summaries if thread.breakdown]
        turns = [Turn(threads.first_ns, threads.last_ns, active_ids[0] if active_ids else NONE)]
        rivals: list[Rival] = []
        crowding = 1.0
        if len(active_ids) > 1 and threads.last_ns > threads.first_ns:
            turns, rivals, crowding = self._walk(threads)
        starts, ends, self._turn_ids = np.array(turns, np.int64).T
        edges = np.append(starts, ends[-1])
        self._path = ThreadPeriods.in_turns(self._turn_ids, edges, scope.observed)
        self._selected = ThreadPeriods.in_turns(self._turn_ids, edges, scope.window)

        idle_ns, (before_ns, after_ns) = self._idle_ns(threads)
        on_path = threads
        if len(active_ids) > 1:
            on_path, shares, rivals = self._second_look(rivals, idle_ns)
        else:
            shares = {c.id: self._only_threads_share(c, idle_ns[c.id]) for c in self._calls}
        by_thread = sums(
            self._turn_ids, scope.observed.overlap_ns(starts, ends), scope.thread_slots
        )
        steps = enclave_steps(self.trace, ("destroy",))
        destruction_ns = self._path.overlap_ns(steps.thread_id, steps.start_ns, steps.end_ns).sum()
        idle_by_part = self._idle_by_part(idle_ns)
        breakdown, time_by_thread = self._breakdown(on_path, idle_by_part), _most_first(by_thread)
        call_count = sum(call.count * shares[call.id].calls for call in self._calls)
        read_ns = self.trace.environment.clock_read_ns
        locks, costs = self.results.of(LockTopic), self.results.of(CostTopic)
        held = [w for id_, w in destroy_waits(self.results) if scope.threads[id_]]
        longest = max(held, key=lambda wait: wait.end_ns - wait.start_ns, default=None)
        delays = self._blocked.without_cpu_in_host()
        delay_ns = sum(
            self._path.overlap_ns(d.thread_id, d.start_ns, d.end_ns).sum() for d in delays
        )
        waking_ns = sum(c.own_ns * shares[c.id].time for c in self._calls if c.role == "wake")
        return Waits(
            breakdown=breakdown,
            splits=path_splits(breakdown, idle_by_part, time_by_thread, threads, costs),
            destruction_ns=min(int(destruction_ns), breakdown.creation_ns),
            outside_waiting_ns=min(int(delay_ns), breakdown.outside_ns),
            waking_ns=min(round(waking_ns), breakdown.ocall_work_ns),
            time_by_thread=time_by_thread,
            shares=shares,
            rivals=tuple(rivals),
            idle_ns=int(idle_ns.sum()),
            idle_by_function=_most_first(idle_ns),
            all_idle_by_function=_most_first(self._all_idle_ns),
            pace=self.results.of(ActivityFinder).pace,
            is_host_measured=has_host_stretches(self.trace),
            before_calls_ns=before_ns,
            after_calls_ns=after_ns,
            sleeps=sleep_groups(locks, self.results.of(StackTopic), self.trace.runtime),
            destroy_wait_ns=sum(scope.observed.overlap_with(*wait[:2]) for wait in held),
            destroy_blocker_id=longest.waker_id if longest else None,
            crowding=crowding,
            recording_ns=read_ns and round(call_count * _CLOCK_READS_PER_CALL * read_ns),
        )

    def _walk(self, threads: Threads) -> tuple[list[Turn], list[Rival], float]:
        lives = read_lives(self.results, self._blocked)
        walk = Walk(lives, threads.first_ns, threads.last_ns)
        mains = [t for t in threads.summaries if t.row.tid == t.pid and not t.row.is_fibre]
        last = max(mains, key=lambda thread: thread.end_ns, default=None)
        turns = walk.from_thread(last.row.id if last else NONE)
        spans = [span for life in lives.values() if life.is_active for span in life.busy_spans]
        crowding = self._crowding(spans, threads)
        return turns, find_rivals(walk, turns, lives, self.trace.start_ns), crowding

    def _crowding(self, busy_spans: Sequence[tuple[int, int]], threads: Threads) -> float:
        """As a moment in which a thread is busy meets it, on average."""
        if not (busy_spans and (cores := self.trace.environment.cpu_count)):
            return 1.0
        moments = np.array(busy_spans, np.int64).T.ravel()
        order = np.argsort(moments, kind="stable")
        busy = np.cumsum(np.where(order < len(busy_spans), 1, -1))[:-1]
        weights = np.diff(moments[order]) * busy.astype(float)
        # Short sleeps lie within the busy spans, and need no core.
        awake = 1 - self.results.of(LockTopic).short_slept_ns / max(weights.sum(), 1)
        return float(np.average(np.maximum(busy * awake / cores, 1), weights=weights))

    def _idle_ns(self, threads: Threads) -> tuple[Column, tuple[int, int]]:
        """By function id, with the host's last. And what is not idle before and after the calls."""
        origin_ns, observed = self.trace.start_ns, self.scope.observed
        first_ns = origin_ns + min((c.span_ns[0] for c in self._calls), default=FOREVER)
        last_ns = origin_ns + max((c.span_ns[1] for c in self._calls), default=0)
        # A thread that the enclave started works inside it with no call open.
        started = (t for t in threads.summaries if t.breakdown and t.ocalls and not t.ecalls)
        last_ns = max([last_ns, *(t.row.end_ns or 0 for t in started)])
        is_open = any(call.unfinished or call.running for call in self._calls)
        first_ns = min(first_ns, threads.last_ns)
        last_ns = threads.last_ns if is_open else min(max(last_ns, first_ns), threads.last_ns)
        margins = [(threads.first_ns, first_ns), (last_ns, threads.last_ns)]
        busy_ns = [observed.overlap_with(*margin) for margin in margins]
        idle_ns = np.zeros(self.scope.function_slots, np.int64)
        self._all_idle_ns = np.zeros_like(idle_ns)
        for chunk in self._blocked:
            is_selected = self.scope.functions[chunk.function_id] | (chunk.function_id == NONE)
            idle = chunk.take((chunk.is_idle == 1) & is_selected)
            times_ns = self._path.overlap_ns(idle.thread_id, idle.start_ns, idle.end_ns)
            np.add.at(idle_ns, idle.function_id, times_ns)
            ended = idle.take(idle.end_ns != FOREVER)
            times_ns = observed.overlap_ns(ended.start_ns, ended.end_ns)
            np.add.at(self._all_idle_ns, ended.function_id, times_ns)
            for index, margin in enumerate(margins):
                starts, ends = np.clip(idle.start_ns, *margin), np.clip(idle.end_ns, *margin)
                busy_ns[index] -= int(self._path.overlap_ns(idle.thread_id, starts, ends).sum())
        return idle_ns, (max(busy_ns[0], 0), max(busy_ns[1], 0))

    def _only_threads_share(self, call: CallStats, idle_ns: int) -> Share:
        return _of_workers(call) or Share(max(1 - int(idle_ns) / max(call.own_ns, 1), 0), 1)

    def _second_look(
        self, rivals: list[Rival], idle_ns: Column
    ) -> tuple[Threads, dict[int, Share], list[Rival]]:
        rival_ids = {rival.thread_id for rival in rivals}
        splitter = PathSplitter(self.results, self._path, self._selected, rival_ids)
        for batch in self.results.batches():
            splitter.add(batch)
        threads = splitter.result()
        time_shares = (splitter.own_ns - idle_ns) / np.maximum(splitter.all_own_ns, 1)
        shares = {
            call.id: _of_workers(call)
            or Share(
                float(np.clip(time_shares[call.id], 0, 1)),
                int(splitter.calls[call.id]) / call.count,
            )
            for call in self._calls
        }
        counts = {call.id: call.count for call in self._calls}
        by_rival: dict[int, dict[int, float]] = {id_: {} for id_ in rival_ids}
        for key, count in splitter.rivals_calls.rows():
            thread_id, function_id = divmod(key, self.scope.function_slots)
            by_rival[thread_id][function_id] = count / counts[function_id]
        return threads, shares, [replace(r, call_shares=by_rival[r.thread_id]) for r in rivals]

    def _idle_by_part(self, idle_ns: Column) -> dict[Part, int]:
        asleep_ns = sum(int(idle_ns[call.id]) for call in self._calls if call.role == "sleep")
        in_ocalls_ns = int(idle_ns[:NONE].sum()) - asleep_ns
        return {"ocall-work": in_ocalls_ns, "lock-waits": asleep_ns, "outside": int(idle_ns[NONE])}

    def _breakdown(self, threads: Threads, idle_ns: dict[Part, int]) -> Breakdown:
        """The host also has the turns of threads that never used an enclave."""
        lives = [(t.row.id, t.start_ns, t.end_ns) for t in threads.summaries if t.breakdown]
        ids, starts, ends = np.array(lives, np.int64).reshape(-1, 3).T
        starts, ends = starts + self.trace.start_ns, ends + self.trace.start_ns
        whole = threads.first_ns, threads.last_ns
        others_ns = self.scope.observed.overlap_with(*whole)
        others_ns -= int(self._path.overlap_ns(ids, starts, ends).sum())
        parts = threads.breakdown
        return parts._replace(
            ocall_work_ns=max(parts.ocall_work_ns - idle_ns["ocall-work"], 0),
            lock_waits_ns=max(parts.lock_waits_ns - idle_ns["lock-waits"], 0),
            outside_ns=max(parts.outside_ns + others_ns - idle_ns["outside"], 0),
        )


def _of_workers(call: CallStats) -> Share | None:
    """A switchless worker is on no path, but the callers of its ocalls wait for it."""
    if call.kind == "ocall" and call.switchless and call.transitions < call.count:
        return Share(1 / call.parallelism, 1 / call.parallelism)
    return None


def _most_first(times_ns: Column) -> dict[int, int]:
    """Without the last slot, which is that of NONE."""
    ids = np.flatnonzero(times_ns[:NONE] > 0)
    return {int(id_): int(times_ns[id_]) for id_ in ids[np.argsort(-times_ns[ids], kind="stable")]}
