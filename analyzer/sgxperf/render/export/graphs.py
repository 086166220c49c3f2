"""Folded stacks for flame graphs, and the call graph for Graphviz."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from sgxperf.analysis.calls.result import CallSummary
from sgxperf.analysis.calls.stacks import DEEPER_CALLS, RARE_CALLS
from sgxperf.analysis.functions.result import RARE_PATHS, CallPath, Frame, FunctionProfile
from sgxperf.analysis.run.not_measured import gaps_of_graph
from sgxperf.errors import printable
from sgxperf.grouping import grouped
from sgxperf.render.text import period_words, run_words
from sgxperf.trace.period import Period
from sgxperf.trace.reading import Trace
from sgxperf.units import counted

_SHAPES = {"ecall": "box", "ocall": "ellipse"}

_Entry = TypeVar("_Entry")


def call_names(trace: Trace) -> dict[int, str]:
    names = {id_: printable(label) for id_, label in trace.call_labels.items()}
    return {DEEPER_CALLS: "[deeper calls]", RARE_CALLS: RARE_PATHS.name, **names}


def render_folded(trace: Trace, stacks: Iterable[tuple[list[int], int]]) -> Iterator[bytes]:
    # The format has no way to escape its separator.
    frames = {id_: name.replace(";", ":") for id_, name in call_names(trace).items()}
    for function_ids, own_ns in stacks:
        yield f"{';'.join(frames[id_] for id_ in function_ids)} {own_ns}\n".encode()


def frame_name(frame: Frame) -> str:
    """A call is marked, as the function that it leads to has the same name."""
    return printable(frame.label or frame.name) + (f" [{frame.kind}]" if frame.is_call else "")


def with_stacks(
    profile: FunctionProfile, entry_for: Callable[[Frame], _Entry]
) -> Iterator[tuple[CallPath, list[_Entry]]]:
    """Each path, with an entry for each of its frames. The list is reused for the next path."""
    children = grouped((path.parent, path) for path in profile.paths)
    stack: list[_Entry] = []
    waiting = [(path, 0) for path in children.get(None, ())]
    while waiting:
        path, depth = waiting.pop()
        stack[depth:] = [entry_for(path.frame)]
        yield path, stack
        waiting += [(child, depth + 1) for child in children.get(path, ())]


def render_folded_profile(profile: FunctionProfile) -> Iterator[bytes]:
    for path, stack in with_stacks(profile, lambda frame: frame_name(frame).replace(";", ":")):
        guessed_ns = sum(time_ns for spot, time_ns in path.spots.items() if spot.is_guessed)
        if certain_ns := path.figures.own_ns - guessed_ns:
            yield f"{';'.join(stack)} {certain_ns}\n".encode()
        if guessed_ns:
            yield f"{';'.join([*stack[:-1], '[guessed]', stack[-1]])} {guessed_ns}\n".encode()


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
