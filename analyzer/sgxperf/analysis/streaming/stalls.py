"""How much of a call or a request its own thread spent waiting for the recorder."""

import numpy as np

from sgxperf.analysis.streaming.groups import rows_by_key
from sgxperf.analysis.streaming.periods import FOREVER, Periods
from sgxperf.grouping import grouped
from sgxperf.trace.columns import Column
from sgxperf.trace.reading import Trace

# A stall just before a call can seem to reach into it, since the two clocks differ a little.
_LEAST_NS = 10_000


class Stalls:
    """An earlier trace does not say whose they were, so only those of a lone thread count there."""

    def __init__(self, trace: Trace, of_lone_thread: Periods) -> None:
        self._threads, self._of_lone_thread = trace.threads, of_lone_thread
        self._by_tid = grouped(
            (stall.tid, (stall.start_ns, min(stall.start_ns + stall.duration_ns, FOREVER)))
            for stall in trace.stalls
            if stall.tid
        )
        named = (stall for stalls in self._by_tid.values() for stall in stalls)
        self.of_any_thread = Periods.of(named) if self._by_tid else of_lone_thread
        self._periods: dict[int, Periods] = {}

    def of(self, thread_id: int) -> Periods:
        if thread_id not in self._periods:
            thread = self._threads[thread_id]
            if self._by_tid:
                stalls = Periods.of(self._by_tid.get(thread.tid, ()))
            else:
                not_alive = [(0, thread.start_ns), (thread.end_ns or FOREVER, FOREVER)]
                stalls = self._of_lone_thread.without(Periods.of(not_alive))
            self._periods[thread_id] = stalls
        return self._periods[thread_id]

    def net_ns(self, thread_ids: Column, starts_ns: Column, durations_ns: Column) -> Column:
        """The durations without the stalls in them."""
        if not self.of_any_thread.total_ns:
            return durations_ns
        net_ns, long = durations_ns.copy(), np.flatnonzero(durations_ns >= _LEAST_NS)
        ends_ns = starts_ns[long] + durations_ns[long]
        long = long[self.of_any_thread.overlap_ns(starts_ns[long], ends_ns) >= _LEAST_NS]
        for thread_id, places in rows_by_key(thread_ids[long]):
            rows = long[places]
            ends_ns = starts_ns[rows] + durations_ns[rows]
            found_ns = self.of(thread_id).overlap_ns(starts_ns[rows], ends_ns)
            net_ns[rows] -= found_ns * (found_ns >= _LEAST_NS)
        return net_ns
