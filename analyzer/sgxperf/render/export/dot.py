"""The call graph for Graphviz."""

from collections.abc import Iterator

from sgxperf.analysis.calls.result import CallSummary
from sgxperf.analysis.run.not_measured import gaps_of_graph
from sgxperf.render.export.frames import call_names
from sgxperf.render.text import period_words, run_words
from sgxperf.trace.period import Period
from sgxperf.trace.reading import Trace
from sgxperf.units import counted

_SHAPES = {"ecall": "box", "ocall": "ellipse"}


def render_dot(trace: Trace, calls: CallSummary, period: Period | None) -> Iterator[bytes]:
    names = call_names(trace)
    edges = [(e.parent_id, e.child_id, e.count, "solid") for e in calls.graph.direct]
    edges += [(e.parent_id, e.child_id, e.count, "dashed") for e in calls.graph.indirect]
    yield b"digraph calls {\n"
    gaps = gaps_of_graph(calls.graph)
    remarks = [f"Without {topic}: {reason}." for topic, reason in map(run_words.not_measured, gaps)]
    remarks += [period_words.period(period)] if period else []
    if remarks:
        yield f'  label="{" ".join(remarks)}";\n'.encode()
    for call in calls.functions:
        # Graphviz expands both backslash escapes and HTML entities in a plain label.
        name = names[call.id].replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        label = f"{name}\\n{counted(call.count, 'call')}"
        yield f'  f{call.id} [label="{label}", shape={_SHAPES[call.kind]}];\n'.encode()
    for parent_id, child_id, count, style in edges:
        yield f'  f{parent_id} -> f{child_id} [label="{count:,}", style={style}];\n'.encode()
    yield b"}\n"
