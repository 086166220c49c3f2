"""Where each thread's time went.

A thread's whole life starts as "outside". Each call then moves its duration from its parent's
part to its own, so the parts always add up. Last, transitions are carved out of the part that
holds them: an ecall's own duration, or for an ocall that of its ecall.
"""

import enum

import numpy as np

from sgxperf.analysis.calls.result import TransitionCost
from sgxperf.analysis.calls.transitions import TransitionEstimator
from sgxperf.analysis.locks.topic import LockTopic
from sgxperf.analysis.streaming import Accumulator, Batch, Results
from sgxperf.analysis.streaming.groups import sums
from sgxperf.analysis.threads.result import Breakdown, Threads, ThreadSummary
from sgxperf.trace.columns import NONE, Calls, Column, Mask, by_id, mask_by_id, positions
from sgxperf.trace.model import Dispatch, Process, Thread


class _Part(enum.IntEnum):
    OUTSIDE = 0
    INSIDE = 1
    OCALL_WORK = 2
    LOCK_WAITS = 3
    UNOBSERVED = 4


# Kinds of transition: a selected ecall's, and an ocall's by whether it, its ecall or both are
# selected.
_ECALL, _OCALL_AND_PARENT, _OCALL_ONLY, _PARENT_ONLY = range(4)


