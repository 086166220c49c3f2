"""Says which call set a snapshot off, and where its time went."""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.run.result import Run, Trigger

_CAUSES = {"slow": "A slow call", "failed": "A failed call"}


def trigger_sentences(run: Run) -> Iterator[str]:
    if call := run.trigger:
        length = units.duration(call.duration_ns)
        outcome = f"failed with {call.failure.name}" if call.failure else f"took {length}"
        yield f"{call.name} {outcome}, which triggered this snapshot."
        start = units.moment(call.start_ns, min(call.duration_ns, run.length_ns))
        yield f"It began at {start} on thread {call.tid}{_time_inside(call)}."
        if not call.is_in_period:
            yield f"It ended before the period of these figures: see --thread {call.tid}."
    elif run.period and run.period.snapshot_cause in _CAUSES:
        yield f"{_CAUSES[run.period.snapshot_cause]} triggered this snapshot, but is not in it."
        yield "Its records were dropped too soon: record with a larger --keep-last."


def _time_inside(call: Trigger) -> str:
    if not call.has_all_nested:
        return "; the calls made early in it were dropped, so a larger --keep-last would tell more"
    if call.failure:
        return ""
    own_ns = max(call.duration_ns - sum(calls.total_ns for calls in call.nested), 0)
    if not call.nested or call.nested[0].total_ns <= own_ns:
        return f", and {units.duration(own_ns)} of it is its own time"
    most = call.nested[0]
    calls = units.counted(most.count, "call")
    return f", and spent {units.duration(most.total_ns)} in {calls} of {most.name}"
