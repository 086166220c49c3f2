"""Which calls follow which, and how closely."""

from collections import defaultdict

import numpy as np

from sgxperf.analysis.calls.distances import buckets_by_us, close_ns
from sgxperf.analysis.calls.result import IndirectEdge
from sgxperf.analysis.calls.statistics import Statistics
from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.analysis.streaming.frequent_pairs import FrequentPairs
from sgxperf.trace.columns import Column

# Any function can follow any other, so thousands of them can make millions of pairs.
MOST_INDIRECT_EDGES = 50_000
_BUCKETS = buckets_by_us(1, 5, 10, 20)
_BUCKET_COUNT = 5


class IndirectEdges(Accumulator[tuple[tuple[IndirectEdge, ...], int | None]]):
    """With too many pairs, it reads the calls again to count the usual ones exactly. It then also
    gives the number of predecessors that each function keeps."""

    needs = (Statistics,)

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._gaps = Tally(np.add)  # by pair and bucket
        self._usual: FrequentPairs | None = None  # stands in once there are too many pairs

    def add(self, batch: Batch) -> None:
        pairs, gaps_ns = self._successions(batch)
        if self._usual:
            self._usual.add(pairs, np.ones_like(pairs))
            return
        self._count(pairs, gaps_ns)
        if self._gaps.fewest_keys > _BUCKET_COUNT * MOST_INDIRECT_EDGES:
            self._stop_counting_all()

    def result(self) -> tuple[tuple[IndirectEdge, ...], int | None]:
        if len(np.unique(self._gaps.columns()[0] // _BUCKET_COUNT)) > MOST_INDIRECT_EDGES:
            self._stop_counting_all()
        if self._usual:
            kept = self._usual.result()
            for pairs, gaps_ns in map(self._successions, self.results.batches()):
                rows = np.isin(pairs, kept)
                self._count(pairs[rows], gaps_ns[rows])
        return self._edges(), self._usual.quota if self._usual else None

    def _successions(self, batch: Batch) -> tuple[Column, Column]:
        """Each call that follows another: the pair of functions, and the gap."""
        calls, scope = batch.calls, self.scope
        made = batch.selected & ~batch.failed
        rows = np.flatnonzero(made & scope.functions[calls.previous_function_id])
        pairs = calls.previous_function_id[rows] * scope.function_slots + calls.function_id[rows]
        return pairs, calls.gap_ns[rows]

    def _count(self, pairs: Column, gaps_ns: Column) -> None:
        self._gaps.add(pairs * _BUCKET_COUNT + _BUCKETS[close_ns(gaps_ns) // 1000], gaps_ns)

    def _stop_counting_all(self) -> None:
        keys, counts, _ = self._gaps.columns()
        self._usual = FrequentPairs.within(self.scope.function_slots, MOST_INDIRECT_EDGES)
        self._usual.add(keys // _BUCKET_COUNT, counts)
        self._gaps = Tally(np.add)

    def _edges(self) -> tuple[IndirectEdge, ...]:
        called = {call.id for call in self.results.of(Statistics)}
        counts: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0] * _BUCKET_COUNT)
        close_total_ns: dict[tuple[int, int], int] = defaultdict(int)
        for key, count, total_ns in self._gaps.rows():
            packed, bucket = divmod(key, _BUCKET_COUNT)
            pair = divmod(packed, self.scope.function_slots)
            counts[pair][bucket] = count
            close_total_ns[pair] += total_ns if bucket < _BUCKET_COUNT - 1 else 0
        return tuple(
            IndirectEdge(*pair, sum(n), (n[0], n[1], n[2], n[3]), close_total_ns[pair])
            for pair, n in counts.items()
            if pair[0] in called
        )
