"""Each result in the format that a command asks for. Only that format's libraries are loaded."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sgxperf.bench.result import Benchmark
    from sgxperf.diagnosis.result import Report
    from sgxperf.gate.result import Comparison


def report_as(report: Report, format_name: str) -> bytes:
    if format_name == "html":
        from sgxperf.render.html.report import render_report

        return render_report(report)
    if format_name == "sarif":
        from sgxperf.render.json.sarif import render_sarif

        return f"{render_sarif(report)}\n".encode()
    from sgxperf.render.json.report import render_json

    return f"{render_json(report)}\n".encode()


def comparison_as(comparison: Comparison, format_name: str) -> bytes:
    if format_name == "html":
        from sgxperf.render.html.comparison import render_html

        return render_html(comparison)
    from sgxperf.render.export.junit import render_junit
    from sgxperf.render.export.markdown import render_markdown
    from sgxperf.render.json.comparison import render_json

    renderers = {"markdown": render_markdown, "junit": render_junit, "json": render_json}
    return f"{renderers[format_name](comparison)}\n".encode()


def benchmark_as(benchmark: Benchmark, format_name: str) -> bytes:
    if format_name == "html":
        from sgxperf.render.html.benchmark import render_html

        return render_html(benchmark)
    from sgxperf.render.export.benchmark import render_csv
    from sgxperf.render.json.benchmark import render_json

    return render_csv(benchmark) if format_name == "csv" else render_json(benchmark)
