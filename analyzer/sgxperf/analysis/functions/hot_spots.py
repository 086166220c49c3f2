"""Finds the function that has the most samples on each side, and who uses library code most."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from sgxperf.analysis.functions.margins import share_margin
from sgxperf.analysis.functions.result import (
    NOT_MEASURED,
    CallPath,
    Frame,
    HotSpot,
    Line,
    Operation,
    Portion,
    Side,
    spins,
)
from sgxperf.grouping import grouped
from sgxperf.runtimes.runtime import Runtime

_HELPERS_FACTOR = 2  # helpers take at most this many times the own time of their caller
_MOST = 2 / 3
_Calls = dict[CallPath | None, CallPath | None]  # the innermost ecall or ocall of each path


def hot_spots(
    paths: Sequence[CallPath], worker_ids: Container[int | None], runtime: Runtime
) -> tuple[dict[Side, HotSpot], dict[int, HotSpot]]:
    """By side, and by ocall. A switchless worker spins, so only what it serves counts."""
    calls: _Calls = {None: None}
    sides: dict[Side, list[CallPath]] = {"enclave": [], "host": []}
    ocalls: dict[int, list[CallPath]] = defaultdict(list)
    in_host_worker: set[CallPath | None] = set()
    for path in paths:
        if path.parent in in_host_worker or path.frame.name.startswith(runtime.host_worker_loop):
            in_host_worker.add(path)
        call = calls[path] = path if path.frame.is_call else calls[path.parent]
        if not path.figures.samples or (
            call and call.function_id in worker_ids and not path.origin
        ):
            continue
        is_in_ecall = call is not None and call.frame.kind == "ecall"
        if path.frame.kind == "enclave" or (
            is_in_ecall and (path is call or path.frame == NOT_MEASURED)
        ):
            sides["enclave"].append(path)
        elif not call and path not in in_host_worker:
            sides["host"].append(path)
        elif call and call.function_id and not is_in_ecall and path.frame.kind == "host":
            ocalls[call.function_id].append(path)
    return (
        {side: spot for side, own in sides.items() if (spot := _hot_spot(own, calls, runtime))},
        {id_: spot for id_, own in ocalls.items() if (spot := _hot_spot(own, calls, runtime))},
    )


def _hot_spot(paths: Sequence[CallPath], calls: _Calls, runtime: Runtime) -> HotSpot | None:
    functions = [path for path in paths if path.frame.is_function]
    if not functions:
        return None
    hottest, on_paths = hottest_with_helpers(functions)
    own = [path for path in on_paths if path.frame == hottest]
    lines = ((spot.line, ns) for path in own for spot, ns in path.own_ns_by_spot.items())
    in_libraries = [
        (user, path)
        for path in functions
        if path.origin is not path and path.frame.is_named
        if (user := path.origin or calls[path])
    ]
    library_user = entry = None
    waits_for_worker = False
    if in_libraries:
        frame, used = _heaviest((user.frame, path) for user, path in in_libraries)
        is_hottest_own = any(path.origin is path for path in on_paths)
        if _own_ns(used) > _own_ns(on_paths) or (hottest.is_named and not is_hottest_own):
            origin_lines = (each for path in used for each in path.by_origin_line.items())
            library_user = _portion(frame, used, origin_lines, paths)
            entry, _ = _heaviest((_entry(path, path.origin or calls[path]), path) for path in used)
            waiting = (path for path in used if path.frame.name == runtime.wait_for_worker)
            waits_for_worker = 2 * _own_ns(waiting) > _own_ns(used)
    taken, runner_up = set(on_paths), None
    if others := [path for path in functions if path not in taken]:
        runner_up = _portion(*hottest_with_helpers(others), (), paths)
    return HotSpot(
        samples=sum(path.figures.samples for path in paths),
        time_ns=_own_ns(paths),
        hottest=_portion(hottest, on_paths, lines, paths),
        runner_up=runner_up,
        operation=_operation(max(own or on_paths, key=lambda path: path.figures.own_ns), paths),
        library_user=library_user,
        library_entry=entry,
        waits_for_worker=waits_for_worker,
    )


def _operation(hottest: CallPath, paths: Sequence[CallPath]) -> Operation | None:
    """A hot leaf says little, and a flat profile has none. What it is run for can be avoided."""
    outer = itertools.takewhile(lambda path: not path.frame.is_call, hottest.outwards())
    callers = [p.frame for p in outer if p.frame.owner == "user" and p.frame != hottest.frame]
    bits = {frame: 1 << n for n, frame in enumerate(dict.fromkeys(reversed(callers)))}
    masks: dict[CallPath | None, int] = {None: 0}  # which of those a path lies under
    ns_by_mask: Counter[int] = Counter()
    for path in paths:
        new = list(itertools.takewhile(lambda each: each not in masks, path.outwards()))
        for each in reversed(new):
            masks[each] = masks[each.parent] | bits.get(each.frame, 0)
        ns_by_mask[masks[path]] += path.figures.own_ns
    whole_ns = max(ns_by_mask.total(), 1)
    shares = {
        frame: sum(ns for mask, ns in ns_by_mask.items() if mask & bit) / whole_ns
        for frame, bit in bits.items()
    }
    trunk = [frame for frame in bits if shares[frame] >= _MOST]
    if not trunk or trunk[-1] == callers[-1]:  # the ecall's own function, or main
        return None
    return Operation(trunk[-1], shares[trunk[-1]], tuple(trunk[:-1]))


def hottest_with_helpers(functions: Sequence[CallPath]) -> tuple[Frame, list[CallPath]]:
    """The function with the most own time, on its paths and those of the helpers inlined into it.

    A compiler mixes a helper's instructions with its caller's, so they are one piece of work. But a
    caller that does little itself only holds inlined functions, which then count apart.
    """
    own_ns: Counter[Frame] = Counter()
    inlined_ns: Counter[Frame] = Counter()
    for path in functions:
        own_ns[path.frame] += path.figures.own_ns
        for caller in _inlined_into(path):
            inlined_ns[caller.frame] += path.figures.own_ns

    def owner(path: CallPath) -> Frame:
        callers = [caller.frame for caller in _inlined_into(path)]
        working = (f for f in reversed(callers) if _HELPERS_FACTOR * own_ns[f] >= inlined_ns[f])
        return next(working, path.frame)

    return _heaviest((owner(path), path) for path in functions)


def _inlined_into(path: CallPath) -> Iterator[CallPath]:
    while path.is_inlined and path.parent and path.parent.frame.is_function:
        yield (path := path.parent)


def _entry(path: CallPath, user: CallPath | None) -> Frame:
    """The function or ocall that `user` called, on the way to `path`."""
    entry = path.frame
    for each in path.outwards():
        if each is user:
            break
        entry = entry if each.frame.kind == "gap" else each.frame
    return entry


def _own_ns(paths: Iterable[CallPath]) -> int:
    return sum(path.figures.own_ns for path in paths)


def _heaviest(pairs: Iterable[tuple[Frame, CallPath]]) -> tuple[Frame, list[CallPath]]:
    return max(grouped(pairs).items(), key=lambda group: _own_ns(group[1]))


def _portion(
    frame: Frame,
    part: Sequence[CallPath],
    lines: Iterable[tuple[Line | None, int]],
    whole: Sequence[CallPath],
) -> Portion:
    by_line: Counter[Line] = Counter()
    for line, time_ns in lines:
        if line:
            by_line[line] += time_ns
    part_ns, whole_ns = _own_ns(part), _own_ns(whole)
    variances = [sum(path.figures.own_variance for path in each) for each in (part, whole)]
    guessed_ns = sum(ns for p in part for spot, ns in p.own_ns_by_spot.items() if spot.is_guessed)
    return Portion(
        frame=frame,
        line=max(by_line, key=by_line.__getitem__, default=None),
        share=part_ns / max(whole_ns, 1),
        share_margin=share_margin(part_ns, variances[0], whole_ns, variances[1]),
        is_mostly_guessed=2 * guessed_ns > part_ns,
        spins=spins(part),
    )