class ThreadTopic(Accumulator[Threads]):
    needs = (LockTopic, TransitionEstimator)

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        size = self.scope.thread_slots
        self._part_ns = np.zeros((size, len(_Part)), np.int64)
        self._transitions = np.zeros((size, 4), np.int64)
        self._calls = np.zeros((size, 2), np.int64)  # selected ocalls and ecalls
        self._made_ecalls = np.zeros(size, bool)
        self._is_worker = np.zeros(size, bool)
        self._has_root_ocalls = np.zeros(size, bool)
        self._starts = by_id(self.trace.threads, self._thread_start_ns, 0)
        self._last_seen = self._starts.copy()
        self._unfinished: list[Calls] = []
        self._parts = by_id(self.trace.functions, lambda f: self._part_of(f.id), _Part.OUTSIDE)

    def _thread_start_ns(self, thread: Thread) -> int:
        process = self.trace.processes[thread.process_id]
        is_main = thread.tid == process.pid
        return min(thread.start_ns, process.start_ns) if is_main else thread.start_ns

    def _end_ns(self, process: Process) -> int:
        """0 if only its last call tells."""
        return process.gone_ns or self.trace.cut_ns or 0

    def _part_of(self, function_id: int) -> _Part:
        role = self.results.of(LockTopic).roles[function_id]
        if role == "runtime":
            return _Part.INSIDE  # the set-up ecall counts with the ecall that it is part of
        if not self.scope.functions[function_id]:
            return _Part.UNOBSERVED
        if self.scope.is_ecall[function_id]:
            return _Part.INSIDE
        return _Part.LOCK_WAITS if role == "sleep" else _Part.OCALL_WORK

    def add(self, batch: Batch) -> None:
        calls, scope = batch.calls, self.scope
        threads, is_root = calls.thread_id, calls.depth == 0
        ends = calls.start_ns + np.maximum(calls.duration_ns, 0)
        np.minimum.at(self._starts, threads, calls.start_ns)
        np.maximum.at(self._last_seen, threads, ends)
        self._move(calls, ends)
        if (unfinished := calls.duration_ns == NONE).any():
            self._unfinished.append(calls.take(unfinished))

        root_ocalls = is_root & ~batch.is_ecall
        served = calls.dispatch == Dispatch.SERVED.value
        is_runtime = scope.is_runtime[calls.function_id]
        on_worker = root_ocalls & (served | scope.may_be_hidden_worker[threads])
        on_worker |= is_root & is_runtime & batch.is_ecall & ~scope.is_lifecycle[calls.function_id]
        self._is_worker[threads[on_worker]] = True
        self._has_root_ocalls[threads[root_ocalls]] = True
        self._made_ecalls[threads[positions(batch.is_ecall & ~is_runtime)]] = True
        self._calls += _counts((threads * 2 + batch.is_ecall)[batch.selected_rows], self._calls)

        in_focus = scope.functions[calls.function_id] & scope.enclaves[calls.enclave_id]
        parent_in_focus = is_root | (
            scope.functions[calls.parent_function_id] & scope.enclaves[calls.parent_enclave_id]
        )
        kinds = ~batch.is_ecall * (_OCALL_AND_PARENT + ~parent_in_focus + 2 * ~in_focus)
        rows = batch.crossed & (in_focus | ~batch.is_ecall & parent_in_focus)
        rows &= batch.is_ecall | ~is_runtime  # not the profiler's own ocall
        counted = positions(self._counted(calls, rows))
        self._transitions += _counts((threads * 4 + kinds)[counted], self._transitions)

    # These three choose the time that is split. A subclass may narrow it for each thread.

    def _counted(self, calls: Calls, rows: Mask) -> Mask:
        selection = self.scope.selection
        is_all = selection.is_everything and not selection.is_cut
        return rows if is_all else rows & selection.in_windows(calls.start_ns)

    def _observed_ns(self, thread_ids: Column, starts: Column, ends: Column) -> Column:
        return self.scope.observed.overlap_ns(starts, ends)

    def _selected_ns(self, thread_ids: Column, starts: Column, ends: Column) -> Column:
        """With the pauses."""
        return self.scope.window.overlap_ns(starts, ends)

    def _move(self, calls: Calls, ends: Column) -> Column:
        """Returns the time that each call moved."""
        scope = self.scope
        observed_ns = self._observed_ns(calls.thread_id, calls.start_ns, ends)
        own, parents = self._parts[calls.function_id], self._parts[calls.parent_function_id]
        own[calls.status == self.trace.runtime.no_free_slot] = _Part.OUTSIDE  # it never got in
        own[~scope.enclaves[calls.enclave_id]] = _Part.UNOBSERVED
        parents[~scope.enclaves[calls.parent_enclave_id] & (calls.depth > 0)] = _Part.UNOBSERVED
        own = np.where(scope.is_runtime[calls.function_id], parents, own)
        rows, flat = calls.thread_id * len(_Part), self._part_ns.reshape(-1)
        np.add.at(flat, rows + own, observed_ns)
        np.subtract.at(flat, rows + parents, observed_ns)
        return observed_ns

    def result(self) -> Threads:
        trace, scope, cost = self.trace, self.scope, self.results.of(TransitionEstimator)
        creation_ns = self._creation_ns()
        starts, ends = self._starts, self._life_ends()
        for calls in self._unfinished:
            parent_ends = calls.parent_start_ns + calls.parent_duration_ns
            parent_is_open = calls.parent_duration_ns == NONE
            self._move(calls, np.where(parent_is_open, ends[calls.thread_id], parent_ends))
        observed_ns = self._observed_ns(np.arange(len(starts)), starts, ends)
        selected_ns = self._selected_ns(np.arange(len(starts)), starts, ends)
        self._part_ns[:, _Part.OUTSIDE] += observed_ns - creation_ns
        self._part_ns[:, _Part.UNOBSERVED] += selected_ns - observed_ns

        summaries = []
        for thread in trace.threads.values():
            if not scope.threads[thread.id]:
                continue
            ocalls, ecalls = self._calls[thread.id].tolist()
            is_worker = self._is_worker[thread.id] and not self._made_ecalls[thread.id]
            used_enclave = creation_ns[thread.id] or self._part_ns[thread.id, 1:-1].any()
            breakdown = None
            if (used_enclave or ecalls or ocalls) and not is_worker:
                breakdown = self._breakdown(thread.id, int(creation_ns[thread.id]), cost)
            summaries.append(
                ThreadSummary(
                    row=thread,
                    pid=trace.processes[thread.process_id].pid,
                    start_ns=int(starts[thread.id]) - trace.start_ns,
                    end_ns=int(ends[thread.id]) - trace.start_ns,
                    ecalls=ecalls,
                    ocalls=ocalls,
                    breakdown=breakdown,
                )
            )
        processes = [trace.processes[id_] for id_ in scope.selection.process_ids]
        first_ns = min((process.start_ns for process in processes), default=trace.start_ns)
        ends_ns = [trace.start_ns + thread.end_ns for thread in summaries]
        ends_ns += map(self._end_ns, processes)
        total = Breakdown.sum_of(thread.breakdown for thread in summaries if thread.breakdown)
        return Threads(tuple(summaries), total, first_ns, max([first_ns, *ends_ns]))

    def _creation_ns(self) -> Column:
        spans = [
            (thread_id, start_ns, start_ns + duration_ns, self.scope.enclaves[enclave.id])
            for enclave in self.trace.enclaves.values()
            for _, thread_id, start_ns, duration_ns in enclave.steps
            if thread_id is not None and start_ns is not None and duration_ns is not None
        ]
        threads, starts, ends, selected = np.array(spans, np.int64).reshape(-1, 4).T
        np.minimum.at(self._starts, threads, starts)
        np.maximum.at(self._last_seen, threads, ends)
        observed_ns = self._observed_ns(threads, starts, ends) * selected
        return sums(threads, observed_ns, self.scope.thread_slots)

    def _life_ends(self) -> Column:
        """A process whose end is not known ends with its last recorded event."""
        trace = self.trace
        ends = np.maximum(self._last_seen, by_id(trace.threads, lambda t: t.end_ns or 0, 0))
        process_ids = by_id(trace.threads, lambda thread: thread.process_id)
        process_ends = by_id(trace.processes, self._end_ns, 0)
        np.maximum.at(process_ends, process_ids, ends)
        outlives = mask_by_id(trace.threads, lambda thread: thread.end_ns is None)
        return np.asarray(np.where(outlives, process_ends[process_ids], ends))

    def _breakdown(self, thread_id: int, creation_ns: int, cost: TransitionCost) -> Breakdown:
        outside_ns, inside_ns, ocall_ns, locks_ns, unobserved_ns = self._part_ns[thread_id].tolist()
        if self._has_root_ocalls[thread_id] and not self._made_ecalls[thread_id]:
            # A thread that the enclave started lives inside it, with no ecall to show.
            outside_ns, inside_ns = 0, inside_ns + outside_ns
        counts = self._transitions[thread_id].tolist()
        from_inside_ns = min(
            counts[_ECALL] * cost.recorded_ecall_ns
            + counts[_OCALL_AND_PARENT] * cost.recorded_ocall_ns,
            max(inside_ns, 0),
        )
        hidden_ns = min(
            counts[_PARENT_ONLY] * cost.recorded_ocall_ns, max(inside_ns - from_inside_ns, 0)
        )
        revealed_ns = min(counts[_OCALL_ONLY] * cost.recorded_ocall_ns, max(unobserved_ns, 0))
        transitions_ns = from_inside_ns + revealed_ns
        if cost.is_projection:
            ocalls = counts[_OCALL_AND_PARENT] + counts[_OCALL_ONLY]
            transitions_ns = counts[_ECALL] * cost.ecall_ns + ocalls * cost.ocall_ns
        parts = {
            "ocall_work_ns": ocall_ns,
            "inside_ns": inside_ns - from_inside_ns - hidden_ns,
            "outside_ns": outside_ns,
            "lock_waits_ns": locks_ns,
            "unobserved_ns": unobserved_ns + hidden_ns - revealed_ns,
            "transitions_ns": transitions_ns,
            "creation_ns": creation_ns,
        }
        return Breakdown(**_without_deficits(parts))


def _counts(flat_index: Column, like: Column) -> Column:
    return np.bincount(flat_index, minlength=like.size).reshape(like.shape)


def _without_deficits(parts: dict[str, int]) -> dict[str, int]:
    """An enclave made during an ocall was taken from "outside", which may not hold that much.

    The parts make up for it in their order.
    """
    deficit_ns, left = -sum(time_ns for time_ns in parts.values() if time_ns < 0), {}
    for name, time_ns in parts.items():
        taken_ns = min(deficit_ns, max(time_ns, 0))
        left[name] = max(time_ns, 0) - taken_ns
        deficit_ns -= taken_ns
    return left
