"""Runs every rule on an analysis."""

from collections.abc import Callable

from sgxperf.analysis.result import Analysis
from sgxperf.rules.causes import with_causes
from sgxperf.rules.context import Context
from sgxperf.rules.distortion import without_timings
from sgxperf.rules.finding import Finding, Report
from sgxperf.rules.ranking import forecast, rank
from sgxperf.rules.registry import RULES, explanation
from sgxperf.rules.verdict import judge
from sgxperf.rules.weights import DEFAULT_WEIGHTS, Weights


def build_report(
    analysis: Analysis,
    weights: Weights = DEFAULT_WEIGHTS,
    min_count: int = 0,
    accept: Callable[[Finding], Finding] = lambda finding: finding,
) -> Report:
    """Calls made fewer than `min_count` times are not listed, and draw no performance finding."""
    context = Context(analysis, weights, min_count)
    proposals = (found for rule in RULES.values() for found in rule.find(context))
    findings = rank(without_timings(proposals) if analysis.working_set else proposals, context)
    findings = tuple(map(accept, findings))
    findings = tuple(with_causes(finding, analysis) for finding in findings)
    combined = None
    if major := [f.forecast for f in findings if f.forecast and not f.minor]:
        transitions = sum(one.transitions_removed for one in major)
        combined = forecast(transitions, sum(one.saving_ns for one in major), context)
    return Report(
        analysis=analysis,
        verdict=judge(findings, context),
        findings=findings,
        combined=combined,
        calls=tuple(call for call in analysis.calls if call.count >= min_count),
        explanations={rule: explanation(rule) for rule in dict.fromkeys(f.rule for f in findings)},
    )
