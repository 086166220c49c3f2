"""The most heap, stack, thread slots and reserved memory that an enclave file's instances used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sgxperf.analysis.memory import page_use
from sgxperf.analysis.streaming import Accumulator, Batch, Results
from sgxperf.analysis.streaming.groups import rows_by_key
from sgxperf.runtimes.configuration import Limit, Setting
from sgxperf.trace.columns import Column
from sgxperf.trace.layout import PAGE_BYTES, Layout, Region

_SAMPLED_CALLS = 100_000
# With fewer calls than this, their number does not measure a run's progress.
_FEWEST_CALLS = 20
# The headroom would outlast slower growth by dozens of such runs.
_GROWTH_SHARE = 0.02


class Instance(NamedTuple):
    pages: Column  # distinct, and in order
    first_touch_ns: Column
    call_ends_ns: Column  # a sample


@dataclass(frozen=True)
class Demand:
    peak: int | None  # None where the runtime's own touches hide it
    is_growing: bool = False


class CallEnds(Accumulator[dict[int, Column]]):
    """By enclave id, an even sample of the moments at which its calls returned."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._is_wanted = bool(self.trace.method_of("working_set"))
        self._stride = self.trace.call_count // _SAMPLED_CALLS + 1
        self._parts = [np.empty((2, 0), np.int64)]

    def add(self, batch: Batch) -> None:
        if self._is_wanted:
            calls = batch.calls
            columns = np.stack([calls.enclave_id, calls.start_ns + calls.duration_ns])
            self._parts.append(columns[:, :: self._stride].copy())

    def result(self) -> dict[int, Column]:
        enclave_ids, ends_ns = np.concatenate(self._parts, axis=1)
        return {id_: ends_ns[rows] for id_, rows in rows_by_key(enclave_ids)}


def demands(
    layout: Layout, limits: Mapping[Setting, Limit], instances: Sequence[Instance]
) -> dict[Setting, Demand]:
    regions = page_use.regions_of(layout)
    heaps, stacks, reserved = (
        [region for region in regions if region.kind == kind]
        for kind in ("heap", "stack", "reserved")
    )
    instances = [each for each in instances if len(each.pages)]
    heap, stack = (_peak(own, instances) for own in (heaps, stacks))
    # A heap may grow in doublings, of which the last falls in the second half. A stack is often
    # deepest once, near the end, so it must have grown twice.
    is_heap_growing = any(_has_grown(heaps, each, 0.5, 1) for each in instances)
    is_stack_growing = any(
        _has_grown(stacks, each, 0.5, 0.75) and _has_grown(stacks, each, 0.75, 1)
        for each in instances
    )
    is_hidden = any(
        page_use.is_depth_hidden(region, each.pages, limits.get("stack"))
        and page_use.reach(region, each.pages) * PAGE_BYTES == stack
        for region in stacks
        for each in instances
    )
    # The runtime touches the slots that it makes ahead of need too.
    used = [[r for r in stacks if page_use.reach(r, each.pages)] for each in instances]
    are_any_made = any(
        region.is_dynamic and region.slot is not None for own in used for region in own
    )
    slots = max(sum(region.slot is not None for region in own) for own in used)
    # With EDMM, the pages after the reserved memory are those of the runtime's other allocator.
    reserved_pages = limits["reserved"].amount // PAGE_BYTES if "reserved" in limits else 0
    touched = (
        int((page_use.within(each.pages, region) < reserved_pages).sum())
        for region in reserved[:1]
        for each in instances
    )
    return {
        "heap": Demand(heap, is_heap_growing),
        "stack": Demand(None if is_hidden else stack, is_stack_growing),
        "slots": Demand(None if are_any_made else slots),
        "reserved": Demand(PAGE_BYTES * max(touched, default=0)),
    }


def _peak(regions: Sequence[Region], instances: Sequence[Instance]) -> int:
    return PAGE_BYTES * max((_reach(regions, each.pages) for each in instances), default=0)


def _reach(regions: Sequence[Region], pages: Column) -> int:
    return max((page_use.reach(region, pages) for region in regions), default=0)


def _has_grown(regions: Sequence[Region], instance: Instance, since: float, until: float) -> bool:
    """Between two points of its run, from 0 to 1. They are taken by time and by calls, because a
    program may wait for most of the one, or work through one call."""
    moments_ns = np.concatenate([instance.first_touch_ns, instance.call_ends_ns])
    first_ns, last_ns = instance.first_touch_ns.min(), moments_ns.max()
    spans = [[first_ns + (last_ns - first_ns) * share for share in (since, until)]]
    if len(instance.call_ends_ns) >= _FEWEST_CALLS:
        spans.append(list(np.quantile(instance.call_ends_ns, [since, until])))
    for span in spans:
        before, after = (
            _reach(regions, instance.pages[instance.first_touch_ns <= time_ns]) for time_ns in span
        )
        if before and after - before > max(1, after * _GROWTH_SHARE):
            return True
    return False
