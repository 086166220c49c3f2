"""Which calls run inside which, and how near to the start and the end of those."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from sgxperf.analysis.calls.distances import CLOSE_NS, buckets_by_us, close_ns
from sgxperf.analysis.calls.result import DirectEdge, RareParents
from sgxperf.analysis.calls.statistics import Statistics
from sgxperf.analysis.streaming import Accumulator, Batch, Results, Scope, Tally
from sgxperf.analysis.streaming.frequent_pairs import FrequentPairs
from sgxperf.trace.columns import NONE, Column, positions

# Any function can enclose any other, so thousands of them can make millions of pairs.
MOST_DIRECT_EDGES = 50_000
_BUCKETS = buckets_by_us(10, 20)
_PLACES = 3 * 3  # a bucket from the parent's start, and one to its end


class DirectEdges(Accumulator[tuple[tuple[DirectEdge, ...], RareParents | None]]):
    """With too many pairs, it reads the calls again to count the usual ones exactly."""

    needs = (Statistics,)

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._counts = _DirectCounts(self.scope)
        self._nesting = Tally()  # by the parent's function
        self._usual: FrequentPairs | None = None  # stands in once there are too many pairs

    def add(self, batch: Batch) -> None:
        calls = batch.calls
        is_first = (calls.previous_function_id == NONE) & (calls.depth > 0)
        self._nesting.add(calls.parent_function_id[positions(is_first & batch.parent_selected)])
        rows, pairs = self._nested(batch)
        if self._usual:
            self._usual.add(pairs, np.ones_like(pairs))
            return
        self._counts.add(batch, rows, pairs)
        if self._counts.places.fewest_keys > _PLACES * MOST_DIRECT_EDGES:
            self._stop_counting_all()

    def result(self) -> tuple[tuple[DirectEdge, ...], RareParents | None]:
        if len(np.unique(self._counts.places.columns()[0] // _PLACES)) > MOST_DIRECT_EDGES:
            self._stop_counting_all()
        rare = self._count_usual(self._usual) if self._usual else None
        called = {call.id for call in self.results.of(Statistics)}
        edges = self._counts.edges(self._nesting.counts())
        return tuple(edge for edge in edges if edge.parent_id in called), rare

    def _nested(self, batch: Batch) -> tuple[Column, Column]:
        """Each call that lies in another: its row, and the pair of functions."""
        calls, scope = batch.calls, self.scope
        made = batch.selected & ~batch.failed
        rows = np.flatnonzero(made & scope.functions[calls.parent_function_id])
        return rows, calls.parent_function_id[rows] * scope.function_slots + calls.function_id[rows]

    def _stop_counting_all(self) -> None:
        keys, counts, _ = self._counts.places.columns()
        self._usual = FrequentPairs.within(self.scope.function_slots, MOST_DIRECT_EDGES)
        self._usual.add(keys // _PLACES, counts)
        self._counts = _DirectCounts(self.scope)

    def _count_usual(self, usual: FrequentPairs) -> RareParents:
        size, kept = self.scope.function_slots, usual.result()
        is_steady, is_called = np.zeros(size, np.int64), np.zeros(size, bool)
        for call in self.results.of(Statistics):
            is_steady[call.id], is_called[call.id] = not call.is_scheduled, True
        rest, by_parent = _DirectCounts(self.scope), Tally(np.add)
        for batch in self.results.batches():
            rows, pairs = self._nested(batch)
            is_kept = np.isin(pairs, kept)
            self._counts.add(batch, rows[is_kept], pairs[is_kept])
            is_rare = ~is_kept & is_called[pairs // size]
            rows, children = rows[is_rare], pairs[is_rare] % size
            rest.add(batch, rows, NONE * size + children)
            by_parent.add(batch.calls.parent_function_id[rows], is_steady[children])
        by_child = {edge.child_id: edge for edge in rest.edges({})}
        steady = {parent_id: count for parent_id, _, count in by_parent.rows()}
        return RareParents(usual.quota, by_child, by_parent.counts(), steady)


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
        to_start_ns, to_end_ns = close_ns(to_start_ns), close_ns(to_end_ns)
        buckets = _BUCKETS[to_start_ns // 1000] * 3 + _BUCKETS[to_end_ns // 1000]
        self.places.add(pairs * _PLACES + buckets, to_start_ns - to_end_ns)
        # These tell whether advice can be applied.
        is_close = close_ns(calls.gap_ns[rows]) < CLOSE_NS
        is_repeat = (calls.previous_function_id == calls.function_id)[rows]
        self._close.add((pairs * 2 + is_repeat)[is_close])
        if len(self._scope.trace.enclaves) > 1:
            self._foreign.add(pairs[(calls.enclave_id != calls.parent_enclave_id)[rows]])

    def edges(self, nesting_parents: Mapping[int, int]) -> Iterator[DirectEdge]:
        starts: dict[int, list[int]] = defaultdict(lambda: [0] * 3)
        ends: dict[int, list[int]] = defaultdict(lambda: [0] * 3)
        lateness_ns: dict[int, int] = defaultdict(int)
        for key, count, total_ns in self.places.rows():
            starts[key // _PLACES][key % _PLACES // 3] += count
            ends[key // _PLACES][key % 3] += count
            lateness_ns[key // _PLACES] += total_ns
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
