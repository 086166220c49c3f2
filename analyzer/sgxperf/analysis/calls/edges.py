"""The call graph: direct and indirect parents, with the distances that the paper's tests need."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from sgxperf.analysis.calls.result import CallGraph, DirectEdge, IndirectEdge, RareParents
from sgxperf.analysis.calls.statistics import Statistics
from sgxperf.analysis.streaming import Accumulator, Batch, Results, Scope, Tally
from sgxperf.analysis.streaming.frequent_pairs import FrequentPairs
from sgxperf.grouping import grouped
from sgxperf.trace.columns import NONE, Column, positions

# Any function can follow or enclose any other, so thousands of them can make millions of pairs.
MOST_INDIRECT_EDGES = 50_000
MOST_DIRECT_EDGES = 50_000
_CLOSE_US = 20
# By whole microseconds. The last bucket of each is "further, or unknown".
_EDGE_BUCKETS = np.searchsorted([10, 20], np.arange(_CLOSE_US + 1), "right")
_GAP_BUCKETS = np.searchsorted([1, 5, 10, 20], np.arange(_CLOSE_US + 1), "right")


class EdgeCounter(Accumulator[CallGraph]):
    needs = (Statistics,)

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._direct = _DirectCounts(self.scope)
        self._indirect = Tally(np.add)
        self._nesting = Tally()  # by the parent's function
        self._enclaves = Tally()  # by enclave and function
        # These two stand in once there are too many pairs.
        self._parents: FrequentPairs | None = None
        self._frequent: FrequentPairs | None = None

    def add(self, batch: Batch) -> None:
        calls, size = batch.calls, self.scope.function_slots
        is_first = (calls.previous_function_id == NONE) & (calls.depth > 0)
        self._nesting.add(calls.parent_function_id[positions(is_first & batch.parent_selected)])
        if len(self.trace.enclaves) > 1:
            self._enclaves.add((calls.enclave_id * size + calls.function_id)[batch.selected])

        rows, pairs = self._nested(batch)
        if self._parents:
            self._parents.add(pairs, np.ones_like(pairs))
        else:
            self._direct.add(batch, rows, pairs)
            if self._direct.places.fewest_keys > 9 * MOST_DIRECT_EDGES:
                self._stop_counting_all_parents()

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
        if len(np.unique(self._direct.places.columns()[0] // 9)) > MOST_DIRECT_EDGES:
            self._stop_counting_all_parents()
        rare = self._count_usual_parents(self._parents) if self._parents else None
        called = {call.id for call in self.results.of(Statistics)}
        quota = self._frequent.quota if self._frequent else None
        pairs_seen = (divmod(key, self.scope.function_slots) for key in self._enclaves.counts())
        enclaves = grouped((function_id, enclave_id) for enclave_id, function_id in pairs_seen)
        return CallGraph(
            tuple(e for e in self._direct.edges(self._nesting.counts()) if e.parent_id in called),
            rare,
            self._indirect_edges(called),
            quota,
            {function_id: frozenset(ids) for function_id, ids in enclaves.items()},
        )

    def _nested(self, batch: Batch) -> tuple[Column, Column]:
        """Each call that lies in another: its row, and the pair of functions."""
        calls, scope = batch.calls, self.scope
        made = batch.selected & ~batch.failed
        rows = np.flatnonzero(made & scope.functions[calls.parent_function_id])
        return rows, calls.parent_function_id[rows] * scope.function_slots + calls.function_id[rows]

    def _stop_counting_all_parents(self) -> None:
        keys, counts, _ = self._direct.places.columns()
        self._parents = FrequentPairs.within(self.scope.function_slots, MOST_DIRECT_EDGES)
        self._parents.add(keys // 9, counts)
        self._direct = _DirectCounts(self.scope)

    def _count_usual_parents(self, parents: FrequentPairs) -> RareParents:
        size, kept = self.scope.function_slots, parents.result()
        is_steady, is_called = np.zeros(size, np.int64), np.zeros(size, bool)
        for call in self.results.of(Statistics):
            is_steady[call.id], is_called[call.id] = not call.is_scheduled, True
        rest, by_parent = _DirectCounts(self.scope), Tally(np.add)
        for batch in self.results.batches():
            rows, pairs = self._nested(batch)
            is_kept = np.isin(pairs, kept)
            self._direct.add(batch, rows[is_kept], pairs[is_kept])
            is_rare = ~is_kept & is_called[pairs // size]
            rows, children = rows[is_rare], pairs[is_rare] % size
            rest.add(batch, rows, NONE * size + children)
            by_parent.add(batch.calls.parent_function_id[rows], is_steady[children])
        by_child = {edge.child_id: edge for edge in rest.edges({})}
        steady = {parent_id: count for parent_id, _, count in by_parent.rows()}
        return RareParents(parents.quota, by_child, by_parent.counts(), steady)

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
        self._frequent = FrequentPairs.within(self.scope.function_slots, MOST_INDIRECT_EDGES)
        self._frequent.add(keys // 5, counts)
        self._indirect = Tally(np.add)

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


class _DirectCounts:
    """All are by direct edge."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.places = Tally(np.add)  # and by the distances to the parent's start and end
        self._close = Tally()  # and by whether the call before is the same
        self._foreign = Tally()

    def add(self, batch: Batch, rows: Column, pairs: Column) -> None:
        calls = batch.calls
        to_start_ns = calls.start_ns[rows] - calls.parent_start_ns[rows]
        duration_ns, parent_ns = calls.duration_ns[rows], calls.parent_duration_ns[rows]
        to_end_ns = np.where(duration_ns == NONE, NONE, parent_ns - to_start_ns - duration_ns)
        to_start_ns, to_end_ns = _close_ns(to_start_ns), _close_ns(to_end_ns)
        buckets = _EDGE_BUCKETS[to_start_ns // 1000] * 3 + _EDGE_BUCKETS[to_end_ns // 1000]
        self.places.add(pairs * 9 + buckets, to_start_ns - to_end_ns)
        # These tell whether advice can be applied.
        is_close = _close_ns(calls.gap_ns[rows]) < _CLOSE_US * 1000
        is_repeat = (calls.previous_function_id == calls.function_id)[rows]
        self._close.add((pairs * 2 + is_repeat)[is_close])
        if len(self._scope.trace.enclaves) > 1:
            self._foreign.add(pairs[(calls.enclave_id != calls.parent_enclave_id)[rows]])

    def edges(self, nesting_parents: Mapping[int, int]) -> Iterator[DirectEdge]:
        starts: dict[int, list[int]] = defaultdict(lambda: [0] * 3)
        ends: dict[int, list[int]] = defaultdict(lambda: [0] * 3)
        lateness_ns: dict[int, int] = defaultdict(int)
        for key, count, total_ns in self.places.rows():
            starts[key // 9][key % 9 // 3] += count
            ends[key // 9][key % 3] += count
            lateness_ns[key // 9] += total_ns
        close, foreign = self._close.counts(), self._foreign.counts()
        for pair, start in starts.items():
            parent_id, child_id = divmod(pair, self._scope.function_slots)
            yield DirectEdge(
                parent_id,
                child_id,
                count=sum(start),
                near_start=(start[0], start[1]),
                near_end=(ends[pair][0], ends[pair][1]),
                lateness_total_ns=lateness_ns[pair],
                nesting_parents=nesting_parents.get(parent_id, 1),
                repeated=close.get(2 * pair + 1, 0),
                following=close.get(2 * pair, 0),
                foreign=foreign.get(pair, 0),
            )


def _close_ns(distances_ns: Column) -> Column:
    # Seen as unsigned, a negative distance, which means "unknown", is far away.
    return np.minimum(distances_ns.view(np.uint64), _CLOSE_US * 1000).view(np.int64)
