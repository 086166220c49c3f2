"""What the verdict adds after the main cause: idle time, the machine, and smaller gains."""

from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.run.result import Reason
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.hot_code import computing_host, drowned, hot_functions
from sgxperf.diagnosis.outcome import failed_exit
from sgxperf.diagnosis.time_spent import NOTICEABLE_SHARE
from sgxperf.rulekit import Context, Finding
from sgxperf.rulekit.purposes import Purposes
from sgxperf.rulekit.remedies import elsewhere

_STARVED_SHARE = 0.25
_CROWDED = 1.25  # busy threads for each core


def remarks(findings: Sequence[Finding], context: Context, is_urgent: bool) -> Iterator[str]:
    major = [finding for finding in findings if finding.slows_the_run]
    yield from _idleness(context)
    yield from _waiting_to_destroy(context)
    yield from _margins(context, any(finding.rule.prices_start_up for finding in major))
    yield from _aside(major, context)
    yield from _lack_of_cores(context)
    yield from failed_exit(context)
    if not (major or is_urgent):
        yield from _best_small_saving(findings)
    yield from _many_small_savings(findings, context)
    yield from _other_enclaves(context)
    yield from _folded_names(context.analysis)
    yield from _switchless(context)
    if (hooked := context.analysis.functions) and hooked.drowning:
        yield drowned(hooked.drowning)


def _idleness(context: Context) -> Iterator[str]:
    waits = context.waits
    if not context.analysis.is_often_idle:
        return
    where = "blocked in the host between calls"
    for function_id, idle_ns in list(waits.idle_by_function.items())[:1]:
        if 2 * idle_ns > waits.idle_ns:
            call = context.calls[function_id]
            where = "asleep until a time-out" if call.role == "sleep" else f"waiting in {call.name}"
    share = units.percent(min(waits.idle_ns / max(context.run.run_ns, 1), 1))
    yield f"For {share} of the run the program is idle, {where}; no share counts that time."
    if (pace := waits.pace) and 2 * pace.pauses * pace.gap_ns >= context.run.run_ns:
        thread = context.analysis.threads.by_id[pace.thread_id]
        yield (
            f"Thread {thread.label} pauses for {units.duration(pace.gap_ns)} before each of "
            f"{pace.pauses:,} calls. If that is a sleep or a timer of its own, it sets the pace."
        )


def _waiting_to_destroy(context: Context) -> Iterator[str]:
    waits = context.waits
    if waits.destroy_blocker_id and waits.destroy_wait_ns >= NOTICEABLE_SHARE * context.busy_ns:
        thread = context.analysis.threads.by_id.get(waits.destroy_blocker_id)
        yield (
            f"Destroying the enclave waited {units.duration(waits.destroy_wait_ns)} for "
            f"{f'thread {thread.label}' if thread else 'another thread'} to leave it: "
            "tell that thread to return first."
        )


def _margins(context: Context, has_said_creation: bool) -> Iterator[str]:
    waits = context.waits
    creation_ns = waits.breakdown.creation_ns - waits.destruction_ns
    for is_long, time_ns, when, cause_ns, cause in (
        (
            context.starts_late,
            waits.before_calls_ns,
            "before the first ecall",
            creation_ns,
            "creating",
        ),
        (
            context.ends_late,
            waits.after_calls_ns,
            "after the last call",
            waits.destruction_ns,
            "destroying",
        ),
    ):
        if is_long and not (has_said_creation and 2 * cause_ns > time_ns):
            share = min(time_ns / context.busy_ns, 1)
            amount = "Most" if 2 * share > 1 else "Much"
            mainly = f", mainly in {cause} the enclave" if 2 * cause_ns > time_ns else ""
            run = "the busy time" if context.analysis.is_often_idle else "the run"
            yield f"{amount} of {run}, {units.percent(share)}, passes {when}{mainly}."
    is_the_hosts = context.starts_late and 2 * creation_ns <= waits.before_calls_ns
    if is_the_hosts and (spot := computing_host(context.analysis)):
        yield from hot_functions(spot, "on the host")


def _aside(major: Sequence[Finding], context: Context) -> Iterator[str]:
    aside = [(f.forecast.processor_ns, f) for f in major if f.forecast and f.forecast.is_aside]
    if aside:
        processor_ns, finding = max(aside, key=lambda pair: pair[0])
        if processor_ns >= NOTICEABLE_SHARE * context.judged_ns:
            yield (
                f"To {finding.remedy} would save {units.duration(processor_ns)} of processor "
                "time, but hardly shorten the run, which waits for another thread."
            )


def _lack_of_cores(context: Context) -> Iterator[str]:
    waits, environment = context.waits, context.run.environment
    if (share := min(waits.without_cpu_ns / context.busy_ns, 1)) < _STARVED_SHARE:
        return
    cause = "the machine was busy, or the program is limited to too few cores"
    if waits.crowding >= _CROWDED and environment.cpu_count:
        threads = round(waits.crowding * environment.cpu_count)
        cores = units.counted(environment.cpu_count, "core")
        cause = f"about {threads:,} threads are busy on {cores}, so fewer would do as much"
    yield f"For {units.percent(share)} of the time the work waits for a CPU: {cause}."


def _best_small_saving(findings: Sequence[Finding]) -> Iterator[str]:
    if best := next((f for f in findings if f.saving_ns and not f.accepted), None):
        saving = units.duration(best.saving_ns)
        yield f"The best of the minor findings saves {saving}: {best.remedy}."


def _many_small_savings(findings: Sequence[Finding], context: Context) -> Iterator[str]:
    """In a wide interface no one call matters, and all of them together can."""
    small = [f for f in findings if f.minor and f.saving_ns and not f.accepted]
    saving_ns = sum(finding.saving_ns for finding in small)
    if len(small) > 1 and saving_ns >= NOTICEABLE_SHARE * context.judged_ns:
        share = units.percent(saving_ns / context.judged_ns)
        yield (
            f"Together, {len(small):,} minor findings would save {units.duration(saving_ns)}, "
            f"{share} of {context.judged_words}: look for one change that serves them all, "
            "such as a queue."
        )


def _other_enclaves(context: Context) -> Iterator[str]:
    """The first thing that a reader would try with these calls is what cannot be done."""
    if (entered := Purposes.of(context).entered).keys() & context.ordinary.keys():
        yield elsewhere([context.calls[id_] for id_ in entered if id_ in context.ordinary], context)


def _folded_names(analysis: Analysis) -> Iterator[str]:
    for gap in analysis.run.not_measured:
        if gap.reason is Reason.FOLDED:
            yield (
                f"The linker folded {gap.details[0]:,} identical bridges, so their ocalls go by "
                "number; --edl tells them apart."
            )


def _switchless(context: Context) -> Iterator[str]:
    for kind in ("ecall", "ocall"):
        outcomes = [c.switchless for c in context.switchless if c.switchless and c.kind == kind]
        served = sum(outcome.served for outcome in outcomes)
        fallback = sum(outcome.fallback for outcome in outcomes)
        unknown = sum(outcome.unknown for outcome in outcomes)
        if fallback and unknown and not served:
            yield (
                f"Switchless {kind}s: {fallback:,} fell back; this runtime does not tell which of "
                f"the other {unknown:,} were served."
            )
        elif served or fallback:
            rest = f", {unknown:,} unknown" if unknown else ""
            yield f"Switchless {kind}s: {served:,} served, {fallback:,} fell back{rest}."
        elif unknown:
            yield f"Switchless {kind}s: {unknown:,}; this runtime does not tell which were served."
