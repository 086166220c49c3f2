"""Did it work? The sentences with which the verdict opens if not."""

from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.result import Verdict
from sgxperf.diagnosis.trigger import trigger_sentences
from sgxperf.rulekit import Context, Finding, mishaps

_NAMED = 2
_LONG_OPEN_NS = 500_000_000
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


def unreturned(context: Context) -> Iterator[str]:
    """A call that is open at the end and holds most of the time, where a hang is not certain."""
    waits = context.waits
    least_ns = max(_LONG_OPEN_NS, context.busy_ns / 2)
    for end in context.analysis.outcome.ends:
        for thread in end.threads if end.ending in ("stopped", "killed") else ():
            call = context.calls.get(thread.calls[-1].id)
            open_ns = thread.quiet_ns or 0
            if not call or min(open_ns, waits.time_by_thread.get(thread.thread_id, 0)) < least_ns:
                continue
            if 2 * waits.idle_by_function.get(call.id, 0) > open_ns:
                continue
            ecall = thread.ecall.label if thread.ecall else "the enclave"
            usual = ""
            if call.kind == "ecall":
                what, doubt = f"{ecall} had been running", "it is stuck, or needs longer"
            elif call.role == "sleep":
                what, doubt = f"{ecall} had been asleep", "it is stuck, or waits for work"
            else:
                what = f"{ecall} had been in {call.label}"
                doubt = "it is stuck, or waits for input"
            if call.latency and call.role != "sleep":
                longest = units.duration(call.latency.max_ns)
                usual = f" No other call of {call.label} took over {longest}."
            killer = mishaps.signal_name(end.signal) if end.signal else "a signal"
            yield f"When {killer} came, {what} for {units.duration(open_ns)}: {doubt}.{usual}"
            return


def failed_exit(context: Context) -> Iterator[str]:
    """It does not lead the verdict: many programs end with a status that is a result."""
    is_alone = context.run.environment.process_count == 1
    for end in context.analysis.outcome.ends:
        if end.ending == "failed" and (end.threads or is_alone):
            calls = units.listed(list(dict.fromkeys(t.calls[-1].label for t in end.threads)), 3)
            program, during = mishaps.program(end, context), f" during {calls}" * bool(calls)
            yield f"{program} exited with status {end.exit_status}{during}."
            return


def judge_death(findings: Sequence[Finding], context: Context) -> Verdict:
    """The whole verdict on a run that died."""
    headline, *details = urgent_sentences(findings, context)
    later = "Until that is fixed, the run says little about speed, or about what is never called."
    return Verdict(headline, (*details, *trigger_sentences(context.run), later))
