"""The timeline, as the data that timeline.js draws."""

from collections.abc import Collection, Sequence

import numpy as np

from sgxperf.analysis.memory.paging_result import Paging
from sgxperf.analysis.run.result import EnclaveSummary, Run
from sgxperf.analysis.streaming.sampling import Spans
from sgxperf.analysis.timeline.lanes import Density, Lane, Timeline
from sgxperf.analysis.topics import Analysis
from sgxperf.grouping import grouped
from sgxperf.render.html.page import short
from sgxperf.runtimes.runtime import LOCK_ROLES
from sgxperf.units import counted

_NAME_CHARACTERS = 60
_MAX_PHASES = 200
_MAX_CREATIONS = 5000
_MAX_ROWS = 6  # of a lane; deeper calls share the last
_SLICES_IN_ALL = 40_000
_CLOSE_UP_CALLS = 24
_CREATION = -1  # stands in for a function id

_Span = tuple[int, int, int, int]  # start, duration, function id, depth


def timeline_data(
    analysis: Analysis, timeline: Timeline, paged_ids: Collection[int], share: float
) -> dict[str, object] | None:
    """With a `share` under 1, only that part of the lanes and of their calls."""
    lanes = timeline.lanes[: max(1, round(share * len(timeline.lanes)))]
    if not lanes:
        return None
    enclaves = analysis.run.created_enclaves[: max(1, round(share * _MAX_CREATIONS))]
    creations = _creations(enclaves)
    name_places: dict[int, int] = {}
    lane_data: list[dict[str, object]] = []
    for lane in lanes:
        exact = lane.exact
        if lane.density:
            exact = exact.take(slice(max(1, round(share * len(exact)))))
        later = lane.longest.take(lane.longest.id > exact.id[-1])
        spans = sorted(
            [*_rows(exact), *_rows(later), *creations.get(lane.thread_id, ())],
            key=lambda span: span[0],
        )
        starts, durations, function_ids, depths = zip(*spans, strict=True)
        places = [name_places.setdefault(each, len(name_places)) for each in function_ids]
        note = counted(lane.call_count, "call")
        lane_data.append(
            {
                "label": short(analysis.threads.by_id[lane.thread_id].label, _NAME_CHARACTERS),
                "note": f"{note}, {len(exact):,} exact" if lane.density else note,
                "spans": [np.diff(starts, prepend=0).tolist(), durations, places, depths],
                "density": lane.density and _density(lane.density, exact, len(lanes)),
            }
        )

    calls = analysis.calls.by_id
    names = [
        {"text": "enclave creation", "colour": "creation"}
        if function_id == _CREATION
        else {
            "text": short(calls[function_id].label, _NAME_CHARACTERS),
            "colour": "lock" if calls[function_id].role in LOCK_ROLES else calls[function_id].kind,
            **({"href": f"#call-{function_id}"} if function_id in paged_ids else {}),
        }
        for function_id in name_places
    ]
    if (paging := analysis.memory.paging) and paging.bursts:
        lane_data.insert(0, _paging_lane(paging, names))
    return {
        "run": [analysis.run.start_ns, analysis.run.end_ns],
        "open": "still running" if any(c.running for c in calls.values()) else "never returned",
        "closeUp": _close_up(max(lanes, key=lambda lane: lane.call_count), analysis.run),
        "phases": [
            [short(phase.name, _NAME_CHARACTERS), phase.start_ns, phase.end_ns]
            for phase in analysis.run.phases[:_MAX_PHASES]
        ],
        "creations": len(enclaves),
        "rows": _MAX_ROWS,
        "deepest": max(int(lane.exact.depth.max()) for lane in lanes) + 1,
        "names": names,
        "lanes": lane_data,
    }


def _paging_lane(paging: Paging, names: list[dict[str, str]]) -> dict[str, object]:
    """Adds its own names to `names`."""
    bursts = sorted(paging.bursts, key=lambda burst: burst.start_ns)
    texts = [counted(b.count, "page-in" if b.is_page_in else "page-out") for b in bursts]
    places = {text: place for place, text in enumerate(dict.fromkeys(texts), len(names))}
    names += [{"text": text, "colour": "paging"} for text in places]
    return {
        "label": "EPC paging",
        "note": "in above, out below",
        "spans": [
            np.diff([burst.start_ns for burst in bursts], prepend=0).tolist(),
            [burst.duration_ns for burst in bursts],
            [places[text] for text in texts],
            [int(not burst.is_page_in) for burst in bursts],
        ],
        "density": None,
    }


def _rows(spans: Spans) -> list[_Span]:
    columns = (spans.start_ns, spans.duration_ns, spans.function_id, spans.depth)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _creations(enclaves: Sequence[EnclaveSummary]) -> dict[int | None, list[_Span]]:
    return grouped(
        (e.row.create_thread_id, (e.create_start_ns, e.row.create_duration_ns, _CREATION, 0))
        for e in enclaves
        if e.create_start_ns is not None and e.row.create_duration_ns is not None
    )


def _density(density: Density, exact: Spans, lane_count: int) -> dict[str, object]:
    slices = density.busy_ns.shape[1]
    step = -(-slices * lane_count // _SLICES_IN_ALL)
    busy_ns = np.add.reduceat(density.busy_ns, np.arange(0, slices, step), axis=1)
    percents = np.ceil(100 * busy_ns / (step * density.slice_ns)).clip(0, 100)
    percents = percents[:, : np.flatnonzero(percents.any(axis=0)).max(initial=0) + 1]
    return {
        "start": density.start_ns,
        "slice": step * density.slice_ns,
        "rows": percents.astype(int).tolist(),
        "exactUntil": int(exact.start_ns[-1]),
    }


def _close_up(lane: Lane, run: Run) -> list[int]:
    """A stretch in which single calls can be read: from the middle, past any warming up."""
    first = max(0, (min(len(lane.exact), 2000) - _CLOSE_UP_CALLS) // 2)
    calls = lane.exact.take(slice(first, first + _CLOSE_UP_CALLS))
    start_ns = max(int(calls.start_ns[0]), run.start_ns)
    return [start_ns, int(calls.start_ns[-1] + max(calls.duration_ns[-1], 0))]
