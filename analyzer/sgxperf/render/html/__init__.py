"""The HTML report."""

from pathlib import Path

from sgxperf.render.html.page import write_page
from sgxperf.render.html.report import render_report
from sgxperf.rules.finding import Report


def write_report(report: Report, path: Path) -> None:
    """Writes the report as one offline file, atomically."""
    write_page(render_report(report), path)
