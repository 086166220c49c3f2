"""The words for the part of a run that a trace covers."""

from sgxperf import units
from sgxperf.analysis.run.result import Run
from sgxperf.trace.period import Period

_STOPS = {"max-size": "at its --max-size", "disk": "to leave room on the disk"}
# Without a known end, a moment is given to the microsecond.
_FINE_SPAN_NS = 100_000


def period(covered: Period) -> str:
    """One sentence."""
    subject = "This snapshot" if covered.snapshot_ns else "The trace"
    length = units.duration((covered.to_ns or 0) - covered.from_ns)
    kept = f"--keep-last {units.size(covered.keep_last_bytes or 0)}"
    if covered.is_window:
        subject = (
            f"For these threads, {subject.lower()}" if covered.is_of_chosen_threads else subject
        )
        span = f"the run from {start(covered)} on"
        if covered.to_ns is not None:
            end = units.moment(covered.to_ns, covered.to_ns - covered.from_ns)
            span = f"{length}, from {start(covered)} to {end} into the run"
        dropped = "earlier calls" if covered.from_ns else "earlier calls of other threads"
        return f"{subject} covers {span}; {dropped} were dropped on purpose ({kept})."
    if covered.stopped_ns:
        reason = _STOPS.get(covered.stopped_by or "", "early")
        return f"{subject} covers the run up to {length}, where recording stopped {reason}."
    if covered.snapshot_ns:
        return f"{subject} covers the run up to {length}; the program went on."
    return f"{subject} covers the run from its start: nothing had to be dropped for {kept}."


def start(covered: Period) -> str:
    span_ns = _FINE_SPAN_NS if covered.to_ns is None else covered.to_ns - covered.from_ns
    return units.moment(covered.from_ns, span_ns)


def moment(run: Run, ns: int) -> str:
    return units.moment(ns, run.length_ns) if run.is_window else units.duration(ns)


def coverage(run: Run) -> str:
    """The period of an analysis, and what its figures leave out. Empty for a whole run."""
    if not run.period:
        return ""
    sentences = [period(run.period)]
    if count := sum(calls.count for calls in run.calls_outside):
        failed = sum(calls.failed for calls in run.calls_outside)
        names = units.listed([calls.name for calls in run.calls_outside], 3)
        remark = f"{names}; {failed:,} failed" if failed else names
        if run.period.is_window:
            calls = units.counted(count, "earlier call")
            sentences.append(
                f"The figures leave out {calls} that quieter threads still held ({remark}): "
                "--thread shows all that one thread holds."
            )
        else:
            calls = units.counted(count, "later call")
            sentences.append(f"The figures leave out {calls} of some threads ({remark}).")
    return " ".join(sentences)
