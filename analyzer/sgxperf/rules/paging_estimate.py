"""The `paging` finding where paging was not measured: a working set that the EPC cannot hold."""

from collections.abc import Iterator

from sgxperf.analysis import units
from sgxperf.rules.context import Context, Proposal
from sgxperf.rules.finding import Advice, Finding
from sgxperf.trace.layout import PAGE_BYTES


def estimate(context: Context, advice: tuple[Advice, ...]) -> Iterator[Proposal]:
    working_set = context.analysis.working_set
    if not working_set or working_set.peak_pages * PAGE_BYTES <= working_set.epc_bytes:
        return
    excess = units.size(working_set.peak_pages * PAGE_BYTES - working_set.epc_bytes)
    epc = units.size(working_set.epc_bytes)
    evidence = [
        f"One window touches {units.pages(working_set.peak_pages)}, {excess} more than "
        + (
            f"an assumed EPC of {epc}; --epc-size sets it."
            if working_set.epc_is_assumed
            else f"the EPC of {epc}."
        ),
        "Paging was not measured: pages that are touched once cost little, and only "
        "`sgxperf record --paging` on SGX hardware tells the real cost.",
    ]
    largest = working_set.enclaves[0]
    if most := max(largest.classes, key=lambda use: use.pages, default=None):
        evidence.insert(
            1,
            f"Over all windows, the largest part is {largest.name}'s {most.name}, "
            f"with {units.pages(most.pages)}.",
        )
    yield Proposal(
        Finding(
            rule="paging",
            category="performance",
            title="Estimate: the working set does not fit in the EPC",
            calls=(),
            function_ids=(),
            evidence=tuple(evidence),
            advice=advice,
        )
    )
