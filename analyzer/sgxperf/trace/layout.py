"""What each page of an enclave is for, and which symbol it holds."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from sgxperf.runtimes.configuration import PAGE_BYTES as PAGE_BYTES
from sgxperf.trace.database import Damage, has_table
from sgxperf.trace.reading import Trace
from sgxperf.trace.tables import typed_rows

MAX_PAGES = 1 << 45  # the largest address space of x86-64

RegionKind = Literal[
    "code", "data", "heap", "stack", "tcs", "ssa", "thread_data", "reserved", "guard", "padding"
]

# What a page is called where no region holds it.
UNKNOWN_REGION, WHOLE_RANGE, CONTROL_PAGE = "unknown region", "range", "SECS"
EMPTY_KINDS = ("guard", "padding")  # they take addresses, but no memory
PER_SLOT_KINDS = ("stack", "tcs", "ssa", "thread_data")
_KIND_NAMES = {"tcs": "TCS", "ssa": "SSA", "thread_data": "thread data"}


def kind_name(kind: str) -> str:
    return _KIND_NAMES.get(kind, kind)


@dataclass(frozen=True)
class PageRun:
    """Pages count from the enclave's base."""

    image_id: int
    first_page: int
    page_count: int

    @property
    def end_page(self) -> int:
        return self.first_page + self.page_count


@dataclass(frozen=True)
class Region(PageRun):
    kind: RegionKind
    slot: int | None  # the thread slot of a stack, TCS, SSA or thread data
    is_dynamic: bool  # EDMM adds its pages only when they are needed

    @property
    def label(self) -> str:
        """Such as `heap` or `stack 2`."""
        if self.slot is None and self.kind in PER_SLOT_KINDS:
            return f"runtime's {kind_name(self.kind)}"
        return kind_name(self.kind) + ("" if self.slot is None else f" {self.slot}")

    @property
    def holds_memory(self) -> bool:
        return self.kind not in EMPTY_KINDS


@dataclass(frozen=True)
class Symbol(PageRun):
    """The pages that one symbol fills most of."""

    name: str
    other_count: int  # further symbols on these pages


_Run = TypeVar("_Run", bound=PageRun)


@dataclass(frozen=True)
class Layout:
    """Both are in address order. The regions fill the enclave; a stripped image has few symbols."""

    regions: tuple[Region, ...]
    symbols: tuple[Symbol, ...]

    def region_at(self, page: int) -> Region | None:
        return _run_at(self.regions, page)

    def symbol_at(self, page: int) -> Symbol | None:
        return _run_at(self.symbols, page)


def read_layouts(trace: Trace) -> dict[int, Layout]:
    """By image id. An image without the SDK's metadata has none."""
    with trace.connection() as connection:
        if not has_table(connection, "image_regions"):
            return {}
        order = "ORDER BY image_id, first_page"
        regions = _by_image(typed_rows(connection, "image_regions", Region, order))
        symbols = _by_image(typed_rows(connection, "image_symbols", Symbol, order))
        for runs in regions.values():
            if sum(run.page_count for run in runs) != runs[-1].end_page:
                raise Damage("the regions of an image leave a gap")
    return {
        image_id: Layout(tuple(runs), tuple(symbols.get(image_id, ())))
        for image_id, runs in regions.items()
    }


def _by_image(rows: list[_Run]) -> dict[int, list[_Run]]:
    images: dict[int, list[_Run]] = {}
    for row in rows:
        runs = images.setdefault(row.image_id, [])
        if not (runs[-1].end_page if runs else 0) <= row.first_page < row.end_page <= MAX_PAGES:
            raise Damage("an image has an impossible run of pages")
        runs.append(row)
    return images


def _run_at(runs: Sequence[_Run], page: int) -> _Run | None:
    position = bisect.bisect_right(runs, page, key=lambda run: run.end_page)
    return runs[position] if position < len(runs) and runs[position].first_page <= page else None
