"""The profile from `record --stacks`. No time is in it twice.

Outside ocalls, time is processor time as sampled. An ocall's time is as measured, and is divided
among the stacks that were taken at it. Samples inside an ocall only divide that time further.
"""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sgxperf.analysis.calls.stacks import DEEPER_CALLS, RARE_CALLS
from sgxperf.analysis.functions import result
from sgxperf.analysis.functions.hot_spots import hot_spots
from sgxperf.analysis.functions.origins import ocall_causes
from sgxperf.analysis.functions.result import CallPath, Figures, Gap, SampledProfile, Spot
from sgxperf.analysis.functions.stack_counts import (
    NO_STACK,
    Others,
    StackCounts,
    Step,
    count_stacks,
    decoded,
)
from sgxperf.analysis.functions.stack_paths import Reached, StackPaths
from sgxperf.analysis.functions.tree import figures_of, finish
from sgxperf.analysis.streaming.roles import role_of
from sgxperf.analysis.streaming.scope import BATCH_ROWS
from sgxperf.trace.selection import Advance, SelectedTrace
from sgxperf.trace.stacks import Quality

MOST_PATHS = 60_000  # the ocalls may fill half
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2  # its multiples spread most evenly between 0 and 1
_GAPS = {DEEPER_CALLS: result.DEEPER_CALLS, RARE_CALLS: result.RARE_PATHS}


def profile_stacks(
    selected: SelectedTrace, advance: Advance | None = None
) -> SampledProfile | None:
    """None if stacks were not recorded. This makes a pass of its own over the calls."""
    if not (counts := count_stacks(selected)):
        return None
    for calls in selected.trace.calls(BATCH_ROWS):
        counts.add(calls)
        if advance:
            advance(len(calls))
    profile = sampled_profile(counts)
    if not profile.paths:
        for _ in selected.masked_calls():  # it ends by saying why nothing is selected
            pass
    return profile


def sampled_profile(counts: StackCounts) -> SampledProfile:
    selected, recorded, trace = counts.selected, counts.recorded, counts.selected.trace
    recorded.check_all_were_read()
    builder = _Builder(counts)
    builder.add_calls()
    builder.add_samples()
    paths, methods = finish(builder.paths.tree.paths, counts_functions=False)
    cpu_times_ns = [ns for id_, ns in recorded.cpu_ns.items() if id_ in selected.thread_ids]
    image_ids = {None, *(trace.enclaves[id_].image_id for id_ in selected.enclave_ids)}
    gaps = (
        Gap(trace.images[gap.image_id].label if gap.image_id else None, gap.reason)
        for gap in recorded.gaps
        if gap.image_id in image_ids
    )
    worker_ids = {
        f.id
        for f in trace.functions.values()
        if role_of(f.kind, f.label, trace.runtime) == "runtime"
    }
    by_side, by_ocall = hot_spots(paths, worker_ids, trace.runtime)
    return SampledProfile(
        methods=methods,
        paths=paths,
        causes=ocall_causes(paths, is_sampled=True),
        total_ns=sum(path.figures.own_ns for path in paths),
        has_unnamed=any(not m.frame.is_named and m.frame.kind == "enclave" for m in methods),
        samples=builder.samples.total(),
        sampled_ns=builder.sampled_ns,
        guessed_samples=builder.samples[Quality.GUESSED],
        cut_samples=builder.samples[Quality.CUT],
        unmeasured_samples=builder.samples[Quality.NOT_MEASURED],
        ocalls=sum(path.figures.calls or 0 for path in paths if path.frame.kind == "ocall"),
        ocall_stacks=builder.ocall_stacks.total(),
        cut_ocall_stacks=builder.ocall_stacks[Quality.CUT],
        unmeasured_ocall_stacks=builder.ocall_stacks[Quality.NOT_MEASURED],
        cpu_ns=sum(cpu_times_ns) if cpu_times_ns else None,
        unsampled_ns=max(sum(cpu_times_ns) - counts.sampled_ns, 0) if cpu_times_ns else None,
        gaps=tuple(dict.fromkeys(gaps)),
        hot_spots=by_side,
        ocall_hot_spots=by_ocall,
        path_limit=MOST_PATHS if builder.paths.was_full or counts.was_full else None,
    )


