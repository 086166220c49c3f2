"""The call graph: direct and indirect parents, with the distances that the paper's tests need."""

from collections import defaultdict

import numpy as np

from sgxperf.analysis.calls.result import CallGraph, DirectEdge, IndirectEdge
from sgxperf.analysis.calls.statistics import Statistics
from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.analysis.streaming.frequent_pairs import FrequentPairs
from sgxperf.grouping import grouped
from sgxperf.trace.columns import NONE, Column, positions

# Any function can follow any other, so thousands of them can make millions of pairs.
MOST_INDIRECT_EDGES = 50_000
_FEWEST_PREDECESSORS = 10
_CLOSE_US = 20
# By whole microseconds. The last bucket of each is "further, or unknown".
_EDGE_BUCKETS = np.searchsorted([10, 20], np.arange(_CLOSE_US + 1), "right")
_GAP_BUCKETS = np.searchsorted([1, 5, 10, 20], np.arange(_CLOSE_US + 1), "right")


class EdgeCounter(Accumulator[CallGraph]):
    needs = (Statistics,)

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._direct = Tally(np.add)
        self._indirect = Tally(np.add)
        self._nesting = Tally()  # by the parent's function
        self._close = Tally()  # by direct edge, and whether the call before is the same
        self._foreign = Tally()  # by direct edge
        self._enclaves = Tally()  # by enclave and function
        self._frequent: FrequentPairs | None = None  # stands in once there are too many pairs
        self._quota = max(MOST_INDIRECT_EDGES // self.scope.function_slots, _FEWEST_PREDECESSORS)

    def add(self, batch: Batch) -> None:
        calls, size = batch.calls, self.scope.function_slots
        made = batch.selected & ~batch.failed

        rows = np.flatnonzero(made & self.scope.functions[calls.parent_function_id])
        to_start_ns = calls.start_ns[rows] - calls.parent_start_ns[rows]
        duration_ns, parent_ns = calls.duration_ns[rows], calls.parent_duration_ns[rows]
        to_end_ns = np.where(duration_ns == NONE, NONE, parent_ns - to_start_ns - duration_ns)
        pairs = calls.parent_function_id[rows] * size + calls.function_id[rows]
        to_start_ns, to_end_ns = _close_ns(to_start_ns), _close_ns(to_end_ns)
        buckets = _EDGE_BUCKETS[to_start_ns // 1000] * 3 + _EDGE_BUCKETS[to_end_ns // 1000]
        self._direct.add(pairs * 9 + buckets, to_start_ns - to_end_ns)
        self._count_circumstances(batch, rows, pairs)

        pairs, gaps_ns = self._successions(batch)
        if self._frequent:
            self._frequent.add(pairs, np.ones_like(pairs))
            return
        self._count_indirect(pairs, gaps_ns)
        if self._indirect.fewest_keys > 5 * MOST_INDIRECT_EDGES:
            self._stop_counting_all()

    def result(self) -> CallGraph:
        """With too many pairs, it reads the calls again to count the frequent ones exactly."""
        if len(np.unique(self._indirect.columns()[0] // 5)) > MOST_INDIRECT_EDGES:
            self._stop_counting_all()
        if self._frequent:
            kept = self._frequent.result()
            for pairs, gaps_ns in map(self._successions, self.results.batches()):
                rows = np.isin(pairs, kept)
                self._count_indirect(pairs[rows], gaps_ns[rows])
        called = {call.id for call in self.results.of(Statistics)}
        quota = self._quota if self._frequent else None
        pairs_seen = (divmod(key, self.scope.function_slots) for key in self._enclaves.counts())
        enclaves = grouped((function_id, enclave_id) for enclave_id, function_id in pairs_seen)
        return CallGraph(
            self._direct_edges(called),
            self._indirect_edges(called),
            quota,
            {function_id: frozenset(ids) for function_id, ids in enclaves.items()},
        )

    def _count_circumstances(self, batch: Batch, rows: Column, pairs: Column) -> None:
        """What tells whether advice can be applied. `rows` are the nested calls."""
        calls, size = batch.calls, self.scope.function_slots
        is_first = (calls.previous_function_id == NONE) & (calls.depth > 0)
        self._nesting.add(calls.parent_function_id[positions(is_first & batch.parent_selected)])
        is_close = _close_ns(calls.gap_ns[rows]) < _CLOSE_US * 1000
        is_repeat = (calls.previous_function_id == calls.function_id)[rows]
        self._close.add((pairs * 2 + is_repeat)[is_close])
        if len(self.trace.enclaves) > 1:
            self._foreign.add(pairs[(calls.enclave_id != calls.parent_enclave_id)[rows]])
            self._enclaves.add((calls.enclave_id * size + calls.function_id)[batch.selected])

    def _successions(self, batch: Batch) -> tuple[Column, Column]:
        """Each call that follows another: the pair of functions, and the gap."""
        calls, scope = batch.calls, self.scope
        made = batch.selected & ~batch.failed
        rows = np.flatnonzero(made & scope.functions[calls.previous_function_id])
        pairs = calls.previous_function_id[rows] * scope.function_slots + calls.function_id[rows]
        return pairs, calls.gap_ns[rows]

    def _count_indirect(self, pairs: Column, gaps_ns: Column) -> None:
        self._indirect.add(pairs * 5 + _GAP_BUCKETS[_close_ns(gaps_ns) // 1000], gaps_ns)

    def _stop_counting_all(self) -> None:
        keys, counts, _ = self._indirect.columns()
        self._frequent = FrequentPairs(self.scope.function_slots, self._quota)
        self._frequent.add(keys // 5, counts)
        self._indirect = Tally(np.add)

    def _direct_edges(self, called: set[int]) -> tuple[DirectEdge, ...]:
        starts: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0] * 3)
        ends: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0] * 3)
        lateness_ns: dict[tuple[int, int], int] = defaultdict(int)
        size = self.scope.function_slots
        for key, count, total_ns in self._direct.rows():
            pair = divmod(key // 9, size)
            starts[pair][key % 9 // 3] += count
            ends[pair][key % 3] += count
            lateness_ns[pair] += total_ns
        nesting, close, foreign = (t.counts() for t in (self._nesting, self._close, self._foreign))
        return tuple(
            DirectEdge(
                *pair,
                count=sum(start),
                near_start=(start[0], start[1]),
                near_end=(ends[pair][0], ends[pair][1]),
                lateness_total_ns=lateness_ns[pair],
                nesting_parents=nesting.get(pair[0], 1),
                repeated=close.get(2 * (key := pair[0] * size + pair[1]) + 1, 0),
                following=close.get(2 * key, 0),
                foreign=foreign.get(key, 0),
            )
            for pair, start in starts.items()
            if pair[0] in called
        )

    def _indirect_edges(self, called: set[int]) -> tuple[IndirectEdge, ...]:
        gaps: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0] * 5)
        close_ns: dict[tuple[int, int], int] = defaultdict(int)
        for key, count, total_ns in self._indirect.rows():
            pair, bucket = divmod(key // 5, self.scope.function_slots), key % 5
            gaps[pair][bucket] = count
            close_ns[pair] += total_ns if bucket < 4 else 0
        return tuple(
            IndirectEdge(*pair, sum(n), (n[0], n[1], n[2], n[3]), close_ns[pair])
            for pair, n in gaps.items()
            if pair[0] in called
        )


def _close_ns(distances_ns: Column) -> Column:
    # Seen as unsigned, a negative distance, which means "unknown", is far away.
    return np.minimum(distances_ns.view(np.uint64), _CLOSE_US * 1000).view(np.int64)
