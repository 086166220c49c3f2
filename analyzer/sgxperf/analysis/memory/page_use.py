"""Ties touched pages to an enclave's regions and symbols. `pages` are distinct, and in order."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sgxperf.analysis.memory.working_set_result import Peak, Stretch, Strip, Use
from sgxperf.runtimes.configuration import Limit
from sgxperf.trace.columns import Column
from sgxperf.trace.layout import (
    EMPTY_KINDS,
    PAGE_BYTES,
    PER_SLOT_KINDS,
    WHOLE_RANGE,
    Layout,
    PageRun,
    Region,
    kind_name,
)

_LISTED = 20
_SYMBOLS_OF_A_STRETCH = 3
_CELLS = 128


def regions_of(layout: Layout) -> list[Region]:
    """Those that hold memory. EDMM's division of a heap or a stack is of no interest here."""
    joined = []
    for _, group in itertools.groupby(layout.regions, key=lambda region: region.label):
        parts = list(group)
        page_count = parts[-1].end_page - parts[0].first_page
        # A stack that is loaded, and only grows on demand, is not one that the runtime makes.
        is_dynamic = all(part.is_dynamic for part in parts)
        joined.append(dataclasses.replace(parts[0], page_count=page_count, is_dynamic=is_dynamic))
    return [region for region in joined if region.holds_memory]


def within(pages: Column, run: PageRun) -> Column:
    """Counted from the run's start."""
    start, end = np.searchsorted(pages, [run.first_page, run.end_page])
    return pages[start:end] - run.first_page


def classes(layout: Layout, pages: Column) -> tuple[Use, ...]:
    totals: dict[str, tuple[int, int]] = {}
    for region in layout.regions:
        size, touched = totals.get(region.kind, (0, 0))
        totals[region.kind] = size + region.page_count, touched + len(within(pages, region))
    order = sorted(totals, key=lambda kind: kind in EMPTY_KINDS)
    return tuple(
        Use(kind_name(kind), *totals[kind], holds_memory=kind not in EMPTY_KINDS) for kind in order
    )


def symbols(layout: Layout, pages: Column) -> tuple[Use, ...]:
    uses = [
        Use(symbol.name, symbol.page_count, len(within(pages, symbol)), symbol.other_count)
        for symbol in layout.symbols
    ]
    return tuple(sorted((use for use in uses if use.pages), key=lambda use: -use.pages)[:_LISTED])


def untouched(
    regions: Sequence[Region], layout: Layout | None, pages: Column
) -> tuple[Stretch, ...]:
    """The stacks of unused thread slots would crowd out all else, so they make one entry."""
    gaps, unused_stacks = [], []
    for region in regions:
        if region.slot is not None and not reach(region, pages):
            if region.kind == "stack":
                unused_stacks.append(region)
            continue
        edges = np.concatenate([[-1], within(pages, region), [region.page_count]])
        sizes = np.diff(edges) - 1
        for position in np.argsort(-sizes, kind="stable")[:_LISTED]:
            if sizes[position]:
                first_page = region.first_page + int(edges[position]) + 1
                gaps.append((region, PageRun(0, first_page, int(sizes[position]))))
    gaps.sort(key=lambda gap: -gap[1].page_count)
    touched = {s.name for s in layout.symbols if len(within(pages, s))} if layout else set()
    stretches = [_stretch(region, gap, layout, touched) for region, gap in gaps[:_LISTED]]
    if unused_stacks:
        size_pages = sum(stack.page_count for stack in unused_stacks)
        first_page = unused_stacks[0].first_page
        stretches.append(Stretch("stack", first_page, size_pages, unused_stacks=len(unused_stacks)))
    return tuple(sorted(stretches, key=lambda stretch: -stretch.size_pages)[:_LISTED])


def _label(region: Region, layout: Layout | None) -> str:
    return region.label if layout else WHOLE_RANGE


def _stretch(region: Region, run: PageRun, layout: Layout | None, touched: set[str]) -> Stretch:
    def overlap(other: PageRun) -> int:
        return min(run.end_page, other.end_page) - max(run.first_page, other.first_page)

    inside = [symbol for symbol in (layout.symbols if layout else ()) if overlap(symbol) > 0]
    names = dict.fromkeys(symbol.name for symbol in sorted(inside, key=overlap, reverse=True))
    return Stretch(
        _label(region, layout),
        run.first_page,
        run.page_count,
        symbols=tuple(name for name in names if name not in touched)[:_SYMBOLS_OF_A_STRETCH],
        parts_of=tuple(name for name in names if name in touched)[:_SYMBOLS_OF_A_STRETCH],
    )


def reach(region: Region, pages: Column) -> int:
    inside = within(pages, region)
    if not len(inside):
        return 0
    return region.page_count - int(inside[0]) if region.kind == "stack" else int(inside[-1]) + 1


def is_depth_hidden(region: Region, pages: Column, stack: Limit | None) -> bool:
    """With EDMM, the runtime touches the top of each stack that it makes."""
    if region.kind != "stack" or not region.is_dynamic:
        return False
    initial_pages = stack.initial // PAGE_BYTES if stack and stack.initial else region.page_count
    return 0 < reach(region, pages) <= initial_pages


def peaks(regions: Iterable[Region], pages: Column, stack: Limit | None) -> tuple[Peak, ...]:
    return tuple(
        Peak(region.label, region.page_count, reach(region, pages))
        for region in regions
        if region.kind in ("heap", "stack") and not is_depth_hidden(region, pages, stack)
    )


def page_map(
    regions: Iterable[Region], layout: Layout | None, pages: Column, last_pages: Column
) -> Iterator[Strip]:
    """A thread slot's few other pages are left to the classes."""
    for region in regions:
        if region.kind in PER_SLOT_KINDS and region.kind != "stack":
            continue
        cell_pages = -(-region.page_count // _CELLS)
        cell_count = -(-region.page_count // cell_pages)
        touched, touched_last = (
            tuple(np.bincount(within(each, region) // cell_pages, minlength=cell_count).tolist())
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


def pages_beside_stack(layout: Layout) -> int:
    """Those of one thread slot."""
    return sum(r.page_count for r in layout.regions if r.slot == 0 and r.kind != "stack")
