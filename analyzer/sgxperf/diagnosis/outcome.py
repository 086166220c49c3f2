"""Did it work? The sentences with which the verdict opens if not."""

from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.result import Verdict
from sgxperf.diagnosis.trigger import trigger_sentences
from sgxperf.rulekit import Context, Finding

_NAMED = 2
_WIDESPREAD_SHARE = 0.1


def has_died(findings: Sequence[Finding], analysis: Analysis) -> bool:
    """Whether it crashed or hung, or no ecall of it worked."""
    urgent = [finding for finding in findings if finding.urgent and not finding.minor]
    ecalls = [call for call in analysis.calls.functions if call.kind == "ecall"]
    all_failed = ecalls and all(call.failed == call.count for call in ecalls)
    is_whole = not (analysis.run.selection or analysis.memory.working_set)
    return any(finding.fatal for finding in urgent) or bool(urgent and all_failed and is_whole)


def fails_widely(analysis: Analysis) -> bool:
    """Whether so much failed that the time went elsewhere than it will once that is fixed."""
    calls = analysis.calls.functions
    failed = sum(call.failed for call in calls)
    failed += sum(starts.count for starts in analysis.outcome.failed_starts)
    return failed >= _WIDESPREAD_SHARE * sum(call.count for call in calls)


def urgent_sentences(findings: Sequence[Finding], context: Context) -> Iterator[str]:
    """The causes of what matters more than any saving, the worst first."""
    urgent = [finding for finding in findings if finding.urgent and not finding.minor]
    urgent.sort(key=lambda finding: not finding.fatal)
    yield from (finding.headline or f"{finding.title}." for finding in urgent[:_NAMED])
    if more := len(urgent[_NAMED:]):
        yield f"{units.counted(more, 'more problem')} of that kind {'follow' + 's' * (more == 1)}."


def judge_death(findings: Sequence[Finding], context: Context) -> Verdict:
    """The whole verdict on a run that died."""
    headline, *details = urgent_sentences(findings, context)
    later = "Until that is fixed, the run says little about speed, or about what is never called."
    return Verdict(headline, (*details, *trigger_sentences(context.run), later))