class _Subset(NamedTuple):
    """The stacks that stand for an ocall's other calls, with running totals of their weights."""

    codes: Sequence[int]
    calls: Sequence[int] = (1,)
    time_ns: Sequence[int] = (1,)


class _Builder:
    def __init__(self, counts: StackCounts) -> None:
        self._counts, self._selected = counts, counts.selected
        self.paths = StackPaths(counts.selected.trace, counts.recorded, MOST_PATHS // 2)
        self.samples: Counter[Quality] = Counter()
        self.ocall_stacks: Counter[Quality] = Counter()
        self.sampled_ns = 0
        self._others = counts.others()
        self._subsets = self._gather_subsets()
        self._settled = {0: Reached(None)}  # the nodes that lead to a single path
        self._is_selected = {0: not counts.selected.selection.calls}
        self._ocall_ns: Counter[tuple[Reached, int]] = Counter()  # by thread too; still to be added
        self._offsets = (turn * _GOLDEN_RATIO % 1 for turn in itertools.count(1))

    def add_calls(self) -> None:
        for node, thread_id, calls, time_ns in self._counts.calls():
            if not self._selects(node):
                continue
            step, parts = self._counts.step(node), max(calls, 1)
            subset = self._subset(step, thread_id)
            if step.code != NO_STACK:
                self.ocall_stacks[decoded(step.code)[1]] += calls
            for above, part in self._spread(step.parent, thread_id, parts):
                for index, count in self._divide(calls * part // parts, subset.calls):
                    call = self.paths.call(above, step.function_id, subset.codes[index])
                    _count_calls(call, thread_id, count, self._others.get((node, thread_id)))
                for index, part_ns in self._divide(time_ns * part // parts, subset.time_ns):
                    call = self.paths.call(above, step.function_id, subset.codes[index])
                    self._ocall_ns[call, thread_id] += part_ns

    def add_samples(self) -> None:
        self.paths.path_limit = MOST_PATHS
        in_ocalls = defaultdict(list)
        for node, thread_id, code, samples, time_ns in self._counts.samples():
            if not self._selects(node):
                continue
            self.samples[decoded(code)[1]] += samples
            self.sampled_ns += time_ns
            for call, count in self._spread(node, thread_id, samples):
                part_ns = time_ns * count // samples
                if call.path and call.path.frame.kind == "ocall":
                    in_ocalls[call, thread_id].append((code, count, part_ns))
                else:
                    _add_time(self.paths.stack(call, code), thread_id, part_ns, count)
        for (call, thread_id), time_ns in self._ocall_ns.items():
            self._add_ocall_time(call, thread_id, time_ns, in_ocalls.get((call, thread_id), []))

    def _add_ocall_time(
        self, call: Reached, thread_id: int, time_ns: int, samples: list[tuple[int, int, int]]
    ) -> None:
        """By chance, its samples can stand for more time than the ocall took. They then shrink."""
        weights_ns = max(sum(weight_ns for _, _, weight_ns in samples), time_ns, 1)
        rest_ns, variance = time_ns, 0
        for code, count, weight_ns in samples:
            part_ns = weight_ns * time_ns // weights_ns
            variance += _add_time(self.paths.stack(call, code), thread_id, part_ns, count)
            rest_ns -= part_ns
        _add_time(call, thread_id, rest_ns, 0)
        # The rest is as uncertain as the samples are, but the two errors cancel in the total.
        figures = _figures(call, thread_id)
        figures.own_variance += variance
        figures.total_variance -= 2 * variance

    def _gather_subsets(self) -> dict[tuple[int, int, int | None], _Subset]:
        """By the node around an ocall, its function, and a thread or None for all of them."""
        members = defaultdict(list)
        for (node, thread_id), others in self._others.items():
            parent, function_id, code = self._counts.step(node)
            for thread in (thread_id, None):
                members[parent, function_id, thread].append((code, others))
        return {
            key: _Subset(
                [code for code, _ in each],
                list(itertools.accumulate(others.calls for _, others in each)),
                list(itertools.accumulate(others.time_ns for _, others in each)),
            )
            for key, each in members.items()
        }

    def _subset(self, step: Step, thread_id: int) -> _Subset:
        for thread in (thread_id, None) if step.code == NO_STACK else ():
            if subset := self._subsets.get((step.parent, step.function_id, thread)):
                return subset
        return _Subset([step.code])

    def _spread(self, node: int, thread_id: int, count: int) -> list[tuple[Reached, int]]:
        """Divides what happened inside a node among the paths that the node may stand for."""
        if node in self._settled:
            return [(self._settled[node], count)]
        step = self._counts.step(node)
        subset = self._subset(step, thread_id)
        found = [
            (self._enter(above, step.function_id, subset.codes[index]), each)
            for above, part in self._spread(step.parent, thread_id, count)
            for index, each in self._divide(part, subset.time_ns)
        ]
        if step.parent in self._settled and subset.codes == [step.code]:
            self._settled[node] = found[0][0]
        return found

    def _enter(self, above: Reached, function_id: int, code: int) -> Reached:
        if function_id in _GAPS:
            return Reached(self.paths.tree.path(above.path, _GAPS[function_id]))
        return self.paths.call(above, function_id, code)

    def _selects(self, node: int) -> bool:
        """--call keeps all that runs inside the chosen calls."""
        if node not in self._is_selected:
            parent, function_id, _ = self._counts.step(node)
            is_chosen = function_id in self._selected.function_ids
            self._is_selected[node] = is_chosen or self._selects(parent)
        return self._is_selected[node]

    def _divide(self, count: int, totals: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Whole parts of `count`, in proportion to the weights whose running totals are given.

        Where the rounding falls moves on each time, so that it favours none of them.
        """
        offset, given, last = next(self._offsets), 0, len(totals) - 1
        while given < count:
            index = min(bisect.bisect(totals, (given + offset) * totals[-1] / count), last)
            end = count if index == last else math.ceil(totals[index] * count / totals[-1] - offset)
            part = max(min(end, count) - given, 1)
            yield index, part
            given += part


def _path(reached: Reached) -> CallPath:
    assert reached.path
    return reached.path


def _figures(reached: Reached, thread_id: int) -> Figures:
    return figures_of(_path(reached), thread_id)


def _count_calls(call: Reached, thread_id: int, calls: int, others: Others | None) -> None:
    figures, by_line = _figures(call, thread_id), _path(call).by_origin_line
    figures.calls = (figures.calls or 0) + calls
    _path(call).guessed_calls += calls if call.is_guessed else 0
    if call.origin_line:
        by_line[call.origin_line] = by_line.get(call.origin_line, 0) + calls
    if others:
        figures.calls_variance += others.calls_variance
        figures.own_variance += others.calls_variance * (others.time_ns // others.calls) ** 2


def _add_time(reached: Reached, thread_id: int, time_ns: int, samples: int) -> int:
    """Returns the variance that it adds."""
    if not time_ns:
        return 0
    path, figures = _path(reached), _figures(reached, thread_id)
    variance = time_ns**2 // samples if samples else 0
    figures.own_ns += time_ns
    figures.own_variance += variance
    figures.samples += samples
    figures.guessed_ns += time_ns if reached.is_guessed else 0
    path.pause_ns += time_ns if reached.is_pause else 0
    spot = Spot(reached.line, reached.is_guessed)
    path.own_ns_by_spot[spot] = path.own_ns_by_spot.get(spot, 0) + time_ns
    if (line := reached.origin_line) and path.frame.is_function and path.origin is not path:
        path.by_origin_line[line] = path.by_origin_line.get(line, 0) + time_ns
    return variance
