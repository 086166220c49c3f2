"""Marshalled bytes and the split of long calls, in the JSON report."""

from collections.abc import Mapping

from sgxperf.analysis.costs.result import Costs, MarshalledBytes, PartSplit, TimeSplit
from sgxperf.analysis.threads.result import Part
from sgxperf.render.json.document import Object
from sgxperf.render.text import cost_words


def of_call(costs: Costs, function_id: int) -> Object:
    sizes, split = costs.sizes.get(function_id), costs.splits.get(function_id)
    return {
        "marshalled": _marshalled(sizes) if sizes else None,
        "time_split": _time_split(split) if split else None,
    }


def of_breakdown(parts: Mapping[Part, PartSplit] | None) -> Object | None:
    if not parts:
        return None
    return {
        "inside": _part(parts["inside"]),
        "ocall_work": _part(parts["ocall-work"]),
        "lock_waits": _part(parts["lock-waits"]),
    }


def _part(split: PartSplit) -> Object:
    long = _time_split(split.long) if split.long.total_ns else None
    return {"long": long, "short_ns": split.short_ns}


def _time_split(split: TimeSplit) -> Object:
    is_measured = split.is_measured
    return {
        "running_ns": split.running_ns if is_measured else None,
        "waiting_ns": split.waiting_ns if is_measured else None,
        "blocked_ns": split.blocked_ns if is_measured else None,
        "waiting_or_blocked_ns": split.waiting_or_blocked_ns if is_measured else None,
        "ambiguous_ns": split.ambiguous_ns,
        "refused_ns": split.refused_ns,
    }


def _marshalled(sizes: MarshalledBytes) -> Object:
    return {
        "calls": sizes.calls,
        "total_bytes": sizes.total_bytes,
        "mean_bytes": sizes.mean_bytes,
        "max_bytes": sizes.max_bytes,
        "not_measured": [
            {"cause": gap, "reason": cost_words.SIZE_GAPS[gap], "calls": count}
            for gap, count in sizes.gaps.items()
        ],
    }
