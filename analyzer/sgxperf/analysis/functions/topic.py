"""Merges the threads' call trees into one that crosses the enclave boundary."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sgxperf.analysis.functions.result import (
    CallPath,
    Figures,
    Frame,
    FunctionProfile,
    MethodStats,
    OcallCause,
)
from sgxperf.analysis.streaming import Accumulator
from sgxperf.analysis.streaming.roles import role_of
from sgxperf.grouping import grouped
from sgxperf.trace.methods import PathRow, RecordedMethods, open_methods
from sgxperf.trace.selection import SelectedTrace


class FunctionTopic(Accumulator[FunctionProfile | None]):
    def result(self) -> FunctionProfile | None:
        return profile_methods(self.scope.selection)


def profile_methods(selected: SelectedTrace) -> FunctionProfile | None:
    """None if functions were not recorded."""
    with open_methods(selected.trace) as recorded:
        if not recorded:
            return None
        merger = _Merger(selected, recorded)
        trees = {i: t for i, t in recorded.trees.items() if t.thread_id in selected.thread_ids}
        for row in recorded.rows:
            if row.tree_id in trees:
                merger.add(row, trees[row.tree_id].thread_id)
    paths = merger.finish()
    methods, selection = _by_method(paths), selected.selection
    costs = [tree.hook_cost_ns for tree in trees.values() if tree.hook_cost_ns is not None]
    return FunctionProfile(
        methods=methods,
        paths=paths,
        causes=_causes(paths, merger.ocall_ids),
        calls=sum(method.figures.calls for method in methods),
        total_ns=sum(path.figures.own_ns for path in paths),
        clocks=tuple(sorted({tree.clock for tree in trees.values() if tree.clock})),
        hook_cost_ns=statistics.median_low(costs) if costs else None,
        hooks_ns=merger.hooks_ns,
        lost_calls=sum(tree.lost_calls or 0 for tree in trees.values()),
        lost_events=sum(tree.lost_events or 0 for tree in trees.values()),
        path_limit=max((tree.path_limit or 0 for tree in trees.values()), default=0),
        has_functions=bool(recorded.methods),
        has_unnamed=any(method.name is None for method in recorded.methods.values()),
        ignores_time_selection=bool(
            selection.phases or selection.from_ns is not None or selection.to_ns is not None
        ),
        counter_stalled_share=_stalled_share(selected.trace.meta),
    )


class _Placed(NamedTuple):
    """What a row became. Generated code has no path of its own, and shares its caller's."""

    path: CallPath | None
    is_selected: bool
    bridge_name: str | None = None  # of the generated function that comes next


class _Merger:
    def __init__(self, selected: SelectedTrace, recorded: RecordedMethods) -> None:
        self._selected, self._trace = selected, selected.trace
        self._frames = {
            method.id: Frame(
                "enclave" if method.image_id else "host",
                method.label,
                method.module,
                method.file,
                method.line,
                is_named=method.name is not None,
            )
            for method in recorded.methods.values()
        }
        runtime = self._trace.runtime
        prefix = runtime.ecall_bridge_prefix
        self._runtime_bridge_ids = {
            id_
            for id_, frame in self._frames.items()
            if frame.name.startswith(prefix)
            and runtime.own_role("ecall", frame.name.removeprefix(prefix)) == "runtime"
        }
        images = {self._trace.enclaves[id_].image_id for id_ in selected.enclave_ids}
        self._call_ids = {
            f.id
            for f in self._trace.functions.values()
            if f.id in selected.function_ids and f.image_id in images
        }
        self._top = _Placed(None, not (selected.selection.calls or selected.selection.enclaves))
        self._paths: dict[tuple[CallPath | None, Frame, int | None], CallPath] = {}
        self._placed: dict[int | None, _Placed] = {}
        self._tree_id = 0
        self.ocall_ids: dict[CallPath, int] = {}
        self.hooks_ns = 0
        self._crossings: set[CallPath] = set()

    def add(self, row: PathRow, thread_id: int) -> None:
        if row.tree_id != self._tree_id:
            self._tree_id, self._placed = row.tree_id, {None: self._top}
        parent = self._placed[row.parent_id]
        calls, own_ns = row.calls, row.own_ns
        if row.method_id in self._runtime_bridge_ids:
            placed, calls, own_ns = parent, 0, 0
        elif row.method_id and self._frames[row.method_id].name == parent.bridge_name:
            placed, calls = parent._replace(bridge_name=None), 0
        elif row.method_id:
            path = self._path(parent.path, self._frames[row.method_id], None)
            placed = _Placed(path, parent.is_selected)
        else:
            placed = self._place_call(row, parent)
            if placed.path is parent.path:
                calls = own_ns = 0
        self._placed[row.id] = placed
        if placed.path and placed.is_selected:
            self.hooks_ns += row.hooks_ns
            figures = placed.path.by_thread.setdefault(thread_id, Figures())
            figures.calls += calls
            figures.own_ns += own_ns

    def _place_call(self, row: PathRow, parent: _Placed) -> _Placed:
        function = self._trace.functions[row.function_id or 0]
        image = self._trace.images[function.image_id]
        if role_of(function.kind, function.label, self._trace.runtime) == "runtime":
            return parent  # a switchless worker only waits; what it serves stays
        frame = Frame(function.kind, function.label, image.path or image.label)
        path = self._path(parent.path, frame, function.id)
        self._crossings.add(path)
        if function.kind == "ocall":
            self.ocall_ids[path] = function.id
        ecall_prefix = self._trace.runtime.ecall_bridge_prefix
        prefix = ecall_prefix if function.kind == "ecall" else f"{image.interface}_"
        is_selected = parent.is_selected or function.id in self._call_ids
        return _Placed(path, is_selected, prefix + function.label)

    def _path(self, parent: CallPath | None, frame: Frame, function_id: int | None) -> CallPath:
        path = self._paths.get((parent, frame, function_id))
        if not path:
            path = self._paths[parent, frame, function_id] = CallPath(frame, parent)
        return path

    def finish(self) -> tuple[CallPath, ...]:
        paths = self._without_proxies(list(self._paths.values()))
        for path in reversed(paths):
            for thread_id, figures in path.by_thread.items():
                figures.total_ns += figures.own_ns
                _add(path.figures, figures)
                if path.parent and (figures.calls or figures.total_ns):
                    above = path.parent.by_thread.setdefault(thread_id, Figures())
                    above.total_ns += figures.total_ns
        # A path that ran only during a pause is kept only if it leads to one that ran later.
        kept: set[CallPath | None] = set()
        for path in reversed(paths):
            if path in kept or path.figures.calls or path.figures.total_ns:
                kept.update((path, path.parent))
        return tuple(path for path in paths if path in kept)

    def _without_proxies(self, paths: list[CallPath]) -> list[CallPath]:
        """The generated function that makes a call has the call's name. Its time is the call's."""
        proxies = {
            path.parent: path
            for path in self._crossings
            if path.parent and path.parent.frame.is_function
            if path.parent.frame.name == path.frame.name
        }
        for proxy, call in proxies.items():
            for thread_id, figures in proxy.by_thread.items():
                call.by_thread.setdefault(thread_id, Figures()).own_ns += figures.own_ns
        for path in paths:
            if path.parent in proxies:
                path.parent = path.parent.parent
        return [path for path in paths if path not in proxies]


