"""The comparison as one offline page."""

from sgxperf.gate.result import Comparison
from sgxperf.render.html.page import render_page
from sgxperf.render.text import check_words

_ROWS_SHOWN = 2000


def render_html(comparison: Comparison) -> bytes:
    values = {"comparison": comparison, "check_words": check_words, "rows_shown": _ROWS_SHOWN}
    return render_page("check/comparison.html.j2", ["check/comparison.css"], [], values)
