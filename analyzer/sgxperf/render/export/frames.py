"""The names and stacks that the exports of profiles and graphs share."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from sgxperf.analysis.calls.stacks import DEEPER_CALLS, RARE_CALLS
from sgxperf.analysis.functions.result import RARE_PATHS, CallPath, Frame, FunctionProfile
from sgxperf.errors import printable
from sgxperf.grouping import grouped
from sgxperf.trace.reading import Trace

_Entry = TypeVar("_Entry")


def call_names(trace: Trace) -> dict[int, str]:
    names = {id_: printable(label) for id_, label in trace.call_labels.items()}
    return {DEEPER_CALLS: "[deeper calls]", RARE_CALLS: RARE_PATHS.name, **names}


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
