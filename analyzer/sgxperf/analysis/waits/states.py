"""Splits the critical path's parts into running, waiting for a CPU, and blocked."""

from collections.abc import Mapping

import numpy as np

from sgxperf.analysis.costs.result import Costs, PartSplit, TimeSplit
from sgxperf.analysis.threads.result import Breakdown, Part, Threads

_OFF_CPU = [TimeSplit._fields.index(name) for name in ("blocked_ns", "waiting_or_blocked_ns")]


def path_splits(
    path: Breakdown,
    idle_ns: Mapping[Part, int],
    time_by_thread: Mapping[int, int],
    threads: Threads,
    costs: Costs,
) -> dict[Part, PartSplit]:
    """A thread's time on the path is taken to be like the rest of its time."""
    splits = {}
    for part in costs.parts:
        times_ns = np.zeros(len(TimeSplit._fields) + 1)
        for thread_id, on_path_ns in time_by_thread.items():
            if split := costs.parts_by_thread.get(thread_id, {}).get(part):
                life = threads.by_id[thread_id]
                weight = min(on_path_ns / max(life.end_ns - life.start_ns, 1), 1)
                times_ns += weight * np.array([*split.long, split.short_ns])
        blocked_ns = times_ns[_OFF_CPU].sum()
        times_ns[_OFF_CPU] *= max(1 - idle_ns.get(part, 0) / max(blocked_ns, 1), 0)
        scale = path.parts[part] / max(times_ns.sum(), 1)
        long = TimeSplit(*(int(time_ns * scale + 1e-6) for time_ns in times_ns[:-1]))
        splits[part] = PartSplit(long, max(path.parts[part] - long.total_ns, 0))
    return splits
