"""Builds the call tree that crosses the enclave boundary, whatever measured it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from sgxperf.analysis.functions.margins import margin_ns
from sgxperf.analysis.functions.result import CallPath, Figures, Frame, HotLine, Line, MethodStats
from sgxperf.grouping import grouped
from sgxperf.trace.reading import Trace

OTHER_THREADS = 0  # their figures count only in the sums
_LINES_KEPT = 10


class CallTree:
    """Add own times to the figures that `figures_of` gives; `finish` adds up the rest."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._paths: dict[tuple[CallPath | None, Frame, int | None], CallPath] = {}
        self._calls: dict[int, Frame] = {}

    def __len__(self) -> int:
        return len(self._paths)

    @property
    def paths(self) -> list[CallPath]:
        return list(self._paths.values())

    def find(self, parent: CallPath | None, frame: Frame) -> CallPath | None:
        return self._paths.get((parent, frame, None))

    def path(
        self, parent: CallPath | None, frame: Frame, function_id: int | None = None
    ) -> CallPath:
        path = self._paths.get((parent, frame, function_id))
        if not path:
            path = CallPath(frame, parent, function_id=function_id)
            self._paths[parent, frame, function_id] = path
            _find_origin(path)
        return path

    def call(self, parent: CallPath | None, function_id: int) -> CallPath:
        if function_id not in self._calls:
            function = self._trace.functions[function_id]
            image = self._trace.images[function.image_id]
            module = image.path or image.label
            label = self._trace.call_labels[function_id]
            self._calls[function_id] = Frame(function.kind, function.label, module, label=label)
        return self.path(parent, self._calls[function_id], function_id)

    def bridge_name(self, function_id: int) -> str:
        """Of the generated function that receives a call. Its time counts as the call's own."""
        function = self._trace.functions[function_id]
        if function.kind == "ecall":
            return self._trace.runtime.ecall_bridge_prefix + function.label
        return f"{self._trace.images[function.image_id].interface}_{function.label}"


def figures_of(path: CallPath, thread_id: int) -> Figures:
    if not (figures := path.by_thread.get(thread_id)):
        figures = path.by_thread[thread_id] = Figures()
    return figures


def _find_origin(path: CallPath) -> None:
    frame, parent = path.frame, path.parent
    if parent and frame.kind != "ecall":
        path.origin = parent.origin
        is_across = frame.kind == "host" and parent.frame.kind != "host"
        path.is_in_closed_library = parent.is_in_closed_library and not is_across
    path.is_in_closed_library |= frame.owner == "closed"
    # Below a function with debug information, one without it comes from a prebuilt library.
    is_prebuilt = path.origin and path.origin.frame.file and not frame.file
    if frame.owner == "user" and not (path.is_in_closed_library or is_prebuilt):
        path.origin = path


def finish(
    paths: Sequence[CallPath], *, counts_functions: bool
) -> tuple[tuple[CallPath, ...], tuple[MethodStats, ...]]:
    """The paths on which anything happened, with their totals, and the functions by own time."""
    # A path that ran only during a pause is kept only if it leads to one that ran later.
    kept: set[CallPath | None] = set()
    for path in reversed(paths):
        for thread_id, figures in path.by_thread.items():
            figures.total_ns += figures.own_ns
            figures.total_variance += figures.own_variance
            _add_own(path.figures, figures)
            _add_total(path.figures, figures)
            if path.parent and (figures.calls or figures.total_ns):
                _add_total(figures_of(path.parent, thread_id), figures)
        path.by_thread.pop(OTHER_THREADS, None)
        if path in kept or path.figures.calls or path.figures.total_ns:
            kept.update((path, path.parent))
    paths = tuple(path for path in paths if path in kept)
    whole = whole_of(paths)
    methods = _by_method(paths, whole)
    every: list[CallPath | MethodStats] = [] if counts_functions else [*paths, *methods]
    for each in every:
        for figures in (each.figures, *each.by_thread.values()):
            figures.calls = figures.calls if each.frame.is_call else None
            figures.own_margin_ns = margin_ns(figures.own_ns, figures.own_variance, *whole)
            figures.total_margin_ns = margin_ns(figures.total_ns, figures.total_variance, *whole)
    return paths, methods


def whole_of(paths: Sequence[CallPath]) -> tuple[int, int]:
    """The time of all the paths, and its variance."""
    roots = [path.figures for path in paths if not path.parent]
    return sum(root.total_ns for root in roots), sum(root.total_variance for root in roots)


def _add_own(whole: Figures, part: Figures) -> None:
    whole.calls = (whole.calls or 0) + (part.calls or 0)
    whole.own_ns += part.own_ns
    whole.samples += part.samples
    whole.calls_variance += part.calls_variance
    whole.own_variance += part.own_variance


def _add_total(whole: Figures, part: Figures) -> None:
    whole.total_ns += part.total_ns
    whole.guessed_ns += part.guessed_ns
    whole.total_variance += part.total_variance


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


def _by_method(paths: Sequence[CallPath], whole: tuple[int, int]) -> tuple[MethodStats, ...]:
    on_paths = grouped(
        (path.frame, (path, is_recursive))
        for path, is_recursive in _with_recursion(paths)
        if path.frame.is_function
    )
    methods = (_method(frame, each, whole) for frame, each in on_paths.items())
    return tuple(sorted(methods, key=lambda m: (-m.figures.own_ns, m.frame.name)))


def _method(
    frame: Frame, paths: Sequence[tuple[CallPath, bool]], whole: tuple[int, int]
) -> MethodStats:
    overall = Figures()
    by_thread: defaultdict[int, Figures] = defaultdict(Figures)
    by_line: Counter[Line] = Counter()
    for path, is_recursive in paths:
        of_threads = ((by_thread[id_], figures) for id_, figures in path.by_thread.items())
        for sums, figures in ((overall, path.figures), *of_threads):
            _add_own(sums, figures)
            if not is_recursive:
                _add_total(sums, figures)
        for spot, time_ns in path.own_ns_by_spot.items():
            if spot.line:
                by_line[spot.line] += time_ns
    lines = (
        HotLine(line, ns, margin_ns(ns, overall.own_variance * ns // overall.own_ns, *whole))
        for line, ns in by_line.most_common(_LINES_KEPT)
    )
    is_inlined = all(path.is_inlined for path, _ in paths)
    return MethodStats(frame, overall, dict(by_thread), tuple(lines), is_inlined)
