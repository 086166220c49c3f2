"""Finds, from samples, the user's function in which slow requests spend their extra time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sgxperf.analysis.functions.result import Frame
from sgxperf.analysis.functions.sampled import MOST_PATHS
from sgxperf.analysis.functions.stack_counts import code_of
from sgxperf.analysis.functions.stack_paths import Reached, StackPaths
from sgxperf.analysis.requests.result import SlowGroup
from sgxperf.analysis.requests.slow import Comparison, RequestSet
from sgxperf.analysis.requests.table import Table
from sgxperf.analysis.streaming import Tally
from sgxperf.trace.columns import NONE
from sgxperf.trace.reading import Trace
from sgxperf.trace.stacks import Quality, read_stacks

_COMPUTING = ("first", "work", "more-threads", "slow-ocall")
_FEWEST_SAMPLES = 5
_LEAST_SHARE = 0.3


def with_hot_frames(compared: Sequence[Comparison], table: Table, trace: Trace) -> list[SlowGroup]:
    """For all the groups at once, since it reads the samples."""
    computing = [each for each in compared if each.group.cause in _COMPUTING]
    sets = dict.fromkeys(one for each in computing for one in (each.slow, each.typical))
    samples = _Samples(list(sets), table, trace)
    return [samples.named(each) for each in compared]


class _Samples:
    """Of each set of requests, by the innermost function that is the user's own."""

    def __init__(self, sets: Sequence[RequestSet], table: Table, trace: Trace) -> None:
        self._counts: dict[RequestSet, Counter[Frame | None]] = defaultdict(Counter)
        self._time_ns: dict[RequestSet, Counter[Frame | None]] = defaultdict(Counter)
        self._constructing_ns: Counter[RequestSet] = Counter()
        if not (sets and (recorded := read_stacks(trace))):
            return
        numbers = np.full(len(table) + 1, NONE)  # the last is for a sample in no request
        for number, each in enumerate(sets):
            numbers[each.rows] = number
        stack_count, tally = len(recorded.parents), Tally(np.add)
        for samples in recorded.all_samples():
            requests = table.holding(samples.thread_id, samples.time_ns)
            rows = (numbers[requests] != NONE) & (samples.call != NONE)
            weights_ns = (samples.weight * table.weight[requests])[rows].astype(np.int64)
            tally.add(numbers[requests[rows]] * stack_count + samples.stack[rows], weights_ns)
        paths = StackPaths(trace, recorded, MOST_PATHS)
        for key, count, time_ns in tally.rows():
            number, stack = divmod(key, stack_count)
            path = paths.stack(Reached(None), code_of(stack, Quality.COMPLETE)).path
            frame = path.origin.frame if path and path.origin else None
            self._counts[sets[number]][frame] += count
            self._time_ns[sets[number]][frame] += time_ns
            if path and any(trace.runtime.constructors.match(each.name) for each in path.frames):
                self._constructing_ns[sets[number]] += time_ns

    def named(self, compared: Comparison) -> SlowGroup:
        group, slow, typical = compared
        slow_ns, typical_ns = self._time_ns[slow], self._time_ns[typical]
        ratio, total_ns = slow.count / typical.count, max(slow_ns.total(), 1)
        if self._counts[slow].total() >= _FEWEST_SAMPLES:
            group = replace(group, is_in_constructors=2 * self._constructing_ns[slow] > total_ns)
        growth_ns = {
            frame: ns - typical_ns[frame] * ratio for frame, ns in slow_ns.items() if frame
        }
        frame = max(growth_ns, key=growth_ns.__getitem__, default=None)
        if not frame or self._counts[slow][frame] < _FEWEST_SAMPLES:
            return group
        if growth_ns[frame] < _LEAST_SHARE * total_ns:
            return group
        return replace(group, hot_frame=frame, hot_share=slow_ns[frame] / total_ns)