def _add(whole: Figures, part: Figures, *, with_total: bool = True) -> None:
    whole.calls += part.calls
    whole.own_ns += part.own_ns
    whole.total_ns += part.total_ns * with_total


def _with_recursion(paths: Sequence[CallPath]) -> Iterator[tuple[CallPath, bool]]:
    """Each path, and whether its function is already open further up."""
    children = grouped((path.parent, path) for path in paths)
    open_counts: defaultdict[Frame, int] = defaultdict(int)
    waiting = [(path, 1) for path in children[None]]
    while waiting:
        path, step = waiting.pop()
        open_counts[path.frame] += step
        if step == 1:
            yield path, open_counts[path.frame] > 1
            waiting.append((path, -1))
            waiting += [(child, 1) for child in children.get(path, ())]


def _by_method(paths: Sequence[CallPath]) -> tuple[MethodStats, ...]:
    methods: dict[Frame, MethodStats] = {}
    for path, is_recursive in _with_recursion(paths):
        if not path.frame.is_function:
            continue
        if not (method := methods.get(path.frame)):
            method = methods[path.frame] = MethodStats(path.frame, Figures(), {})
        _add(method.figures, path.figures, with_total=not is_recursive)
        for thread_id, figures in path.by_thread.items():
            of_thread = method.by_thread.setdefault(thread_id, Figures())
            _add(of_thread, figures, with_total=not is_recursive)
    return tuple(sorted(methods.values(), key=lambda m: (-m.figures.own_ns, m.frame.name)))


def _causes(
    paths: Sequence[CallPath], ocall_ids: dict[CallPath, int]
) -> dict[int, tuple[OcallCause, ...]]:
    groups = defaultdict(list)
    for path in paths:
        if path in ocall_ids and path.parent and path.parent.frame.kind == "enclave":
            groups[ocall_ids[path], path.parent.frame].append(path)
    causes = defaultdict(list)
    for (function_id, frame), made in groups.items():
        if calls := sum(path.figures.calls for path in made):
            commonest = max(made, key=lambda path: path.figures.calls)
            total_ns = sum(path.figures.total_ns for path in made)
            causes[function_id].append(OcallCause(frame, calls, total_ns, commonest))
    return {id_: tuple(sorted(each, key=lambda c: -c.calls)) for id_, each in causes.items()}


def _stalled_share(meta: Mapping[str, object]) -> float:
    stalled_ns, counted_ns = meta.get("counter_stalled_ns"), meta.get("counter_ns")
    if isinstance(stalled_ns, int) and isinstance(counted_ns, int) and counted_ns > 0:
        return min(stalled_ns / counted_ns, 1)
    return 0
