"""The comparison as one offline page."""

from sgxperf.gate.result import Comparison
from sgxperf.render.gate import phrases
from sgxperf.render.html.page import render_page

_ROWS_SHOWN = 2000


def render_html(comparison: Comparison) -> bytes:
    values = {"comparison": comparison, "phrases": phrases, "rows_shown": _ROWS_SHOWN}
    return render_page("comparison.html.j2", ["comparison.css"], [], values)
