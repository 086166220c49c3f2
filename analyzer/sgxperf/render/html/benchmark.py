"""The benchmark as one offline page."""

from sgxperf.bench.result import Benchmark
from sgxperf.render.html.benchmark_charts import sweep_of
from sgxperf.render.html.page import render_page
from sgxperf.render.text import bench_words


def render_html(benchmark: Benchmark) -> bytes:
    sweeps = {module: sweep_of(benchmark.of_module(module)) for module in benchmark.summaries}
    values = {"benchmark": benchmark, "bench_words": bench_words, "sweeps": sweeps}
    return render_page("bench/bench.html.j2", ["bench/bench.css"], [], values)
