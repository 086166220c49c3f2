"""Names the user's functions behind a finding's ocalls."""

from collections.abc import Sequence
from dataclasses import replace

from sgxperf import units
from sgxperf.analysis.functions.origins import MAIN_SHARE, ocall_causes
from sgxperf.analysis.functions.result import (
    Frame,
    Line,
    OcallCause,
    Route,
)
from sgxperf.analysis.topics import Analysis
from sgxperf.rulekit import Finding

_OCALLS_EXPLAINED = 3
_CAUSES_NAMED = 3
_ROUTES_NAMED = 4  # of an ocall
_LINES_NAMED = 3
_CHAIN_LENGTH = 4


def with_causes(finding: Finding, analysis: Analysis) -> Finding:
    causes = analysis.profile.causes if analysis.profile else {}
    ocalls = [causes[id_] for id_ in finding.function_ids if id_ in causes][:_OCALLS_EXPLAINED]
    if finding.rule.explains_lock_waits:
        # Who wakes the sleepers is only the other end of the same lock.
        ocalls = _sleeps_in(finding.function_ids, analysis) or ocalls[:1]
    if not ocalls:
        return finding
    origins: list[OcallCause] = []
    sentences = []
    for each in ocalls:
        # Ocalls that one function makes together come by the same paths.
        is_known = {cause.frame for cause in _main(each)} <= {cause.frame for cause in origins}
        sentences.append(_makers(each) if is_known else _with_paths(each))
        origins += _main(each)
    return replace(finding, evidence=(*finding.evidence, *sentences), origins=tuple(origins))


def _sleeps_in(ecall_ids: Sequence[int], analysis: Analysis) -> list[tuple[OcallCause, ...]]:
    """The causes of the ocall in which these ecalls sleep longest. Others may idle in it too."""
    if not (profile := analysis.profile):
        return []
    causes = ocall_causes(profile.paths, is_sampled=profile.is_sampled, ecall_ids=ecall_ids)
    sleep_ids = {call.id for call in analysis.calls.functions if call.role == "sleep"}
    sleeps = (each for id_, each in causes.items() if id_ in sleep_ids)
    return sorted(sleeps, key=lambda each: -sum(cause.total_ns for cause in each))[:1]


def lock_taker(finding: Finding) -> str | None:
    if not (finding.rule.explains_lock_waits and finding.origins):
        return None
    return f"The lock is taken by {_maker(finding.origins[0])}."


def origin_of(function_id: int, analysis: Analysis) -> str | None:
    """Who makes an ocall, without the paths."""
    causes = analysis.profile.causes.get(function_id) if analysis.profile else None
    return _makers(causes) if causes else None


def _makers(causes: Sequence[OcallCause]) -> str:
    makers = [_maker(cause) + _for_share(cause) for cause in _main(causes)]
    return f"{causes[0].path.frame.name} is made by {', and by '.join(makers)}."


def _main(causes: Sequence[OcallCause]) -> list[OcallCause]:
    return [causes[0], *(each for each in causes[1:_CAUSES_NAMED] if each.share >= MAIN_SHARE)]


def _with_paths(causes: Sequence[OcallCause]) -> str:
    parts, explained = [], 0.0
    every = (route for cause in _main(causes) for route in cause.routes)
    named = sorted(every, key=lambda route: -route.calls)[:_ROUTES_NAMED]
    for cause in _main(causes):
        routes = [route for route in cause.routes if any(route is each for each in named)]
        if len(routes) == 1 and routes[0].calls == cause.calls:
            chain = f", reached through {_chain(routes[0])}" if routes[0].callers else ""
            parts.append(f"{_maker(cause)}{_for_share(cause)}{chain}")
        elif routes:
            ways = [_way(route, is_first=route is routes[0]) for route in routes]
            parts.append(f"{_maker(cause)}: {', '.join(ways)}")
        else:
            parts.append(f"{_maker(cause)}{_for_share(cause)}")
        explained += sum(route.share for route in routes) if routes else cause.share
    rest = f"; {units.percent(1 - explained)} come by other paths" if explained < 0.99 else ""
    return f"{causes[0].path.frame.name} is made by {'; and by '.join(parts)}{rest}."


def _maker(cause: OcallCause) -> str:
    guessed = ", going by a guessed stack" if cause.is_mostly_guessed else ""
    return located(cause.frame, cause.lines) + guessed


def _for_share(cause: OcallCause) -> str:
    if cause.share > 0.99:
        return ""
    return f" for {units.percent_within(cause.share, cause.share_margin)} of the calls"


def _way(route: Route, is_first: bool) -> str:
    share = units.percent_within(route.share, route.share_margin)
    how = f"through {_chain(route)}" if route.callers else "directly"
    return f"{share} of the calls {how}" if is_first else f"{share} {how}"


def _chain(route: Route) -> str:
    """A long one keeps its innermost callers, and those that tell it from the others."""
    count = len(route.callers)
    shown = {*(route.forks or (count - 3, count - 2)), count - 1}
    shown.update(range(count) if count <= _CHAIN_LENGTH else ())
    names = [] if route.is_whole else ["…"]
    for position, frame in enumerate(route.callers):
        if position in shown:
            names.append(frame.brief_name)
        elif names[-1:] != ["…"]:
            names.append("…")
    return " > ".join(names)


def located(frame: Frame, lines: Sequence[Line]) -> str:
    places = units.listed([line.short for line in lines], _LINES_NAMED)
    return f"{frame.brief_name} ({places})" if places else frame.brief_name
