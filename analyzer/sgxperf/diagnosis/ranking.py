"""Turns proposals into ranked findings, so that no transition is counted twice."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from sgxperf.diagnosis.forecasts import (
    LARGEST_SHARE,
    Gain,
    forecast,
    gain,
    transitions_ns,
    unrecorded_ns,
)
from sgxperf.rulekit import Context, Finding, Proposal

_Item = TypeVar("_Item")

_FEW = 5


def rank(proposals: Iterable[Proposal], context: Context) -> tuple[Finding, ...]:
    removed: Counter[int] = Counter()
    changed: dict[int, list[Proposal]] = {}
    findings = []
    for proposal in sorted(proposals, key=lambda proposal: proposal.precedence):
        finding = proposal.finding
        free = _left_by_others(proposal, changed, context)
        if rival := _covering(proposal, free, changed):
            nothing = forecast(Gain(), context)
            finding = replace(finding, forecast=nothing, minor=True, covered_by=rival.finding.title)
        elif proposal.removes or proposal.other_saving_ns or proposal.saves_ns:
            removes = {
                id_: min(count, free[id_], context.calls[id_].transitions - removed[id_])
                for id_, count in proposal.removes.items()
            }
            removed.update(removes)
            gained = gain(removes, proposal.saves_ns, proposal.other_saving_ns, context)
            finding = replace(finding, forecast=forecast(gained, context))
        if not rival and (finding.forecast or not finding.minor):
            for function_id in proposal.changes:
                changed.setdefault(function_id, []).append(proposal)
        if proposal.stake_ns or proposal.other_stake_ns:
            finding = replace(finding, stake_ns=_stake_ns(proposal, finding, context))
        findings.append(finding)
    scale = _scale(findings, context)
    findings = [_judged(finding, scale, context) for finding in findings]
    findings = few_of_each_first(findings, lambda finding: finding.rule)
    return tuple(sorted(findings, key=lambda finding: (-finding.saving_ns, finding.minor)))


def _stake_ns(proposal: Proposal, finding: Finding, context: Context) -> int:
    stake_ns = proposal.other_stake_ns + context.waited_for_ns(proposal.stake_ns)
    stake_ns += transitions_ns(proposal.removes, context)
    return round(min(max(stake_ns, finding.saving_ns), context.busy_ns))


def _left_by_others(
    proposal: Proposal, changed: Mapping[int, list[Proposal]], context: Context
) -> dict[int, int]:
    """By function, the calls that no fix with precedence changes.

    Proposals of one precedence never collide: those about successive calls each remove a call's
    transition because of the call before it, and a call has only one of those.
    """
    free = {}
    for id_ in proposal.changes:
        earlier = (p for p in changed.get(id_, ()) if p.precedence < proposal.precedence)
        free[id_] = max(context.calls[id_].transitions - sum(p.changes[id_] for p in earlier), 0)
    return free


def _covering(
    proposal: Proposal, free: Mapping[int, int], changed: Mapping[int, list[Proposal]]
) -> Proposal | None:
    for function_id, count in proposal.changes.items():
        if 2 * free[function_id] <= count and function_id in changed:
            return changed[function_id][0]
    return None


def _scale(findings: list[Finding], context: Context) -> float:
    """Threads that gain side by side can together seem to gain more than the run has."""
    total_ns = sum(finding.saving_ns for finding in findings)
    return min(1.0, LARGEST_SHARE * unrecorded_ns(context) / max(total_ns, 1))


def _judged(finding: Finding, scale: float, context: Context) -> Finding:
    weights = context.weights
    if not finding.forecast:
        least_ns = weights["findings.minor_stake"] * context.judged_ns
        is_small = finding.stake_ns is not None and finding.stake_ns < least_ns
        return replace(finding, minor=finding.minor or (is_small and not finding.urgent))
    gained = Gain.sum_of([finding.forecast])._replace(saving_ns=finding.saving_ns * scale)
    most_ns = max(gained.saving_ns, gained.spread_ns)
    is_small = most_ns / context.judged_ns < weights["findings.minor_share"]
    return replace(finding, forecast=forecast(gained, context), minor=finding.minor or is_small)


def few_of_each_first(items: Iterable[_Item], kind_of: Callable[[_Item], Hashable]) -> list[_Item]:
    """The first few of each kind, then the others, both in their order.

    Lists are cut short for display, so thousands of one kind must not hide one of another.
    """
    seen: Counter[Hashable] = Counter()
    first: list[_Item] = []
    others: list[_Item] = []
    for item in items:
        seen[kind := kind_of(item)] += 1
        (first if seen[kind] <= _FEW else others).append(item)
    return first + others
