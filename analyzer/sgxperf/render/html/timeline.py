"""The timeline, as the data that timeline_data.js reads."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.locks.result import Sleeps
from sgxperf.analysis.memory.paging_result import Paging
from sgxperf.analysis.run.result import EnclaveSummary
from sgxperf.analysis.timeline.density import Density
from sgxperf.analysis.timeline.hold_ups import HoldUps
from sgxperf.analysis.timeline.kept_calls import KeptCalls
from sgxperf.analysis.timeline.lanes import Period, Timeline
from sgxperf.analysis.topics import Analysis
from sgxperf.grouping import grouped
from sgxperf.render.html.packing import Packed, packed, steps
from sgxperf.render.html.page import short
from sgxperf.render.html.timeline_stacks import stack_data
from sgxperf.render.text import cost_words
from sgxperf.runtimes.runtime import LOCK_ROLES
from sgxperf.trace.columns import NONE, Column
from sgxperf.units import counted

TIMELINE_SCRIPTS = [
    f"report/timeline{part}.js"
    for part in (
        "_data",
        "_pieces",
        "_stacks",
        "_stack_list",
        "_waits",
        "_profile",
        "_panel",
        "_drawing",
        "_input",
        "",
    )
]
_CALL_BYTES = 3_800_000
_NAME_CHARACTERS = 60
_MAX_PHASES = 200
_MAX_CREATIONS = 5000
_MAX_STALLS = 5000  # on the recorder's lane, and again on those of all threads together
_MAX_HOLD_UPS = 50_000
_MAX_WAKES = 10_000
_MAX_STATUSES = 100
_MAX_ROWS = 6  # of a lane; deeper calls share the last
_ALL_ROWS = -1  # the row of a mark that lies over a lane's calls
_SLICES_IN_ALL = 40_000

_Mark = tuple[int, int, str, str, int]  # what is not a call: start, duration, text, colour, row


def timeline_data(
    analysis: Analysis, timeline: Timeline, paged_ids: Collection[int], share: float
) -> dict[str, object] | None:
    """With a `share` under 1, only that part of the lanes, and of the room for their calls."""
    lanes = {
        lane.thread_id: lane
        for lane in timeline.lanes[: max(1, round(share * len(timeline.lanes)))]
    }
    if not lanes:
        return None
    listed = (timeline.examples[id_] for id_ in paged_ids if id_ in timeline.examples)
    examples = [each for of_one in listed for each in of_one.all]
    # A thread that is not among the busiest appears once one of its calls is opened.
    thread_ids = list(dict.fromkeys([*lanes, *(each.thread_id for each in examples)]))
    calls, packed_calls = _fitted(
        timeline.calls.take(np.isin(timeline.calls.thread_id, thread_ids)),
        np.array([each.id for each in examples], np.int64),
        round(share * _CALL_BYTES),
    )
    enclaves = analysis.run.created_enclaves[: max(1, round(share * _MAX_CREATIONS))]
    creations, stall_limit = _creations(enclaves), round(share * _MAX_STALLS)
    exact_counts = np.bincount(calls.thread_id, minlength=max(thread_ids) + 1).tolist()

    def thread_lane(id_: int) -> dict[str, object]:
        count, exact = timeline.call_counts[id_], exact_counts[id_]
        stalls = _longest(timeline.stalls_by_thread[id_], stall_limit // len(thread_ids))
        has_summary = id_ in lanes and exact < count
        return {
            "thread": id_,
            "label": short(analysis.threads.by_id[id_].label, _NAME_CHARACTERS),
            "note": counted(count, "call") + (f", {exact:,} exact" if exact < count else ""),
            "count": count,
            "isSpare": id_ not in lanes,
            "marks": [*creations.get(id_, ()), *_marks(stalls, "recorder's stall", row=_ALL_ROWS)],
            "density": _density(lanes[id_].density, len(lanes)) if has_summary else None,
        }

    by_id, run = analysis.calls.by_id, analysis.run
    statuses = np.unique(calls.status[calls.status > 0])[:_MAX_STATUSES].tolist()
    return {
        "run": [run.start_ns, run.end_ns],
        "open": "still running" if any(c.running for c in by_id.values()) else "never returned",
        "phases": [
            [short(phase.name, _NAME_CHARACTERS), phase.start_ns, phase.end_ns]
            for phase in run.phases[:_MAX_PHASES]
        ],
        "creations": len(enclaves),
        "threads": len(lanes),
        "rows": _MAX_ROWS,
        "deepest": int(calls.depth.max(initial=0)) + 1,
        "isSampled": len(calls) < sum(timeline.call_counts[id_] for id_ in thread_ids),
        "functions": {
            id_: _function(by_id[id_], id_ in paged_ids)
            for id_ in np.flatnonzero(np.bincount(calls.function_id)).tolist()
        },
        "statuses": {status: run.runtime.status(status).name for status in statuses},
        "lanes": [
            *_recorder_lane(timeline, stall_limit),
            *_paging_lane(analysis.memory.paging),
            *map(thread_lane, thread_ids),
        ],
        "calls": packed_calls,
        "causes": list(cost_words.STATES.values()),
        "holdUps": None if timeline.hold_ups is None else _hold_ups(timeline.hold_ups, calls.id),
        "wakes": _wakes(analysis.locks.longest, calls, analysis.results.scope.trace.start_ns),
        "slowIds": _held_slow_requests(analysis, calls),
        "stacks": timeline.stacks
        and stack_data(
            timeline.stacks,
            calls.id,
            np.array(thread_ids),
            lambda id_: short(analysis.results.scope.trace.call_labels[id_], _NAME_CHARACTERS),
            share,
        ),
    }


def _fitted(calls: KeptCalls, listed_ids: Column, most_bytes: int) -> tuple[KeptCalls, Packed]:
    whole = _packed_calls(calls)
    if len(whole["text"]) <= most_bytes:
        return calls, whole
    calls = calls.thinned(int(0.9 * len(calls) * most_bytes / len(whole["text"])), listed_ids)
    return calls, _packed_calls(calls)


def _packed_calls(calls: KeptCalls) -> Packed:
    # A call begins soon after the start of the one before it, if it is inside it, or else its end.
    is_left = np.diff(calls.depth, append=0) <= 0
    marks_ns = calls.start_ns + np.maximum(calls.duration_ns, 0) * is_left
    has_gap = calls.left_out_ns != NONE
    return packed(
        {
            "threadStep": steps(calls.thread_id),
            "idStep": steps(calls.id),
            "ordinalStep": steps(calls.ordinal),
            "function": calls.function_id,
            "depth": calls.depth,
            "pause": calls.start_ns - np.concatenate([[0], marks_ns])[:-1],
            "duration": calls.duration_ns,
            "status": np.maximum(calls.status, 0),
            "stall": calls.stall_ns,
            "untilGap": np.where(has_gap, calls.left_out_ns - calls.start_ns, NONE),
        }
    )


def _hold_ups(hold_ups: HoldUps, call_ids: Column) -> Packed:
    kept = hold_ups.take(np.isin(hold_ups.call_id, call_ids)).take(slice(_MAX_HOLD_UPS))
    kept = kept.take(np.argsort(kept.call_id))
    return packed({"idStep": steps(kept.call_id), "cause": kept.cause, "time": kept.time_ns})


def _wakes(sleeps: Sleeps, calls: KeptCalls, origin_ns: int) -> Packed:
    is_held = np.isin(sleeps.start_ns - origin_ns, calls.start_ns)
    kept = sleeps.take((sleeps.waker_thread_id != NONE) & is_held)
    kept = kept.take(np.argsort(kept.start_ns - kept.woken_ns, kind="stable")[:_MAX_WAKES])
    kept = kept.take(np.argsort(kept.start_ns))
    return packed(
        {
            "startStep": steps(kept.start_ns - origin_ns),
            "thread": kept.thread_id,
            "waker": kept.waker_thread_id,
            "untilWake": kept.woken_ns - kept.start_ns,
        }
    )


def _held_slow_requests(analysis: Analysis, calls: KeptCalls) -> list[int]:
    groups = (group for kind in analysis.requests.detailed for group in kind.slow)
    ids = [request.call_id for group in groups for request in group.slowest]
    return [int(id_) for id_ in calls.id[np.isin(calls.id, ids)]]


def _function(call: CallStats, has_page: bool) -> dict[str, object]:
    return {
        "text": short(call.label, _NAME_CHARACTERS),
        "kind": call.kind,
        **({"lock": call.role} if call.role in LOCK_ROLES else {}),
        **({"href": f"#call-{call.id}"} if has_page else {}),
        **({"median": call.latency.median_ns} if call.latency else {}),
    }


def _longest(periods: Sequence[Period], limit: int) -> list[Period]:
    return sorted(periods, key=lambda period: -period.duration_ns)[: max(limit, 3)]


def _marks(
    periods: Iterable[Period], text: str, colour: str = "stall", row: int = 0
) -> list[_Mark]:
    return [(start_ns, duration_ns, text, colour, row) for start_ns, duration_ns in periods]


def _recorder_lane(timeline: Timeline, limit: int) -> list[dict[str, object]]:
    marks = [
        *_marks(_longest(timeline.pauses, limit), "recording paused", "creation"),
        *_marks(_longest(timeline.start_up, limit), "recorder's start-up"),
        *_marks(_longest(timeline.stalls, limit), "recorder's stall"),
    ]
    return [{"label": "Recorder", "note": "its own time", "marks": marks}] if marks else []


def _paging_lane(paging: Paging | None) -> list[dict[str, object]]:
    marks = [
        (
            burst.start_ns,
            burst.duration_ns,
            counted(burst.count, "page-in" if burst.is_page_in else "page-out"),
            "paging",
            int(not burst.is_page_in),
        )
        for burst in (paging.bursts if paging else ())
    ]
    return [{"label": "EPC paging", "note": "in above, out below", "marks": marks}] if marks else []


def _creations(enclaves: Sequence[EnclaveSummary]) -> dict[int | None, list[_Mark]]:
    return grouped(
        (
            each.row.create_thread_id,
            (each.create_start_ns, each.row.create_duration_ns, "enclave creation", "creation", 0),
        )
        for each in enclaves
        if each.create_start_ns is not None and each.row.create_duration_ns is not None
    )


def _density(density: Density, lane_count: int) -> dict[str, object]:
    slices = density.busy_ns.shape[1]
    step = -(-slices * lane_count // _SLICES_IN_ALL)
    busy_ns = np.add.reduceat(density.busy_ns, np.arange(0, slices, step), axis=1)
    percents = np.ceil(100 * busy_ns / (step * density.slice_ns)).clip(0, 100)
    percents = percents[:, : np.flatnonzero(percents.any(axis=0)).max(initial=0) + 1]
    return {
        "start": density.start_ns,
        "slice": step * density.slice_ns,
        "rows": percents.astype(int).tolist(),
    }
