"""The drawings of the working set: its chart, in percentages, and its page map, in pages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sgxperf import units
from sgxperf.analysis.memory.working_set_result import EnclaveWorkingSet, Strip
from sgxperf.trace.layout import PAGE_BYTES

_STEPS = 4
_MOST_BOUNDARIES = 12

_Tick = tuple[float, str]


@dataclass(frozen=True)
class Chart:
    window_area: str
    total_line: str
    boundaries: list[float]
    epc_y: float | None  # None if the EPC lies above the chart
    across: list[_Tick]
    up: list[_Tick]


def working_set_chart(enclave: EnclaveWorkingSet, epc_bytes: int) -> Chart:
    start_ns, samples = enclave.windows[0].start_ns, enclave.over_time
    span_ns = max(samples[-1].time_ns - start_ns, 1)
    step_pages = 1 << (enclave.pages // _STEPS).bit_length()
    top_pages = (enclave.pages // step_pages + 1) * step_pages

    def across(time_ns: int) -> float:
        return round(100 * (time_ns - start_ns) / span_ns, 2)

    def stairs(heights: Iterable[int]) -> str:
        return "M0,100" + "".join(
            f"V{100 - 100 * pages / top_pages:.2f}H{across(sample.time_ns)}"
            for sample, pages in zip(samples, heights, strict=True)
        )

    epc_height = 100 * epc_bytes / PAGE_BYTES / top_pages
    later = enclave.windows[1:] if len(enclave.windows) <= _MOST_BOUNDARIES else ()
    return Chart(
        window_area=stairs(sample.window_pages for sample in samples) + "V100Z",
        total_line=stairs(sample.total_pages for sample in samples),
        boundaries=[across(window.start_ns) for window in later],
        epc_y=100 - round(epc_height, 2) if epc_height <= 100 else None,
        across=[
            (100 * step / _STEPS, units.duration(start_ns + span_ns * step / _STEPS))
            for step in range(_STEPS + 1)
        ],
        up=[
            (100 * pages / top_pages, units.size(pages * PAGE_BYTES) if pages else "0")
            for pages in range(0, top_pages + 1, step_pages)
        ],
    )


def strip_cells(strip: Strip, counts: Sequence[int]) -> Iterator[tuple[int, int, int, int, float]]:
    """Each touched cell's first page, width, offset in bytes, touched pages and opacity."""
    for first, touched in zip(range(0, strip.size_pages, strip.cell_pages), counts, strict=True):
        if touched:
            width = min(strip.cell_pages, strip.size_pages - first)
            # Even one page in a large cell has to show, so the shade starts well above nothing.
            opacity = round(0.35 + 0.65 * touched / width, 2)
            yield first, width, PAGE_BYTES * (strip.first_page + first), touched, opacity
