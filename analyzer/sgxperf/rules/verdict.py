"""The first thing to say about a run."""

from collections.abc import Iterator, Sequence

from sgxperf.analysis import units
from sgxperf.analysis.result import Analysis
from sgxperf.rules.causes import costliest_function
from sgxperf.rules.context import Context
from sgxperf.rules.finding import Finding, Verdict
from sgxperf.rules.ranking import transitions_ns

_NOTICEABLE_SHARE = 0.05
_PLACES = {
    "creation_ns": "creating and destroying enclaves",
    "inside_ns": "work inside the enclave",
    "ocall_work_ns": "work in ocalls",
    "lock_waits_ns": "waiting on locks and condition variables",
    "outside_ns": "the host, outside any call",
}


def judge(findings: Sequence[Finding], context: Context) -> Verdict:
    analysis = context.analysis
    if not analysis.calls:
        return _without_calls(analysis)
    crossing_ns = transitions_ns({call.id: call.transitions for call in analysis.calls}, context)
    share = min(crossing_ns / max(analysis.run_ns, 1), 0.995)
    top = next((f for f in findings if f.forecast and not f.minor), None)
    take = "would take" if analysis.transition.is_projection else "take"
    total_ns = max(analysis.breakdown.total_ns, 1)
    if top and top.rule == "ssc":
        waits = units.percent(analysis.breakdown.lock_waits_ns / total_ns)
        headline = f"The main problem is lock contention: {waits} of thread time is lock waits."
    elif top and top.rule == "aex-burst":
        headline = "The main problem is bursts of interrupts during ecalls."
    elif share >= _NOTICEABLE_SHARE:
        headline = f"Transitions {take} {units.percent(share)} of the run."
    else:
        headline = (
            f"Transitions are not the problem: they {take} {units.percent(share)} of the run."
        )
    details = [*_late_start(analysis, findings, crossing_ns)]
    if not details and share < _NOTICEABLE_SHARE and not (top and top.rule == "ssc"):
        details += _largest_part(analysis)
    return Verdict(headline, (*details, *_switchless(analysis)))


def _largest_part(analysis: Analysis) -> Iterator[str]:
    parts = vars(analysis.breakdown)
    name = max(_PLACES, key=parts.__getitem__)
    share = units.percent(parts[name] / max(analysis.breakdown.total_ns, 1))
    yield f"The largest part of the time, {share}, goes to {_PLACES[name]}."
    instances = max((image.instances for image in analysis.images), default=0)
    if name == "creation_ns" and instances > 1:
        yield f"The same enclave was created {instances:,} times: keep one and reuse it."
    elif name == "inside_ns" and (sentence := costliest_function(analysis.methods)):
        yield sentence
    elif name in ("inside_ns", "ocall_work_ns"):
        kind = "ecall" if name == "inside_ns" else "ocall"
        timed = (call for call in analysis.calls if call.kind == kind and call.latency)
        if call := next((call for call in timed if call.role not in ("sleep", "wake")), None):
            yield f"Look at {call.name} first."


def _late_start(
    analysis: Analysis, findings: Sequence[Finding], crossing_ns: float
) -> Iterator[str]:
    """A long set-up makes every finding look small."""
    if analysis.first_call_ns is None or analysis.selection or analysis.completeness.paused_ns:
        return
    before_ns = analysis.first_call_ns - analysis.start_ns
    if 2 * before_ns <= analysis.run_ns:
        return
    share = units.percent(before_ns / analysis.run_ns)
    creating = 2 * analysis.breakdown.creation_ns > before_ns
    cause = ", mainly in creating the enclave" if creating else ""
    yield f"Most of the run, {share}, passes before the first ecall{cause}."
    later_share = min(crossing_ns / max(analysis.run_ns - before_ns, 1), 0.995)
    if later_share >= _NOTICEABLE_SHARE and findings and findings[0].saving_ns:
        remedy = findings[0].title[0].lower() + findings[0].title[1:]
        yield f"From then on, transitions take {units.percent(later_share)}: {remedy}."


def _switchless(analysis: Analysis) -> Iterator[str]:
    for kind in ("ecall", "ocall"):
        outcomes = [c.switchless for c in analysis.calls if c.switchless and c.kind == kind]
        served = sum(outcome.served for outcome in outcomes)
        fallback = sum(outcome.fallback for outcome in outcomes)
        unknown = sum(outcome.unknown for outcome in outcomes)
        if served or fallback:
            rest = f", {unknown:,} unknown" if unknown else ""
            yield f"Switchless {kind}s: {served:,} served, {fallback:,} fell back{rest}."
        elif unknown:
            yield f"Switchless {kind}s: {unknown:,}; this runtime does not tell which were served."


def _without_calls(analysis: Analysis) -> Verdict:
    if sentence := costliest_function(analysis.methods):
        return Verdict(sentence)
    if analysis.runtime_calls:
        return Verdict("The only calls are the SDK's own switchless set-up and worker ecalls.")
    return Verdict("The trace holds no calls.", tuple(_likely_reasons(analysis)))


def _likely_reasons(analysis: Analysis) -> Iterator[str]:
    completeness = analysis.completeness
    failures = sorted({enclave.failure for enclave in analysis.enclaves if enclave.failure})
    if failures:
        yield f"Creating the enclave failed with {units.listed(failures)}."
        if "SGX_ERROR_NO_DEVICE" in failures:
            yield "This machine offers no SGX device: build with SGX_MODE=SIM to simulate one."
    if completeness.paused_ns:
        yield "Recording was paused; calls made during a pause are not recorded."
    if completeness.lost_events:
        yield f"{units.counted(completeness.lost_events, 'event')} could not be written."
    if completeness.live:
        yield "The program is still running, and may not have made an ecall yet."
    if any(enclave.failure is None for enclave in analysis.enclaves):
        yield "An enclave was created, but the program may have ended before its first ecall."
    elif not failures:
        yield "No enclave was created: the program may have ended early, or not use one here."
    if not failures:
        yield (
            "The preload sees only programs that load the Intel SDK's runtime as a shared library: "
            "not static or set-uid ones, nor Gramine, Occlum or Open Enclave."
        )
