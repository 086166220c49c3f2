"""The part of the run that a trace covers, as JSON."""

from sgxperf.analysis.run.result import Run, Trigger
from sgxperf.render.json.document import Object
from sgxperf.render.text import period_words


def period(run: Run) -> Object | None:
    if not run.period:
        return None
    return {
        "description": period_words.coverage(run),
        "start_ns": run.period.from_ns,
        "end_ns": run.period.to_ns,
        "earlier_calls_dropped": run.period.is_window,
        "keep_last_bytes": run.period.keep_last_bytes,
        "snapshot_cause": run.period.snapshot_cause,
        "trigger": run.trigger and _trigger(run.trigger),
        "stopped_by": run.period.stopped_by,
        "calls_outside": [
            {"name": c.name, "count": c.count, "failed": c.failed, "first_ns": c.first_ns}
            for c in run.calls_outside
        ],
    }


def _trigger(call: Trigger) -> Object:
    return {
        "call_id": call.call_id,
        "name": call.name,
        "tid": call.tid,
        "start_ns": call.start_ns,
        "duration_ns": call.duration_ns,
        "failure": call.failure and call.failure.name,
        "nested": [{"name": c.name, "count": c.count, "total_ns": c.total_ns} for c in call.nested],
        "has_all_nested": call.has_all_nested,
    }
