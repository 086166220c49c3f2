"""A comparison in each of its formats."""

from sgxperf.gate.result import Comparison
from sgxperf.render.gate.json_comparison import render_json
from sgxperf.render.gate.junit import render_junit
from sgxperf.render.gate.markdown import render_markdown
from sgxperf.render.gate.terminal import show_comparison

__all__ = ["render", "show_comparison"]


def render(comparison: Comparison, format_name: str) -> bytes:
    if format_name == "html":
        # The HTML package loads the plotting libraries, which no other format needs.
        from sgxperf.render.gate.html import render_html

        return render_html(comparison)
    renderers = {"markdown": render_markdown, "junit": render_junit, "json": render_json}
    return f"{renderers[format_name](comparison)}\n".encode()
