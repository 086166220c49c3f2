"""Turns proposals into ranked findings, so that no transition is counted twice."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from sgxperf.diagnosis.forecasts import LARGEST_SHARE, forecast, transitions_ns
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
            nothing = forecast(0, 0, context)
            finding = replace(finding, forecast=nothing, minor=True, covered_by=rival.finding.title)
        elif proposal.removes or proposal.other_saving_ns or proposal.saves_ns:
            removes = {
                id_: min(count, free[id_], context.calls[id_].transitions - removed[id_])
                for id_, count in proposal.removes.items()
            }
            removed.update(removes)
            for function_id in proposal.changes:
                changed.setdefault(function_id, []).append(proposal)
            saving_ns = proposal.other_saving_ns + transitions_ns(removes, context)
            saving_ns += context.waited_for_ns(proposal.saves_ns)
            finding = replace(finding, forecast=forecast(sum(removes.values()), saving_ns, context))
        if proposal.stake_ns:
            stake_ns = context.waited_for_ns(proposal.stake_ns)
            stake_ns += transitions_ns(proposal.removes, context)
            finding = replace(finding, stake_ns=round(stake_ns))
        findings.append(finding)
    scale = _scale(findings, context)
    findings = [_judged(finding, scale, context) for finding in findings]
    findings = few_of_each_first(findings, lambda finding: finding.rule)
    return tuple(sorted(findings, key=lambda finding: (-finding.saving_ns, finding.minor)))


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
    return min(1.0, LARGEST_SHARE * context.run.run_ns / max(total_ns, 1))


def _judged(finding: Finding, scale: float, context: Context) -> Finding:
    if not finding.forecast:
        return finding
    scaled = forecast(finding.forecast.transitions_removed, finding.saving_ns * scale, context)
    is_small = scaled.saving_ns / context.judged_ns < context.weights["findings.minor_share"]
    evidence = (*finding.evidence, *_thread_time_caveat(finding, context))
    return replace(finding, forecast=scaled, minor=finding.minor or is_small, evidence=evidence)


def _thread_time_caveat(finding: Finding, context: Context) -> Iterator[str]:
    """The trace does not show which thread the run waits for."""
    calls = [context.calls[id_] for id_ in finding.function_ids]
    if not (calls and finding.saving_ns) or finding.rule.explains_lock_waits:
        return  # a lock holds up other threads too
    first_ns, last_ns = min(c.span_ns[0] for c in calls), max(c.span_ns[1] for c in calls)
    # Switchless workers have no breakdown, and nobody waits for them to end.
    busy = sum(
        bool(thread.breakdown and (thread.ecalls or thread.ocalls))
        for thread in context.analysis.threads.summaries
        if thread.start_ns < last_ns and thread.end_ns > first_ns
    )
    if (callers := max(call.thread_count for call in calls)) < busy:
        yield (
            f"The saving is thread time, on {callers:,} of {busy:,} threads: "
            "the run shortens only if it waits for these calls."
        )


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
