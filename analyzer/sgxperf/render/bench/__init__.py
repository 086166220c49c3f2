"""The outputs of `sgxperf bench`."""

from sgxperf.bench.result import Benchmark
from sgxperf.render.bench.data import render_csv, render_json


def render(benchmark: Benchmark, format_name: str) -> bytes:
    if format_name == "html":
        from sgxperf.render.bench.html import render_html

        return render_html(benchmark)
    return render_csv(benchmark) if format_name == "csv" else render_json(benchmark)
