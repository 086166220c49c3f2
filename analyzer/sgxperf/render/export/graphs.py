"""Folded stacks for flame graphs, and the call graph for Graphviz."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sgxperf.analysis.calls.result import CallSummary
from sgxperf.analysis.calls.stacks import DEEPER_CALLS
from sgxperf.analysis.functions.result import FunctionProfile
from sgxperf.analysis.run.not_measured import gaps_of_graph
from sgxperf.errors import printable
from sgxperf.grouping import grouped
from sgxperf.render.text import period_words, run_words
from sgxperf.trace.period import Period
from sgxperf.trace.reading import Trace
from sgxperf.units import counted

_SHAPES = {"ecall": "box", "ocall": "ellipse"}


def _names(trace: Trace) -> dict[int, str]:
    """By function id. A name that several images have says which one is meant."""
    uses = Counter(function.label for function in trace.functions.values())
    files = Counter(image.label for image in trace.images.values())
    names = {}
    for function in trace.functions.values():
        image = trace.images[function.image_id]
        file = image.label if files[image.label] == 1 else f"image#{image.id}"
        names[function.id] = printable(
            f"{function.label} ({file})" if uses[function.label] > 1 else function.label
        )
    return names


def render_folded(trace: Trace, stacks: Iterable[tuple[list[int], int]]) -> Iterator[bytes]:
    # The format has no way to escape its separator.
    frames = {id_: name.replace(";", ":") for id_, name in _names(trace).items()}
    frames[DEEPER_CALLS] = "[deeper calls]"
    for function_ids, own_ns in stacks:
        yield f"{';'.join(frames[id_] for id_ in function_ids)} {own_ns}\n".encode()


def render_folded_methods(profile: FunctionProfile) -> Iterator[bytes]:
    """A call is marked, as the function that it leads to has the same name."""
    children = grouped((path.parent, path) for path in profile.paths)
    stack: list[str] = []
    waiting = [(path, 0) for path in children.get(None, ())]
    while waiting:
        path, depth = waiting.pop()
        mark = "" if path.frame.is_function else f" [{path.frame.kind}]"
        stack[depth:] = [printable(path.frame.name).replace(";", ":") + mark]
        if path.figures.own_ns:
            yield f"{';'.join(stack)} {path.figures.own_ns}\n".encode()
        waiting += [(child, depth + 1) for child in children.get(path, ())]


def render_dot(trace: Trace, calls: CallSummary, period: Period | None) -> Iterator[bytes]:
    names = _names(trace)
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
