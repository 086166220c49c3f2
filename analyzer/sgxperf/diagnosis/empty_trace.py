"""What to say of a trace that holds no calls."""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.hot_code import costliest_function, drowned
from sgxperf.diagnosis.result import Verdict


def judge_empty_trace(analysis: Analysis) -> Verdict:
    if analysis.functions and analysis.functions.drowning:
        return Verdict(drowned(analysis.functions.drowning))
    if sentence := costliest_function(analysis.functions):
        return Verdict(sentence)
    if analysis.calls.runtime_count:
        return Verdict("The only calls are the SDK's own switchless set-up and worker ecalls.")
    if analysis.run.is_window:
        return Verdict("No call lies in the period that the trace covers.")
    return Verdict("The trace holds no calls.", tuple(_likely_reasons(analysis)))


def _likely_reasons(analysis: Analysis) -> Iterator[str]:
    completeness = analysis.run.completeness
    failures = {enclave.failure for enclave in analysis.run.enclaves if enclave.failure}
    if failures:
        yield f"Creating the enclave failed with {units.listed(sorted(f.name for f in failures))}."
        yield from sorted({f.creation_remedy for f in failures if f.creation_remedy})
    if completeness.paused_ns:
        yield "Recording was paused; calls made during a pause are not recorded."
    if completeness.lost_events:
        yield f"{units.counted(completeness.lost_events, 'event')} could not be written."
    if completeness.live or (analysis.run.period and analysis.run.period.snapshot_ns):
        yield "The program is still running, and may not have made an ecall yet."
    if any(enclave.failure is None for enclave in analysis.run.enclaves):
        yield "An enclave was created, but the program may have ended before its first ecall."
    elif not failures:
        yield "No enclave was created: the program may have ended early, or not use one here."
    if not failures:
        yield (
            "The preload does not see static or set-uid programs, nor Gramine. `sgxperf doctor "
            "./app` tells whether it sees yours."
        )
