"""A benchmark as CSV."""

import csv
import io

from sgxperf.bench.estimates import Estimate
from sgxperf.bench.result import Benchmark, CaseResult

_FIGURES = [
    *(
        f"{side}_{figure}"
        for side in ("native", "enclave")
        for figure in ("ns", "ns_low", "ns_high", "operations_per_second", "bytes_per_second")
    ),
    *("ratio", "ratio_low", "ratio_high", "fallback_share"),
]


def render_csv(benchmark: Benchmark) -> bytes:
    """A column for each parameter. What was not measured is empty."""
    names = list(dict.fromkeys(name for result in benchmark.results for name in result.parameters))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    parameter_columns = [f"parameter_{name}" for name in names]
    writer.writerow(["case", "module", "mode", "threads", *parameter_columns, *_FIGURES, "failure"])
    for result in benchmark.results:
        figures = [None if value is None else f"{value:.6g}" for value in _figures(result)]
        identity = [result.name, result.module, result.mode, result.threads]
        writer.writerow([*identity, *map(result.parameters.get, names), *figures, result.failure])
    return text.getvalue().encode()


def _figures(result: CaseResult) -> list[float | None]:
    if not (result.native and result.enclave and result.ratio):
        return [None] * len(_FIGURES)
    figures: list[float | None] = []
    for side in (result.native, result.enclave):
        figures += [*_cells(side.operation_ns), side.operations_per_second, side.bytes_per_second]
    return [*figures, *_cells(result.ratio), result.fallback_share]


def _cells(estimate: Estimate) -> tuple[float | None, ...]:
    return estimate.value, estimate.low, estimate.high
