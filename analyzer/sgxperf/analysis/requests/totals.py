"""What the first pass learns of requests: the calls inside each ecall, and the pauses between."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from sgxperf.analysis.calls.topic import CallTopic
from sgxperf.analysis.locks.topic import LockTopic
from sgxperf.analysis.requests.heads import Heads
from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.analysis.streaming.frequent_pairs import FrequentPairs
from sgxperf.analysis.streaming.groups import by_thread, sums
from sgxperf.analysis.waits.topic import WaitTopic
from sgxperf.trace.columns import NONE, Column

# A shorter gap between two ecalls is the host's work on the same request.
PAUSE_NS = 100_000
OCTAVES = 24
MOST_KEPT_CALLS = 1 << 18
MOST_USES = 50_000  # pairs of a top-level ecall and a function inside it


@dataclass
class Use:
    """Of one function, over some requests."""

    calls: int = 0
    transitions: int = 0
    total_ns: int = 0
    own_ns: int = 0


@dataclass(frozen=True)
class Totals:
    nested: dict[int, dict[int, Use]]  # by top-level ecall, then by function
    # With too many pairs, each ecall keeps only the functions that take most of its time. Of the
    # others, those of one sort are summed under the id of any function of that sort.
    others: dict[int, dict[int, Use]]
    functions_kept: int | None
    nested_ns: Column  # by function: its time inside requests
    pauses: Column  # by octave: how many gaps before a top-level ecall reach PAUSE_NS << octave
    pause_ns_before: dict[int, int]  # by ecall
    batches: list[Batch] | None  # of a small trace, which need not be read again


class RequestTotals(Accumulator[Totals]):
    needs = (CallTopic, LockTopic, WaitTopic)

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._roots = Heads(self.scope.thread_slots)
        self._uses = _Uses(self.scope.function_slots)
        self._usual: FrequentPairs | None = None  # stands in once there are too many pairs
        self._pauses = Tally(np.add)  # by function and octave
        self._batches: list[Batch] | None = None
        if self.trace.call_count <= MOST_KEPT_CALLS:
            self._batches = []

    def add(self, batch: Batch) -> None:
        calls, slots = batch.calls, self.scope.function_slots
        if self._batches is not None:
            self._batches.append(batch)
        rows = np.flatnonzero(calls.gap_ns >= PAUSE_NS)
        rows = rows[(calls.depth[rows] == 0) & batch.is_ecall[rows] & batch.selected[rows]]
        octaves = np.log2(calls.gap_ns[rows] // PAUSE_NS).astype(np.int64).clip(max=OCTAVES - 1)
        self._pauses.add(calls.function_id[rows] * OCTAVES + octaves, calls.gap_ns[rows])

        rows, roots = self._with_roots(batch)
        if self._usual:
            spent_ns = np.maximum(calls.duration_ns[rows], 0) + 1
            self._usual.add(calls.function_id[rows] * slots + roots, spent_ns)
        else:
            self._uses.add(batch, rows, roots, lambda _, function_ids: function_ids)
            if self._uses.nested.fewest_keys > MOST_USES:
                self._stop_counting_all()

    def _stop_counting_all(self) -> None:
        slots = self.scope.function_slots
        keys, counts, spent_ns = self._uses.nested.columns()
        self._usual = FrequentPairs.within(slots, MOST_USES)
        self._usual.add(keys % (2 * slots) * slots + keys // (2 * slots), spent_ns + counts)
        self._uses = _Uses(slots)

    def _count_usual(self, usual: FrequentPairs) -> Column:
        """Reads the calls again. Gives each function's time inside requests."""
        slots, kept, stand_ins = self.scope.function_slots, usual.result(), self._stand_ins()

        def counted_as(roots: Column, function_ids: Column) -> Column:
            is_kept = np.isin(function_ids * slots + roots, kept) | (function_ids == roots)
            return np.where(is_kept, function_ids, slots + stand_ins[function_ids])

        self._roots, nested_ns = Heads(self.scope.thread_slots), np.zeros(slots, np.int64)
        for batch in self._batches or self.results.batches():
            rows, roots = self._with_roots(batch)
            self._uses.add(batch, rows, roots, counted_as)
            calls = batch.calls
            nested_ns += sums(calls.function_id[rows], calls.duration_ns[rows].clip(0), slots)
        return nested_ns

    def _stand_ins(self) -> Column:
        """For each function, the first one whose time counts towards the same part."""
        roles, idle_ids = self.results.of(LockTopic).roles, idle_function_ids(self.results)
        firsts: dict[object, int] = {}
        stand_ins = np.zeros(self.scope.function_slots, np.int64)
        for id_, function in self.trace.functions.items():
            sort = function.kind, roles[id_] == "sleep", id_ in idle_ids, self.scope.is_runtime[id_]
            stand_ins[id_] = firsts.setdefault(sort, id_)
        return stand_ins

    def _with_roots(self, batch: Batch) -> tuple[Column, Column]:
        """The nested calls of requests, each with its top-level ecall.

        A call one level down names that itself. Only deeper ones need their thread's history.
        """
        calls = batch.calls
        is_child = calls.depth == 1
        in_request = batch.parent_selected & (calls.parent_status <= 0)
        in_request &= calls.parent_duration_ns != NONE
        if calls.depth.max() <= 1:
            rows = np.flatnonzero(in_request)
            roots = calls.parent_function_id[rows]
            # The next batch may begin deep inside a thread's last call.
            last = np.flatnonzero(calls.thread_id != np.roll(calls.thread_id, -1))
            last = np.append(last, len(calls) - 1)
            latest = np.where(in_request[last], calls.parent_function_id[last], NONE)
            self._roots.latest[calls.thread_id[last]] = latest
            return rows, roots
        order = by_thread(calls.thread_id)
        own = np.where(is_child & in_request, calls.parent_function_id, NONE)
        roots = self._roots.spread(calls.thread_id[order], calls.depth[order] <= 1, own[order])
        return np.arange(len(calls))[order][roots != NONE], roots[roots != NONE]

    def result(self) -> Totals:
        slots = self.scope.function_slots
        if len(self._uses.nested.columns()[0]) > MOST_USES:
            self._stop_counting_all()
        if self._usual:
            nested_ns = self._count_usual(self._usual)
        else:
            keys, _, spent_ns = self._uses.nested.columns()
            nested_ns = sums(keys % (2 * slots), spent_ns, slots)
        nested: dict[int, dict[int, Use]] = defaultdict(dict)
        others: dict[int, dict[int, Use]] = defaultdict(dict)
        for root_id, counted_as, use in self._uses.rows():
            is_other, function_id = divmod(counted_as, slots)
            if not self.scope.is_runtime[function_id]:
                (others if is_other else nested)[root_id][function_id] = use
        pauses = np.zeros(OCTAVES, np.int64)
        before_ns: dict[int, int] = defaultdict(int)
        for key, count, time_ns in self._pauses.rows():
            pauses[: key % OCTAVES + 1] += count
            before_ns[key // OCTAVES] += time_ns
        quota = self._usual.quota if self._usual else None
        return Totals(
            dict(nested), dict(others), quota, nested_ns, pauses, dict(before_ns), self._batches
        )


class _Uses:
    """By root, and by a number below `2 * slots` that stands for the function."""

    def __init__(self, slots: int) -> None:
        self._width = 2 * slots
        self.nested, self._children, self._uncrossed = Tally(np.add), Tally(np.add), Tally()

    def add(
        self,
        batch: Batch,
        rows: Column,
        roots: Column,
        counted_as: Callable[[Column, Column], Column],
    ) -> None:
        calls = batch.calls
        keys = roots * self._width + counted_as(roots, calls.function_id[rows])
        durations_ns = np.maximum(calls.duration_ns[rows], 0)
        self.nested.add(keys, durations_ns)
        if not batch.crossed.all():
            self._uncrossed.add(keys[~batch.crossed[rows]])
        if calls.depth.max() > 1:
            deep = np.flatnonzero(calls.depth[rows] > 1)
            parents = counted_as(roots[deep], calls.parent_function_id[rows[deep]])
            self._children.add(roots[deep] * self._width + parents, durations_ns[deep])

    def rows(self) -> Iterator[tuple[int, int, Use]]:
        uncrossed = self._uncrossed.counts()
        children_ns = {key: time_ns for key, _, time_ns in self._children.rows()}
        for key, count, time_ns in self.nested.rows():
            own_ns = max(time_ns - children_ns.get(key, 0), 0)
            use = Use(count, count - uncrossed.get(key, 0), time_ns, own_ns)
            yield key // self._width, key % self._width, use


def idle_function_ids(results: Results) -> frozenset[int]:
    """Those that mostly wait for something to do."""
    idle_ns = results.of(WaitTopic).all_idle_by_function
    calls = results.of(CallTopic).functions
    return frozenset(call.id for call in calls if 2 * idle_ns.get(call.id, 0) > call.own_ns)
