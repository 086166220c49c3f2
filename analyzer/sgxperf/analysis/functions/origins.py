"""Finds the user's own functions behind each ocall, and the main paths that lead to them."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from sgxperf.analysis.functions.margins import margin_ns, share_margin
from sgxperf.analysis.functions.result import CallPath, Frame, Line, OcallCause, Route
from sgxperf.analysis.functions.tree import whole_of
from sgxperf.grouping import grouped

MAIN_SHARE = 0.05  # of an ocall's calls: less is not a main line, route or origin
# A route goes on outwards while this much of its calls stays on main routes.
_KEPT_AT_A_FORK = 0.6
_KEPT_OTHERWISE = 0.8


class _Count(NamedTuple):
    calls: int
    variance: int


class _Chain(NamedTuple):
    callers: tuple[Frame, ...]  # of the origin, from the innermost out
    ocall: CallPath


def ocall_causes(
    paths: Sequence[CallPath], *, is_sampled: bool, ecall_ids: Container[int | None] | None = None
) -> dict[int, tuple[OcallCause, ...]]:
    """With `ecall_ids`, only of the ocalls that those ecalls make."""
    by_ocall = grouped(
        (path.function_id, path)
        for path in paths
        if path.function_id and path.frame.kind == "ocall" and path.figures.calls
        if ecall_ids is None or path.ecall_id in ecall_ids
    )
    causes, whole_time = {}, whole_of(paths)
    for function_id, made in by_ocall.items():
        whole = _count(made)
        origins = ((_origin(path, is_sampled), path) for path in made)
        by_origin = grouped(
            (origin.frame, _Chain(_callers(origin), path)) for origin, path in origins if origin
        )
        found = [_cause(frame, chains, whole, whole_time) for frame, chains in by_origin.items()]
        if found:
            causes[function_id] = tuple(sorted(found, key=lambda cause: -cause.calls))
    return causes


def _origin(ocall: CallPath, is_sampled: bool) -> CallPath | None:
    """Hooks are only in what the user has compiled, so any function that they saw will do."""
    candidates = (ocall.origin, None if is_sampled else ocall.parent)
    return next((path for path in candidates if path and path.frame.kind == "enclave"), None)


def _callers(origin: CallPath) -> tuple[Frame, ...]:
    """Up to its ecall, which is listed only if a tail call has hidden the function of its name."""
    frames: list[Frame] = []
    for path in origin.outwards():
        if path.frame.kind != "ecall" or path.frame.name != frames[-1].name:
            frames.append(path.frame)
        if path.frame.kind == "ecall":
            break
    return tuple(frames[1:])


def _count(ocalls: Sequence[CallPath]) -> _Count:
    figures = [path.figures for path in ocalls]
    return _Count(sum(f.calls or 0 for f in figures), sum(f.calls_variance for f in figures))


def _calls(chains: Sequence[_Chain]) -> int:
    return sum(chain.ocall.figures.calls or 0 for chain in chains)


def _cause(
    frame: Frame, chains: list[_Chain], whole: _Count, whole_time: tuple[int, int]
) -> OcallCause:
    made = [chain.ocall for chain in chains]
    count = _count(made)
    by_line: Counter[Line] = Counter()
    for path in made:
        by_line.update(path.by_origin_line)
    lines = [line for line, calls in by_line.most_common() if calls >= MAIN_SHARE * count.calls]
    total_ns = sum(path.figures.total_ns for path in made)
    variance = sum(path.figures.total_variance for path in made)
    return OcallCause(
        frame=frame,
        calls=count.calls,
        total_ns=total_ns,
        path=max(made, key=lambda path: path.figures.calls or 0),
        share=count.calls / whole.calls,
        share_margin=share_margin(*count, *whole),
        total_margin_ns=margin_ns(total_ns, variance, *whole_time),
        is_mostly_guessed=2 * sum(path.guessed_calls for path in made) > count.calls,
        lines=tuple(lines or ([Line(frame.file, frame.line)] if frame.file else [])),
        routes=tuple(
            sorted(_routes(chains, whole), key=lambda r: (-r.calls, [f.name for f in r.callers]))
        ),
    )


def _routes(chains: list[_Chain], whole: _Count) -> Iterator[Route]:
    """Follows the callers outwards, and forks wherever several have a main share."""
    least_calls = MAIN_SHARE * whole.calls
    # Chains with the same innermost callers, how many those are, and the calls at the last fork.
    waiting: list[tuple[list[_Chain], int, int, tuple[int, ...]]]
    waiting = [(chains, 0, _calls(chains), ())]
    while waiting:
        members, depth, calls_at_fork, forks = waiting.pop()
        branches = grouped((chain.callers[depth : depth + 1], chain) for chain in members)
        main = {caller: each for caller, each in branches.items() if _calls(each) >= least_calls}
        kept = _KEPT_AT_A_FORK if len(main) > 1 else _KEPT_OTHERWISE
        if depth and sum(map(_calls, main.values())) < kept * calls_at_fork:
            yield _route(members, depth, forks, whole)
            continue
        if len(main) > 1:
            forks = (*forks, depth)
        for caller, each in main.items():
            calls = _calls(each) if len(main) > 1 or not depth else calls_at_fork
            if caller:
                waiting.append((each, depth + 1, calls, forks))
            else:
                yield _route(each, depth, forks, whole)


def _route(members: list[_Chain], depth: int, forks: tuple[int, ...], whole: _Count) -> Route:
    count = _count([chain.ocall for chain in members])
    return Route(
        callers=members[0].callers[:depth][::-1],
        is_whole=all(len(chain.callers) == depth for chain in members),
        forks=tuple(depth - 1 - fork for fork in forks if fork < depth),
        calls=count.calls,
        share=count.calls / whole.calls,
        share_margin=share_margin(*count, *whole),
    )
