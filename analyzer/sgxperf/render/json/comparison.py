"""The comparison as JSON. check.schema.json describes it."""

from sgxperf.gate.call_trees import Change, Step, TreeDifference
from sgxperf.gate.result import CallChange, Check, Comparison, Figure, Side
from sgxperf.render.json.calls import source_line
from sgxperf.render.json.document import Object, as_json

# Raised when a key is removed or changes its meaning.
SCHEMA_VERSION = 1


def render_json(comparison: Comparison) -> str:
    return as_json(
        {
            "schema_version": SCHEMA_VERSION,
            "passed": not comparison.failures,
            "base": _side(comparison.base),
            "new": _side(comparison.new),
            "selection": comparison.selection,
            "per": comparison.per,
            "timings_tested": comparison.timings_tested,
            "checks": [_check(check) for check in comparison.checks],
            "calls": [_call(call) for call in comparison.calls],
            "profile": comparison.profile and _profile(comparison.profile),
            "environment": [
                {"topic": fact.topic, "base": fact.base, "new": fact.new, "changed": fact.changed}
                for fact in comparison.environment
            ],
            "notes": comparison.notes,
        }
    )


def _side(side: Side) -> Object:
    return {"label": side.label, "runs": side.runs, "periods": side.periods}


def _check(check: Check) -> Object:
    return {
        "rule": check.rule,
        "calls": [call.label for call in check.calls],
        "status": check.status,
        "message": check.message,
        "measure": check.measure,
        "base": check.base,
        "new": check.new,
        "limit": check.limit,
        "p_value": check.p_value,
        "reason": check.reason,
        "location": source_line(check.location),
    }


def _call(call: CallChange) -> Object:
    return {
        "name": call.subject.label,
        "base_count": call.base_count,
        "new_count": call.new_count,
        "base_median_ns": call.base_median_ns,
        "new_median_ns": call.new_median_ns,
        "count_effect_ns": call.count_effect_ns,
        "duration_effect_ns": call.duration_effect_ns,
        "changes": call.changes,
        "figure": call.figure and _figure(call.figure),
        "status": call.status,
    }


def _figure(figure: Figure) -> Object:
    return {"measure": figure.measure, "base_ns": figure.base_ns, "new_ns": figure.new_ns}


def _profile(difference: TreeDifference) -> Object:
    positions = {path: position for position, path in enumerate(difference.paths)}
    return {
        "source": difference.source,
        "functions": [_change(step, change) for step, change in difference.functions.items()],
        "paths": [
            {"parent": positions.get(path[:-1]), **_change(path[-1], change)}
            for path, change in difference.paths.items()
        ],
    }


def _change(step: Step, change: Change) -> Object:
    return {
        "kind": step.kind,
        "name": step.name,
        "base_ns": change.base.ns,
        "base_margin_ns": change.base.margin_ns,
        "new_ns": change.new.ns,
        "new_margin_ns": change.new.margin_ns,
        "change": change.direction,
    }
