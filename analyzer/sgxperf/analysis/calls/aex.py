"""Counts asynchronous exits, and finds the ecalls that suffered bursts of them."""

import numpy as np

from sgxperf.analysis.calls.result import AexStats
from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.analysis.streaming.settings import Settings
from sgxperf.trace.columns import NONE, AexEvents, Column
from sgxperf.trace.reading import Trace


class AexCounter(Accumulator[dict[int, AexStats]]):
    """A burst is `burst_exits` exits within `burst_window_ns`.

    Timestamps show that directly. With counts alone, a call must average that rate.
    """

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._bursty_call_ids = _calls_with_bursts(self.trace, self.scope.settings)
        self._exits = Tally(np.add, np.maximum)
        self._by_burstiness = Tally(np.add, np.add)

    def add(self, batch: Batch) -> None:
        rows = np.flatnonzero(batch.selected & (batch.calls.aex_count != NONE))
        calls, settings = batch.calls, self.scope.settings
        functions, exits = calls.function_id[rows], calls.aex_count[rows]
        self._exits.add(functions, exits, exits)

        durations, timed = calls.duration_ns[rows], batch.timed[rows]
        windows = np.maximum(durations / max(settings.burst_window_ns, 1), 1)
        is_bursty = exits >= settings.burst_exits * windows
        if len(self._bursty_call_ids):
            is_bursty |= np.isin(calls.id[rows], self._bursty_call_ids)
        covered_ns = batch.covered_ns[rows]
        self._by_burstiness.add((functions * 2 + is_bursty)[timed], exits[timed], covered_ns[timed])

    def result(self) -> dict[int, AexStats]:
        groups = {key: totals for key, *totals in self._by_burstiness.rows()}
        found = {}
        for function_id, _, total, most in self._exits.rows():
            quiet_calls, _, quiet_ns = groups.get(2 * function_id, (0, 0, 0))
            calls, exits, bursty_ns = groups.get(2 * function_id + 1, (0, 0, 0))
            delay_ns = max(bursty_ns - calls * quiet_ns // quiet_calls, 0) if quiet_calls else 0
            found[function_id] = AexStats(total, most, calls, exits, delay_ns)
        return found


def _calls_with_bursts(trace: Trace, settings: Settings) -> Column:
    others = max(settings.burst_exits - 1, 1)
    found, recent = [np.empty(0, np.int64)], AexEvents.joined([])
    for chunk in trace.aex_events():
        events = AexEvents.joined([recent, chunk])
        order = np.argsort(events.call_id, kind="stable")
        ids, times = events.call_id[order], events.time_ns[order]
        is_burst = ids[others:] == ids[:-others]
        is_burst &= times[others:] - times[:-others] <= settings.burst_window_ns
        found.append(np.unique(ids[others:][is_burst]))
        recent = events.take(events.time_ns >= events.time_ns[-1] - settings.burst_window_ns)
    return np.unique(np.concatenate(found))
