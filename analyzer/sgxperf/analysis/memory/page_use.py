"""Ties touched pages to an enclave's regions and symbols. `pages` are distinct, and in order."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np

from sgxperf.analysis.memory.working_set_result import (
    ImageSizing,
    Peak,
    Stretch,
    Strip,
    Suggestion,
    Use,
)
from sgxperf.runtimes.runtime import Runtime, Setting
from sgxperf.trace.columns import Column
from sgxperf.trace.layout import (
    EMPTY_KINDS,
    PAGE_BYTES,
    WHOLE_RANGE,
    Layout,
    PageRun,
    Region,
    kind_name,
)

_LISTED = 20
_SYMBOLS_OF_A_STRETCH = 3
_CELLS = 128
_PER_SLOT = ("stack", "tcs", "ssa", "thread_data")

# Headroom. A heap fragments differently in each run; a stack must also hold exception handlers.
_HEAP_FACTOR, _HEAP_STEP_BYTES = 1.5, 1 << 16
_STACK_FACTOR, _STACK_STEP_BYTES = 2, 1 << 14
_SLOT_FACTOR = 1.25


def regions_of(layout: Layout) -> list[Region]:
    """Those that hold memory. EDMM's division of a heap or a stack is of no interest here."""
    joined = []
    for _, group in itertools.groupby(layout.regions, key=lambda region: region.label):
        parts = list(group)
        page_count = parts[-1].end_page - parts[0].first_page
        joined.append(dataclasses.replace(parts[0], page_count=page_count))
    return [region for region in joined if region.holds_memory]


def _within(pages: Column, run: PageRun) -> Column:
    """Counted from the run's start."""
    start, end = np.searchsorted(pages, [run.first_page, run.end_page])
    return pages[start:end] - run.first_page


def classes(layout: Layout, pages: Column) -> tuple[Use, ...]:
    totals: dict[str, tuple[int, int]] = {}
    for region in layout.regions:
        size, touched = totals.get(region.kind, (0, 0))
        totals[region.kind] = size + region.page_count, touched + len(_within(pages, region))
    order = sorted(totals, key=lambda kind: kind in EMPTY_KINDS)
    return tuple(
        Use(kind_name(kind), *totals[kind], holds_memory=kind not in EMPTY_KINDS) for kind in order
    )


def symbols(layout: Layout, pages: Column) -> tuple[Use, ...]:
    uses = [
        Use(symbol.name, symbol.page_count, len(_within(pages, symbol)), symbol.other_count)
        for symbol in layout.symbols
    ]
    return tuple(sorted((use for use in uses if use.pages), key=lambda use: -use.pages)[:_LISTED])


def untouched(
    regions: Sequence[Region], layout: Layout | None, pages: Column
) -> tuple[Stretch, ...]:
    """Unused thread slots would crowd out all else, and the peaks show them."""
    gaps = []
    for region in regions:
        if region.slot is not None and not _reach(region, pages):
            continue
        edges = np.concatenate([[-1], _within(pages, region), [region.page_count]])
        sizes = np.diff(edges) - 1
        for position in np.argsort(-sizes, kind="stable")[:_LISTED]:
            if sizes[position]:
                first_page = region.first_page + int(edges[position]) + 1
                gaps.append((region, PageRun(0, first_page, int(sizes[position]))))
    gaps.sort(key=lambda gap: -gap[1].page_count)
    return tuple(
        Stretch(_label(region, layout), gap.first_page, gap.page_count, _symbols_in(layout, gap))
        for region, gap in gaps[:_LISTED]
    )


def _label(region: Region, layout: Layout | None) -> str:
    return region.label if layout else WHOLE_RANGE


def _symbols_in(layout: Layout | None, run: PageRun) -> tuple[str, ...]:
    def overlap(other: PageRun) -> int:
        return min(run.end_page, other.end_page) - max(run.first_page, other.first_page)

    inside = [symbol for symbol in (layout.symbols if layout else ()) if overlap(symbol) > 0]
    return tuple(s.name for s in sorted(inside, key=overlap, reverse=True)[:_SYMBOLS_OF_A_STRETCH])


def _reach(region: Region, pages: Column) -> int:
    inside = _within(pages, region)
    if not len(inside):
        return 0
    return region.page_count - int(inside[0]) if region.kind == "stack" else int(inside[-1]) + 1


def peaks(regions: Iterable[Region], pages: Column) -> tuple[Peak, ...]:
    growing = (region for region in regions if region.kind in ("heap", "stack"))
    return tuple(Peak(region.label, region.page_count, _reach(region, pages)) for region in growing)


def page_map(
    regions: Iterable[Region], layout: Layout | None, pages: Column, last_pages: Column
) -> Iterator[Strip]:
    """A thread slot's few other pages are left to the classes."""
    for region in regions:
        if region.kind in _PER_SLOT and region.kind != "stack":
            continue
        cell_pages = -(-region.page_count // _CELLS)
        cell_count = -(-region.page_count // cell_pages)
        touched, touched_last = (
            tuple(np.bincount(_within(each, region) // cell_pages, minlength=cell_count).tolist())
            for each in (pages, last_pages)
        )
        yield Strip(
            _label(region, layout),
            region.kind,
            region.first_page,
            region.page_count,
            sum(touched),
            cell_pages,
            touched,
            touched_last,
        )


def sizing(name: str, layout: Layout, instances: Sequence[Column], runtime: Runtime) -> ImageSizing:
    regions = regions_of(layout)

    def suggestion(setting: Setting, current: int, peak: int, suggested: int) -> Suggestion:
        line = runtime.setting_line(setting, suggested)
        return Suggestion(setting, runtime.settings[setting], current, peak, suggested, line)

    def size_of(kind: Literal["heap", "stack"], factor: float, step_bytes: int) -> Suggestion:
        own = [region for region in regions if region.kind == kind]
        peak = PAGE_BYTES * max((_reach(r, pages) for r in own for pages in instances), default=0)
        current = PAGE_BYTES * max((region.page_count for region in own), default=0)
        wanted = max(-(-int(peak * factor) // step_bytes), 1) * step_bytes
        # Rounding alone is no reason to grow.
        return suggestion(
            kind, current, peak, min(wanted, current) if peak * factor <= current else wanted
        )

    heap = size_of("heap", _HEAP_FACTOR, _HEAP_STEP_BYTES)
    stack = size_of("stack", _STACK_FACTOR, _STACK_STEP_BYTES)
    stacks = [region for region in regions if region.kind == "stack"]
    used = max(sum(_reach(region, pages) > 0 for region in stacks) for pages in instances)
    slots = suggestion("slots", len(stacks), used, int(used * _SLOT_FACTOR) + 1)

    per_slot = (r for r in regions if r.kind in _PER_SLOT and r.kind != "stack" and r.slot == 0)
    slot_bytes = PAGE_BYTES * sum(region.page_count for region in per_slot)
    before = heap.current + slots.current * (stack.current + slot_bytes)
    after = heap.suggested + slots.suggested * (stack.suggested + slot_bytes)
    return ImageSizing(name, (heap, stack, slots), before - after)
