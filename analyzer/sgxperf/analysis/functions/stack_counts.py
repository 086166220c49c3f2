"""Adds up samples and ocalls by stack, in step with the calls. Memory follows the distinct stacks.

A node stands for a chain of open calls, each ocall with the stack that was taken at it, if any.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sgxperf.analysis.calls.stacks import DEEPER_CALLS, DEEPEST_STACK, RARE_CALLS, StackTree
from sgxperf.analysis.functions.tree import OTHER_THREADS
from sgxperf.analysis.streaming import Periods, Tally
from sgxperf.analysis.streaming.periods import FOREVER
from sgxperf.trace.columns import NONE, Calls, Column, Mask, by_id, mask_by_id
from sgxperf.trace.selection import SelectedTrace
from sgxperf.trace.stacks import Quality, RecordedStacks, Samples, TakenStacks, read_stacks

THREADS_KEPT = 64  # those with the most processor time have figures of their own
NO_STACK = 0  # the code of a call at which none was taken
_LONGEST_TYPICAL_NS = 10**9
_ROWS_AT_A_TIME = 1 << 14


class Step(NamedTuple):
    """The innermost call of a node."""

    parent: int
    function_id: int  # or DEEPER_CALLS, or RARE_CALLS
    code: int  # its stack and quality, for `decoded`


class Others(NamedTuple):
    """What the ocalls whose stack was taken say about those whose stack was not."""

    calls: int
    time_ns: int
    calls_variance: int


def code_of(stack: int, quality: Quality) -> int:
    return 1 + stack * len(Quality) + quality


def decoded(code: int) -> tuple[int, Quality]:
    stack, quality = divmod(code - 1, len(Quality))
    return stack, Quality(quality)


def codes_of(taken: TakenStacks) -> Column:
    return 1 + taken.stack * len(Quality) + taken.quality


class StackCounts:
    def __init__(self, selected: SelectedTrace, recorded: RecordedStacks) -> None:
        self.selected, self.recorded = selected, recorded
        trace = selected.trace
        self._function_slots = max(trace.functions, default=0) + 1
        self._code_slots = 1 + len(recorded.parents) * len(Quality)
        self._nodes = StackTree(self._function_slots * self._code_slots)
        busiest = sorted(selected.thread_ids, key=lambda id_: (-recorded.cpu_ns.get(id_, 0), id_))
        self._thread_ids = [OTHER_THREADS, *busiest[:THREADS_KEPT]]
        slots = {id_: slot for slot, id_ in enumerate(self._thread_ids)}
        self._thread_slots = by_id(trace.threads, lambda thread: slots.get(thread.id, 0), 0)
        self._threads = mask_by_id(trace.threads, lambda t: t.id in selected.thread_ids)
        self._enclaves = mask_by_id(trace.enclaves, lambda e: e.id in selected.enclave_ids)
        self._is_ocall = mask_by_id(trace.functions, lambda f: f.kind == "ocall")
        self._windows = Periods.of((start, min(end, FOREVER)) for start, end in selected.windows)
        self._calls, self._ocall_ns = Tally(), Tally(np.add)
        self._others, self._samples = Tally(np.add, np.add, np.add), Tally(np.add)
        self.sampled_ns = 0  # of the selected threads, at any time and in any call
        for samples in recorded.samples_outside_calls():
            nothing = np.zeros(len(samples), np.int64)
            self._add_samples(samples, nothing, nothing == bool(selected.selection.enclaves))

    def add(self, calls: Calls) -> None:
        """Takes every chunk of the trace, selected or not."""
        is_ocall = self._is_ocall[calls.function_id]
        taken = self.recorded.ocall_stacks_in(calls)
        taken = taken.take(is_ocall[taken.call] & (calls.depth[taken.call] < DEEPEST_STACK))
        labels = calls.function_id.copy()
        labels[taken.call] += self._function_slots * codes_of(taken)
        nodes, parents = self._nodes.place(replace(calls, function_id=labels))
        keys = self._keys(nodes, calls.thread_id)
        on_thread = self._threads[calls.thread_id]
        is_chosen = on_thread & self._enclaves[calls.enclave_id]
        is_counted = is_chosen & self.selected.in_windows(calls.start_ns)
        self._calls.add(keys[is_counted])

        rows = is_chosen & is_ocall
        self._ocall_ns.add(keys[rows], self._time_ns(calls, rows))
        rows = on_thread & self._is_ocall[calls.parent_function_id]
        rows &= self._enclaves[calls.parent_enclave_id] & (calls.parent_duration_ns != NONE)
        above = self._keys(parents[rows], calls.thread_id[rows])
        self._ocall_ns.add(above, -self._time_ns(calls, rows))

        taken = taken.take(is_counted[taken.call] & (taken.weight > 1))
        others = taken.weight - 1
        typical_ns = calls.duration_ns[taken.call].clip(1, _LONGEST_TYPICAL_NS)
        self._others.add(keys[taken.call], others, others * typical_ns, others * taken.weight)

        for samples in self.recorded.samples_in(calls):
            kept = self._add_samples(samples, nodes[samples.call], is_chosen[samples.call])
            # Only its samples tell how long an ocall that never returned has run.
            kept &= is_ocall[samples.call] & (calls.duration_ns[samples.call] == NONE)
            self._ocall_ns.add(keys[samples.call[kept]], samples.weight[kept])

    @property
    def was_full(self) -> bool:
        return self._nodes.was_full

    def step(self, node: int) -> Step:
        parent, label = self._nodes.parent_and_function(node)
        if label in (DEEPER_CALLS, RARE_CALLS):
            return Step(parent, label, NO_STACK)
        code, function_id = divmod(label, self._function_slots)
        return Step(parent, function_id, code)

    def calls(self) -> list[tuple[int, int, int, int]]:
        """Node, thread, calls and, of ocalls, own time; the most time first."""
        counts = self._calls.counts()
        times_ns = {key: max(time_ns, 0) for key, _, time_ns in self._ocall_ns.rows()}
        keys = sorted(counts.keys() | times_ns.keys(), key=lambda k: (-times_ns.get(k, 0), k))
        return [(*self._node_and_thread(k), counts.get(k, 0), times_ns.get(k, 0)) for k in keys]

    def others(self) -> dict[tuple[int, int], Others]:
        """By node and thread."""
        return {self._node_and_thread(key): Others(*sums) for key, _, *sums in self._others.rows()}

    def samples(self) -> Iterator[tuple[int, int, int, int, int]]:
        """Node, thread, the stack's code, samples and their time; the most time first."""
        columns = self._samples.columns()
        order = np.argsort(-columns[2], kind="stable")
        for first in range(0, len(order), _ROWS_AT_A_TIME):
            rows = order[first : first + _ROWS_AT_A_TIME]
            for key, count, time_ns in zip(*(c[rows].tolist() for c in columns), strict=True):
                key, code = divmod(key, self._code_slots)
                yield (*self._node_and_thread(key), code, count, time_ns)

    def _add_samples(self, samples: Samples, nodes: Column, is_chosen: Mask) -> Mask:
        on_thread = self._threads[samples.thread_id]
        self.sampled_ns += int(samples.weight[on_thread].sum())
        kept: Mask = is_chosen & on_thread & self.selected.in_windows(samples.time_ns)
        keys = self._keys(nodes, samples.thread_id) * self._code_slots + codes_of(samples)
        self._samples.add(keys[kept], samples.weight[kept])
        return kept

    def _time_ns(self, calls: Calls, rows: Mask) -> Column:
        """A profile is of a period, so it has only the part of a call that lies in that."""
        starts_ns = calls.start_ns[rows]
        return self._windows.overlap_ns(starts_ns, starts_ns + calls.duration_ns[rows].clip(0))

    def _keys(self, nodes: Column, thread_ids: Column) -> Column:
        keys: Column = nodes * len(self._thread_ids) + self._thread_slots[thread_ids]
        return keys

    def _node_and_thread(self, key: int) -> tuple[int, int]:
        node, slot = divmod(key, len(self._thread_ids))
        return node, self._thread_ids[slot]


def count_stacks(selected: SelectedTrace) -> StackCounts | None:
    """None if stacks were not recorded."""
    recorded = read_stacks(selected.trace)
    return StackCounts(selected, recorded) if recorded else None
