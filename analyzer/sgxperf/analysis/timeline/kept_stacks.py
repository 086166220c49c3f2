"""The samples and the ocalls' stacks that a timeline shows, gathered in bounded memory."""

from dataclasses import dataclass, replace

import numpy as np

from sgxperf.analysis.functions.stack_counts import codes_of
from sgxperf.analysis.functions.stack_paths import Reached, StackPaths
from sgxperf.analysis.streaming import Batch, Scope
from sgxperf.analysis.timeline.call_keeper import CallKeeper
from sgxperf.analysis.timeline.sampling import scrambled
from sgxperf.trace.columns import NONE, Column, Columns, Mask
from sgxperf.trace.stacks import RecordedStacks, Samples

MOST_SAMPLES = 40_000
_MOST_PATHS = 20_000
_SAMPLES_OF_A_CALL = 250  # a longer call has enough of them among a random part


@dataclass(frozen=True, eq=False)
class TimedStacks(Columns):
    call_id: Column  # NONE outside any call
    thread_id: Column
    time_ns: Column
    weight: Column  # for how much it stands: nanoseconds of a sample, calls of an ocall
    inside: Column  # the function in which it was taken, or NONE
    ocall: Column  # the function at whose call it was taken; NONE for a sample
    stack: Column  # its code; in a result, a position in `KeptStacks.ends`


@dataclass(frozen=True, eq=False)
class KeptStacks:
    ends: tuple[Reached, ...]  # each path begins with the call in which it was taken, if any
    samples: TimedStacks
    at_ocalls: TimedStacks
    one_sample_in: int  # of those outside the slowest calls


class StackKeeper:
    def __init__(self, scope: Scope, recorded: RecordedStacks) -> None:
        self._scope, self._recorded = scope, recorded
        self._samples = TimedStacks.joined([])
        self._at_ocalls: list[TimedStacks] = []
        self._one_in = 1
        self._spared_ids = np.empty(0, np.int64)  # the calls that keep all their samples
        for samples in recorded.samples_outside_calls():
            is_chosen = scope.threads[samples.thread_id] & (not scope.selection.selection.calls)
            self._add_samples(samples, samples.call, samples.call, is_chosen)

    def add(self, batch: Batch, keeper: CallKeeper, has_dropped: bool) -> None:
        calls, origin_ns = batch.calls, self._scope.trace.start_ns
        taken = self._recorded.ocall_stacks_in(calls)
        taken = taken.take((batch.selected & ~batch.is_ecall)[taken.call])
        at = calls.take(taken.call)
        self._at_ocalls.append(
            TimedStacks(
                *(at.id, at.thread_id, at.start_ns - origin_ns, taken.weight),
                *(at.parent_function_id, at.function_id, codes_of(taken)),
            )
        )
        if has_dropped or sum(map(len, self._at_ocalls[1:])) > self._scope.chunk_rows:
            self._keep_ocalls_of(keeper)
        for samples in self._recorded.samples_in(calls):
            slowest = keeper.slowest.spans()
            is_short = slowest.duration_ns <= _SAMPLES_OF_A_CALL * samples.weight.min()
            self._spared_ids = slowest.id[is_short]
            rows = samples.call
            self._add_samples(
                samples, calls.id[rows], calls.function_id[rows], batch.selected[rows]
            )

    def result(self, keeper: CallKeeper) -> KeptStacks:
        self._keep_ocalls_of(keeper)
        samples = self._samples
        stands_for = np.where(self._is_spared(samples), 1, self._one_in)
        both = TimedStacks.joined(
            [replace(samples, weight=samples.weight * stands_for), *self._at_ocalls]
        )
        paths = StackPaths(self._scope.trace, self._recorded, _MOST_PATHS)
        ends: dict[Reached, int] = {}
        positions: dict[tuple[int, int, int], int] = {}
        keys = list(
            zip(both.inside.tolist(), both.ocall.tolist(), both.stack.tolist(), strict=True)
        )
        for inside, ocall, code in dict.fromkeys(keys):
            above = Reached(None if inside == NONE else paths.tree.call(None, inside))
            end = paths.stack(above, code) if ocall == NONE else paths.call(above, ocall, code)
            positions[inside, ocall, code] = ends.setdefault(end, len(ends))
        both = replace(both, stack=np.array([positions[key] for key in keys], np.int64))
        is_sample = both.ocall == NONE
        return KeptStacks(tuple(ends), both.take(is_sample), both.take(~is_sample), self._one_in)

    def _keep_ocalls_of(self, keeper: CallKeeper) -> None:
        stacks = TimedStacks.joined(self._at_ocalls)
        self._at_ocalls = [stacks.take(np.isin(stacks.call_id, keeper.held_ids()))]

    def _add_samples(
        self, samples: Samples, call_ids: Column, function_ids: Column, is_chosen: Mask
    ) -> None:
        times_ns = samples.time_ns - self._scope.trace.start_ns
        more = TimedStacks(
            *(call_ids, samples.thread_id, times_ns, samples.weight),
            *(function_ids, np.full(len(samples), NONE), codes_of(samples)),
        )
        more = more.take(is_chosen & self._scope.selection.in_windows(samples.time_ns))
        held = TimedStacks.joined([self._samples, more])
        draws = scrambled(held.time_ns + (held.thread_id << 40)) >> 20
        is_spared = self._is_spared(held)
        if is_spared.sum() > MOST_SAMPLES // 2:
            self._spared_ids, is_spared = self._spared_ids[:0], np.zeros_like(is_spared)
        while (stays := is_spared | (draws % self._one_in == 0)).sum() > MOST_SAMPLES:
            self._one_in *= 2
        self._samples = held.take(stays)

    def _is_spared(self, samples: TimedStacks) -> Mask:
        return np.isin(samples.call_id, self._spared_ids)
