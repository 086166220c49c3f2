"""The benchmark as one offline page."""

from sgxperf.bench.result import Benchmark
from sgxperf.render.bench import phrases
from sgxperf.render.bench.charts import sweep_of
from sgxperf.render.html.page import render_page


def render_html(benchmark: Benchmark) -> bytes:
    sweeps = {module: sweep_of(benchmark.of_module(module)) for module in benchmark.summaries}
    values = {"benchmark": benchmark, "phrases": phrases, "sweeps": sweeps}
    return render_page("bench.html.j2", ["bench.css"], [], values)
