"""Turns recorded stacks, which go line by line, into paths of the call tree."""

import re
from dataclasses import replace
from typing import NamedTuple

from sgxperf.analysis.functions import result
from sgxperf.analysis.functions.own_code import OwnCode
from sgxperf.analysis.functions.result import CallPath, Frame, Line
from sgxperf.analysis.functions.source_files import told_apart
from sgxperf.analysis.functions.stack_counts import NO_STACK, decoded
from sgxperf.analysis.functions.tree import CallTree
from sgxperf.grouping import grouped
from sgxperf.trace.methods import Method
from sgxperf.trace.reading import Trace
from sgxperf.trace.stacks import Quality, RecordedStacks

_MOST_REMEMBERED = 200_000
# What the compiler adds to the name of a function's copy or part, and the linker to its version.
_SUFFIXES = re.compile(
    r"(\.(part|constprop|isra|lto_priv|llvm)\.\d+|\.cold(\.\d+)?| \[clone [^]]*\]|@@?[A-Z][\w.]*)+$"
)


def as_written(method: Method) -> Method:
    """The function of the source, of which this may be a copy or a part."""
    return replace(method, name=method.name and _SUFFIXES.sub("", method.name))


class Reached(NamedTuple):
    path: CallPath | None
    line: Line | None = None  # of the innermost frame
    origin_line: Line | None = None
    is_guessed: bool = False
    is_rare: bool = False  # the tree had no room for its callers
    is_pause: bool = False


class _Place(NamedTuple):
    frame: Frame
    line: Line | None
    is_inlined: bool
    is_pause: bool
    is_part: bool  # split from a function, whose first part may call it
    ocall_id: int | None  # if it is the generated function that makes this ocall


class StackPaths:
    def __init__(self, trace: Trace, recorded: RecordedStacks, path_limit: int) -> None:
        self.tree = CallTree(trace)
        self.path_limit = path_limit
        self.was_full = False
        self._trace = trace
        self._parents, self._frame_ids = recorded.parents.data, recorded.frame_ids.data
        self._places = _places(trace, recorded)
        self._remembered: dict[tuple[Reached, int], Reached] = {}

    def call(self, above: Reached, function_id: int, code: int) -> Reached:
        """The ecall or ocall that is made inside `above`, an ocall with the stack of `code`."""
        if self._trace.functions[function_id].kind == "ecall":
            return Reached(self.tree.call(above.path, function_id), is_guessed=above.is_guessed)
        if code != NO_STACK:
            reached = self.stack(above, code)
        else:
            reached = self._gap(above, result.NOT_TAKEN) if above.path else above
        proxy = reached.path
        while proxy and proxy is not above.path and proxy.function_id != function_id:
            proxy = proxy.parent
        # A tail call hides the proxy, and a stripped one has no name.
        path = self.tree.call(reached.path, function_id) if proxy is above.path else proxy
        return Reached(path, None, reached.origin_line, reached.is_guessed)

    def stack(self, call: Reached, code: int) -> Reached:
        """The innermost frame of a stack that was taken inside `call`."""
        stack, quality = decoded(code)
        if quality == Quality.TRANSITION:
            return self._gap(call, result.TRANSITION)
        if quality == Quality.NOT_MEASURED or not stack:
            return self._gap(call, result.NOT_MEASURED)
        if quality == Quality.CUT:
            call = self._gap(call, result.MISSING_CALLERS)
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        unknown = []
        while stack and (call, stack) not in self._remembered:
            unknown.append(stack)
            stack = self._parents[stack]
        reached = self._remembered[call, stack] if stack else call
        for stack in reversed(unknown):
            reached = self._step(call, reached, self._places[self._frame_ids[stack]])
            self._remembered[call, stack] = reached
        return reached._replace(is_guessed=True) if quality == Quality.GUESSED else reached

    def _gap(self, above: Reached, frame: Frame) -> Reached:
        return above._replace(path=self.tree.path(above.path, frame))

    def _step(self, call: Reached, above: Reached, place: _Place) -> Reached:
        parent, frame, is_rare = above.path, place.frame, above.is_rare
        if (
            parent
            and parent.function_id
            and frame.name == self.tree.bridge_name(parent.function_id)
        ):
            return above._replace(line=place.line)
        if place.is_part and parent and parent.frame == frame:
            parent = parent.parent
        if place.ocall_id:
            return above._replace(path=self.tree.call(parent, place.ocall_id), line=place.line)
        path = None if is_rare else self.tree.find(parent, frame)
        if not path:
            if is_rare or len(self.tree) >= self.path_limit:
                parent = self.tree.path(call.path, result.RARE_PATHS)
                is_rare = self.was_full = True
            path = self.tree.path(parent, frame)
            path.is_inlined = place.is_inlined
        path.is_inlined &= place.is_inlined
        origin_line = place.line if path.origin is path else above.origin_line
        return Reached(path, place.line, origin_line, above.is_guessed, is_rare, place.is_pause)


def _places(trace: Trace, recorded: RecordedStacks) -> dict[int, _Place]:
    own_code = OwnCode(trace)
    ocalls = {(f.image_id, f.name): f.id for f in trace.functions.values() if f.kind == "ocall"}
    # A function's inlined copies, and its parts at other addresses, are all one function.
    frames: dict[tuple[int | None, str, str, str | None], Frame] = {}
    files = grouped((row.method_id, row.file) for row in recorded.frames.values() if row.file)
    of_frames = [row.file for row in recorded.frames.values()]
    named = told_apart([*of_frames, *(method.file for method in recorded.methods.values())])
    places = {}
    for row in recorded.frames.values():
        method = recorded.methods[row.method_id]
        # A function's first instruction may come from a header, and inlined functions of several
        # files may share a name and so a row. The frames tell the true file.
        own_files = [row.file] if row.is_inlined and row.file else files[method.id]
        if own_files and method.file not in own_files:
            method = replace(method, file=own_files[0], line=None)
        is_part = ".part." in method.label
        method = as_written(method)
        key = method.image_id, method.module, method.label, method.file
        if key not in frames:
            frames[key] = own_code.frame_of(replace(method, file=named[method.file]))
        line = Line(file, row.line) if (file := named[row.file]) else None
        ocall_id = ocalls.get((method.image_id or 0, method.label))
        places[row.id] = _Place(
            frames[key], line, row.is_inlined, bool(row.is_pause), is_part, ocall_id
        )
    return places
