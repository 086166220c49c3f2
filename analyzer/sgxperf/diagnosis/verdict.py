"""The first things to say about a run, in the order in which an expert asks.

Did it work? What does the user wait for, and where does that time go? What causes it, what can be
changed, and what will that save?
"""

from collections.abc import Sequence

from sgxperf.diagnosis.empty_trace import judge_empty_trace
from sgxperf.diagnosis.main_cause import main_cause, unknown_origin
from sgxperf.diagnosis.outcome import fails_widely, unreturned, urgent_sentences
from sgxperf.diagnosis.remarks import remarks
from sgxperf.diagnosis.result import Verdict
from sgxperf.diagnosis.time_spent import RECORD_STACKS
from sgxperf.diagnosis.trigger import trigger_sentences
from sgxperf.diagnosis.working_set import judge_working_set
from sgxperf.rulekit import Context, Finding


def judge(findings: Sequence[Finding], context: Context) -> Verdict:
    verdict = _judge_figures(findings, context)
    sentences = (*trigger_sentences(context.run), verdict.headline, *verdict.details)
    return Verdict(sentences[0], sentences[1:])


def _judge_figures(findings: Sequence[Finding], context: Context) -> Verdict:
    analysis = context.analysis
    urgent = list(urgent_sentences(findings, context))
    if analysis.memory.working_set:
        return judge_working_set(analysis.memory.working_set, urgent)
    if not analysis.calls.functions:
        return judge_empty_trace(analysis)
    major = [finding for finding in findings if finding.slows_the_run]
    start_up = next((f for f in major if f.rule.prices_start_up), None)
    first = _leading([f for f in major if f is not start_up], context)
    if urgent and not first and fails_widely(analysis):
        return Verdict(urgent[0], tuple(urgent[1:]))
    cause = main_cause(first, start_up, context, opens_verdict=not urgent)
    urgent = urgent or list(unreturned(context))
    sentences = [*urgent, *cause, *remarks(findings, context, is_urgent=bool(urgent))]
    if not any(RECORD_STACKS in sentence for sentence in sentences):
        sentences += unknown_origin(first, analysis)
    return Verdict(sentences[0], tuple(dict.fromkeys(sentences[1:])))


def _leading(major: Sequence[Finding], context: Context) -> Finding | None:
    least_ns = context.weights["findings.minor_share"] * context.judged_ns
    candidates = [f for f in major if f.worth_ns >= least_ns or not (f.forecast or f.stake_ns)]
    # A lock that is nearly always held briefly is held for long whenever its owner is preempted.
    explained = {
        id_
        for f in candidates
        if f.rule.explains_lock_waits and f.forecast
        for id_ in f.function_ids
    }
    return max(
        (
            f
            for f in candidates
            if (f.worth_ns or f.headline)
            and (
                f.forecast or not f.rule.explains_lock_waits or explained.isdisjoint(f.function_ids)
            )
        ),
        key=lambda finding: finding.worth_ns,
        default=None,
    )
