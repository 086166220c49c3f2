"""The main paths and functions of a side's profile, and how they differ between two sides.

These differences explain a regression, and never are one: the calls' timings are what is judged.
"""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Literal, NamedTuple, TypeVar

from sgxperf.analysis.functions.margins import margin_alone_ns
from sgxperf.analysis.functions.result import CallPath, Frame, FunctionProfile, SampledProfile
from sgxperf.grouping import grouped

Source = Literal["stacks", "methods"]  # the flag of `record`
Direction = Literal["slower", "faster"]

DEEPEST = 200
_MOST_PATHS = 1000
_MOST_FUNCTIONS = 200
_LEAST_SHARE = 0.001  # of the profile; less is not kept
_NOTABLE_SHARE = 0.01
_NOTABLE_FACTOR = 1.1
# Hundreds of figures are compared, so a change must be this many 95% margins: four deviations.
_MARGINS = 2
_UNSEEN_SAMPLES = 3  # what is worth this many gets none in one run of 20

_Key = TypeVar("_Key")


class Step(NamedTuple):
    """A frame by name alone, as lines and addresses move from one build to the next."""

    kind: str
    name: str


class Estimate(NamedTuple):
    ns: float
    margin_ns: float


StepPath = tuple[Step, ...]


@dataclass(frozen=True)
class TreeSummary:
    """Means over the runs."""

    source: Source
    floor_ns: float  # what is missing may have had this much, and been too light to keep or sample
    paths: Mapping[StepPath, Estimate]  # total times; the path of a caller is there too
    functions: Mapping[Step, Estimate]  # own times


@dataclass(frozen=True)
class Change:
    base: Estimate
    new: Estimate
    direction: Direction | None  # None if it is small, or within the uncertainty

    @property
    def added_ns(self) -> float:
        return self.new.ns - self.base.ns


@dataclass(frozen=True)
class TreeDifference:
    source: Source
    paths: Mapping[StepPath, Change]  # a caller comes before what it calls
    functions: Mapping[Step, Change]  # those with a direction first, then by the size of the change

    @property
    def changed_functions(self) -> list[tuple[Step, Change]]:
        return [(step, change) for step, change in self.functions.items() if change.direction]


def summarise_tree(profile: FunctionProfile | None) -> TreeSummary | None:
    if not (profile and profile.methods and profile.total_ns):
        return None
    least_ns = _LEAST_SHARE * profile.total_ns
    keys: dict[CallPath | None, StepPath] = {None: ()}
    for path in profile.paths:
        above = keys.get(path.parent)
        if above is not None and len(above) < DEEPEST and path.figures.total_ns >= least_ns:
            keys[path] = (*above, _step(path.frame))
    paths = _added_up(
        (key, path.figures.total_ns, path.figures.total_variance)
        for path, key in keys.items()
        if path
    )
    functions = _added_up(
        (_step(method.frame), method.figures.own_ns, method.figures.own_variance)
        for method in profile.methods
        if method.figures.own_ns >= least_ns
    )
    if not isinstance(profile, SampledProfile):
        return _trimmed(TreeSummary("methods", least_ns, paths, functions))
    unseen_ns = _UNSEEN_SAMPLES * profile.sampled_ns / max(profile.samples, 1)
    return _trimmed(TreeSummary("stacks", max(least_ns, unseen_ns), paths, functions))


def joined_trees(runs: Sequence[TreeSummary | None]) -> TreeSummary | None:
    """None unless all the runs were recorded in the same way."""
    trees = [tree for tree in runs if tree]
    if len(trees) < len(runs) or len({tree.source for tree in trees}) != 1:
        return None
    paths, functions = _means([t.paths for t in trees]), _means([t.functions for t in trees])
    return _trimmed(TreeSummary(trees[0].source, max(t.floor_ns for t in trees), paths, functions))


def tree_difference(
    base: TreeSummary | None, new: TreeSummary | None, base_units: float, new_units: float
) -> TreeDifference | None:
    """Times are divided by each side's units of work."""
    if not (base and new and base.source == new.source):
        return None
    whole_ns = max(_whole_ns(base) / base_units, _whole_ns(new) / new_units)

    def change(before: Estimate | None, after: Estimate | None) -> Change:
        before, after = _per(before, base, base_units), _per(after, new, new_units)
        lower_ns, higher_ns = sorted([before.ns, after.ns])
        noise_ns = _MARGINS * math.hypot(before.margin_ns, after.margin_ns)
        is_large = higher_ns > _NOTABLE_FACTOR * lower_ns
        if not is_large or higher_ns - lower_ns <= max(noise_ns, _NOTABLE_SHARE * whole_ns):
            return Change(before, after, None)
        return Change(before, after, "slower" if after.ns > before.ns else "faster")

    paths = sorted({*base.paths, *new.paths})
    functions = [
        (step, change(base.functions.get(step), new.functions.get(step)))
        for step in sorted({*base.functions, *new.functions})
    ]
    functions.sort(key=lambda each: (not each[1].direction, -abs(each[1].added_ns)))
    return TreeDifference(
        base.source,
        {path: change(base.paths.get(path), new.paths.get(path)) for path in paths},
        dict(functions),
    )


def _step(frame: Frame) -> Step:
    return Step(
        frame.kind, frame.name if frame.is_named else f"[{frame.module.rpartition('/')[2]}]"
    )


def _added_up(parts: Iterable[tuple[_Key, int, int]]) -> dict[_Key, Estimate]:
    """Each part has a time and its variance."""
    return {
        key: Estimate(sum(ns for ns, _ in each), margin_alone_ns(sum(v for _, v in each)))
        for key, each in grouped((key, figures) for key, *figures in parts).items()
    }


def _means(runs: Sequence[Mapping[_Key, Estimate]]) -> dict[_Key, Estimate]:
    """The margin is that of the sampling or, if larger, that of the spread between the runs."""
    means = {}
    for key in dict.fromkeys(key for run in runs for key in run):
        times_ns, margins_ns = zip(*(run.get(key, Estimate(0, 0)) for run in runs), strict=True)
        spread_ns = margin_alone_ns(round(variance(times_ns) / len(runs))) if runs[1:] else 0
        means[key] = Estimate(fmean(times_ns), max(math.hypot(*margins_ns) / len(runs), spread_ns))
    return means


def _trimmed(tree: TreeSummary) -> TreeSummary:
    """In whole nanoseconds, so that a baseline compares as its traces do."""
    floors_ns = [tree.floor_ns]

    def heaviest(times: Mapping[_Key, Estimate], most: int) -> dict[_Key, Estimate]:
        # The choice is stable, and no path is heavier than its caller, so callers are kept too.
        keys = heapq.nlargest(most + 1, times, key=lambda key: times[key].ns)
        floors_ns.extend(times[key].ns for key in keys[most:])
        kept = set(keys[:most])
        return {key: Estimate(*map(round, each)) for key, each in times.items() if key in kept}

    paths, functions = heaviest(tree.paths, _MOST_PATHS), heaviest(tree.functions, _MOST_FUNCTIONS)
    return TreeSummary(tree.source, round(max(floors_ns)), paths, functions)


def _whole_ns(tree: TreeSummary) -> float:
    return sum(estimate.ns for path, estimate in tree.paths.items() if len(path) == 1)


def _per(estimate: Estimate | None, tree: TreeSummary, units: float) -> Estimate:
    time_ns, margin_ns = estimate or Estimate(0, tree.floor_ns)
    return Estimate(time_ns / units, margin_ns / units)
