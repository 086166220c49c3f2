"""The flame graph's data. flames.js draws it."""

import heapq
from collections import Counter

from sgxperf.analysis.functions.result import CallPath, Figures, Frame
from sgxperf.analysis.topics import Analysis
from sgxperf.render.html.page import short

_PATHS = 12_000  # of all threads together
_PATHS_OF_A_THREAD = 2_000
_THREADS = 12
_DEEPEST = 200


def flame_data(analysis: Analysis, share: float) -> dict[str, object] | None:
    """`share` scales the limits. A path that is left out still counts in its caller's width."""
    profile = analysis.functions
    if not profile or not profile.methods or not profile.total_ns:
        return None
    depths: dict[CallPath | None, int] = {None: 0}
    time_ns: Counter[int] = Counter()
    for path in profile.paths:
        depths[path] = depths[path.parent] + 1
        if not path.parent:
            time_ns.update({id_: figures.total_ns for id_, figures in path.by_thread.items()})
    paths = [path for path in profile.paths if depths[path] <= _DEEPEST]
    frames: dict[Frame, int] = {}

    def view(label: str, figures: dict[CallPath, Figures], limit: int) -> dict[str, object]:
        # The choice is stable, and no path is wider than its caller, so callers are kept too.
        kept = set(heapq.nlargest(round(limit * share), figures, lambda p: figures[p].total_ns))
        shown = [path for path in figures if path in kept and figures[path].total_ns]
        positions: dict[CallPath | None, int] = {None: -1}
        rows: list[list[int]] = []
        for path in shown:
            positions[path] = len(rows)
            frame = frames.setdefault(path.frame, len(frames))
            each = figures[path]
            rows.append([positions[path.parent], frame, each.calls, each.own_ns, each.total_ns])
        return {"label": short(label), "rows": rows}

    views = [view("All threads", {path: path.figures for path in paths}, _PATHS)]
    labels = {id_: thread.label for id_, thread in analysis.threads.by_id.items()}
    for id_, _ in time_ns.most_common(_THREADS if len(time_ns) > 1 else 0):
        own = {path: path.by_thread[id_] for path in paths if id_ in path.by_thread}
        views.append(view(f"Thread {labels.get(id_, id_)}", own, _PATHS_OF_A_THREAD))
    return {
        "frames": [[f.kind, short(f.brief_name, 300), short(f.short_source or "")] for f in frames],
        "views": views,
        "is_cut": len(profile.paths) > min(len(paths), round(_PATHS * share)),
    }
