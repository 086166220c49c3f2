"""Cuts the stream of calls into single requests, and keeps a bounded number of them.

Once there are too many, a request is kept with a chance in proportion to its time, and stands for
those that were not. So every slow one stays, and sums over the kept ones are unbiased.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sgxperf.analysis.requests.heads import Heads
from sgxperf.analysis.requests.unit import Unit
from sgxperf.analysis.streaming import Batch, Scope, Tally
from sgxperf.analysis.streaming.groups import by_thread, ranks_in_groups, sums
from sgxperf.trace.columns import NONE, Calls, Column, Columns, Mask, mask_by_id

MOST_CELLS = 400_000
Floats = NDArray[np.float64]
_GOLDEN_STEP = np.uint64(0x9E37_79B9_7F4A_7C15)


@dataclass(frozen=True, eq=False)
class Openers(Columns):
    """The call that begins each request."""

    id: Column
    thread_id: Column
    enclave_id: Column
    function_id: Column
    site_id: Column
    start_ns: Column


@dataclass(frozen=True, eq=False)
class Cells(Columns):
    """The calls of one function in one request."""

    request: Column  # its opener's id; in a finished table, its row
    function_id: Column
    calls: Column
    transitions: Column
    own_ns: Column
    end_ns: Column
    longest_ns: Column
    before_longest: Column  # how many of the calls


@dataclass(frozen=True, eq=False)
class Table:
    """Requests by thread and start, and their cells by request and function."""

    openers: Openers
    cells: Cells
    time_ns: Column
    end_ns: Column
    weight: Floats  # for how many requests each stands
    # Whether it is the first request of its enclave, of its function there, and of its thread.
    is_first: tuple[Mask, Mask, Mask]

    def __len__(self) -> int:
        return len(self.time_ns)

    def holding(self, thread_ids: Column, times_ns: Column) -> Column:
        """The request in which each moment of a thread lies, or NONE."""
        # Complex numbers sort by one part and then by the other.
        origin_ns = self.openers.start_ns.min()
        starts = self.openers.thread_id + 1j * (self.openers.start_ns - origin_ns)
        rows = np.searchsorted(starts, thread_ids + 1j * (times_ns - origin_ns), "right") - 1
        is_inside = (self.openers.thread_id[rows] == thread_ids) & (times_ns < self.end_ns[rows])
        return np.where(is_inside & (rows >= 0), rows, NONE)

    def sum_by_request(self, of_cells: Column) -> Column:
        return sums(self.cells.request, of_cells, len(self))

    def percentiles(self, values: Column, rows: Column, *percents: int) -> list[int]:
        """By nearest rank, among these requests."""
        rows = rows[np.argsort(values[rows])]
        ranks = np.cumsum(self.weight[rows])
        found = np.searchsorted(ranks, [ranks[-1] * percent / 100 for percent in percents])
        return [int(value) for value in values[rows[found.clip(max=len(rows) - 1)]]]


def cut_requests(
    batches: Iterable[Batch], scope: Scope, unit: Unit | None, idle_ids: frozenset[int]
) -> Table:
    """Without a unit, each top-level ecall is a request. The time of `idle_ids` is left out."""
    cutter = _Cutter(scope, unit, idle_ids)
    for batch in batches:
        cutter.add(batch)
    return cutter.table()


class _Cutter:
    def __init__(self, scope: Scope, unit: Unit | None, idle_ids: frozenset[int]) -> None:
        def marked(ids: frozenset[int]) -> Mask:
            return mask_by_id(scope.trace.functions, lambda function: function.id in ids)

        self._scope, self._unit = scope, unit
        self._opens = marked(unit.opener_ids if unit else frozenset())
        self._is_loop = marked(unit.loop_ids if unit else frozenset())
        self._is_left_out = marked(unit.set_up_ids if unit else frozenset()) | scope.is_runtime
        self._is_idle = marked(idle_ids)
        self._heads = Heads(scope.thread_slots)
        self._openers: list[Openers] = []
        self._cells: list[Cells] = []
        self._cell_count, self._limit = 0, MOST_CELLS
        self._sure_ns = 0  # a request of this length is always kept
        self._enclave_slots = len(scope.enclaves)
        self._firsts = [Tally(np.minimum) for _ in range(3)]

    def add(self, batch: Batch) -> None:
        is_head, opens, is_member = self._roles(batch)
        order = by_thread(batch.calls.thread_id)
        calls = batch.calls.take(order)
        is_head, opens, is_member = is_head[order], opens[order], is_member[order]
        requests = self._heads.spread(calls.thread_id, is_head, np.where(opens, calls.id, NONE))
        is_member &= requests != NONE

        own_ns = np.maximum(calls.duration_ns, 0) * is_member
        for_parent_ns = -own_ns * (calls.depth > 0)
        starts_ns = calls.start_ns
        if self._unit:
            for_parent_ns *= (
                batch.parent_selected[order] & ~self._is_left_out[calls.parent_function_id]
            )
        if self._is_loop.any():
            # A loop's own time lies in the gaps between its calls, each part of one request.
            in_loop = self._is_loop[calls.parent_function_id]
            gaps_ns = np.maximum(calls.gap_ns, 0) * in_loop
            for_parent_ns = np.where(in_loop, gaps_ns * is_member, for_parent_ns)
            own_ns *= ~self._is_loop[calls.function_id]
            starts_ns = starts_ns - gaps_ns
        ends_ns = calls.start_ns + own_ns
        if self._is_idle.any():
            own_ns *= ~self._is_idle[calls.function_id]
            for_parent_ns *= ~self._is_idle[calls.parent_function_id]

        self._note_firsts(calls, starts_ns, np.flatnonzero(opens))
        if self._sure_ns:
            is_member &= self._may_stay(calls, requests, own_ns + for_parent_ns)
        rows = np.flatnonzero(opens & is_member)
        columns = {name: getattr(calls, name)[rows] for name in Openers.names()}
        self._openers.append(Openers(**{**columns, "start_ns": starts_ns[rows]}))

        rows = np.flatnonzero(is_member)
        ones, crossed = np.ones_like(rows), batch.crossed[order][rows].astype(np.int64)
        own = Cells(
            *(requests[rows], calls.function_id[rows], ones, crossed),
            *(own_ns[rows], ends_ns[rows], own_ns[rows], 0 * ones),
        )
        rows = rows[for_parent_ns[rows] != 0]
        zeros = np.zeros_like(rows)
        of_parents = Cells(
            *(requests[rows], calls.parent_function_id[rows], zeros, zeros),
            *(for_parent_ns[rows], zeros, zeros, zeros),
        )
        self._cells.append(_merged([own, of_parents]))
        self._cell_count += len(self._cells[-1])
        if self._cell_count > self._limit:
            self._thin()

    def _roles(self, batch: Batch) -> tuple[Mask, Mask, Mask]:
        """Which calls end the request before them, which begin one, and which count in one."""
        calls = batch.calls
        is_member, is_root = ~self._is_left_out[calls.function_id], calls.depth == 0
        if not self._unit:
            return is_root, is_root & batch.timed & batch.is_ecall, is_member
        opens = self._opens[calls.function_id] & batch.timed
        opens &= is_root | self._is_loop[calls.parent_function_id]
        return opens, opens, is_member & batch.selected

    def _first_keys(self, calls: Calls | Openers, rows: Column | slice) -> list[Column]:
        enclaves = calls.enclave_id[rows]
        of_function = calls.function_id[rows] * self._enclave_slots + enclaves
        return [enclaves, of_function, calls.thread_id[rows]]

    def _note_firsts(self, calls: Calls, starts_ns: Column, rows: Column) -> None:
        for firsts, keys in zip(self._firsts, self._first_keys(calls, rows), strict=True):
            firsts.add(keys, starts_ns[rows])

    def _may_stay(self, calls: Calls, requests: Column, times_ns: Column) -> Mask:
        """Drops what `_thin` would, before it costs a sort. That needs a request's whole time."""
        starts = np.flatnonzero(np.diff(requests, prepend=NONE - 1))
        ids = requests[starts]
        is_whole = (calls.id[starts] == ids) & (self._heads.latest[calls.thread_id[starts]] != ids)
        stays = ~is_whole | (_priority(ids, np.add.reduceat(times_ns, starts)) >= self._sure_ns)
        return np.repeat(stays, np.diff(starts, append=len(requests)))

    def _gathered(self) -> tuple[Openers, Cells, Column, Column]:
        """With each cell's row among the openers, and each request's time."""
        openers, cells = Openers.joined(self._openers), _merged(self._cells)
        openers = openers.take(np.argsort(openers.id, kind="stable"))
        rows = np.searchsorted(openers.id, cells.request)
        return openers, cells, rows, sums(rows, cells.own_ns, len(openers))

    def _thin(self) -> None:
        openers, cells, rows, times_ns = self._gathered()
        priorities = _priority(openers.id, times_ns)
        is_open = self._heads.latest[openers.thread_id] == openers.id
        closed = priorities[rows][~is_open[rows]]
        if (surplus := len(closed) - MOST_CELLS // 2) > 0:
            self._sure_ns = max(self._sure_ns, int(np.partition(closed, surplus)[surplus]))
        stays = is_open | (priorities >= self._sure_ns)
        self._openers, self._cells = [openers.take(stays)], [cells.take(stays[rows])]
        self._cell_count = len(self._cells[0])
        # Very many threads could keep the table full with their open requests.
        self._limit = max(MOST_CELLS, 2 * self._cell_count)

    def table(self) -> Table:
        openers, cells, rows, times_ns = self._gathered()
        kept = np.flatnonzero(_priority(openers.id, times_ns) >= self._sure_ns)
        kept = kept[np.argsort(openers.thread_id[kept], kind="stable")]
        new_rows = np.full(len(openers), NONE)
        new_rows[kept] = np.arange(len(kept))
        cells = replace(cells, request=new_rows[rows], own_ns=np.maximum(cells.own_ns, 0))
        cells = cells.take(cells.request != NONE)
        cells = cells.take(np.argsort(cells.request, kind="stable"))
        openers, times_ns = openers.take(kept), np.maximum(times_ns[kept], 0)
        ends_ns = openers.start_ns.copy()
        np.maximum.at(ends_ns, cells.request, cells.end_ns)
        is_first = []
        for firsts, keys in zip(self._firsts, self._first_keys(openers, slice(None)), strict=True):
            known, _, starts_ns = firsts.columns()
            is_first.append(starts_ns[np.searchsorted(known, keys)] == openers.start_ns)
        weights = np.maximum(self._sure_ns / np.maximum(times_ns, 1), 1.0)
        in_enclave, of_function, on_thread = is_first
        return Table(
            openers, cells, times_ns, ends_ns, weights, (in_enclave, of_function, on_thread)
        )


def _priority(ids: Column, times_ns: Column) -> Floats:
    """The time, over a number from 0 to 1 that looks random and is the same in every analysis."""
    mixed = ids.astype(np.uint64) * _GOLDEN_STEP
    mixed = (mixed ^ mixed >> np.uint64(29)) * _GOLDEN_STEP
    return np.asarray(np.maximum(times_ns, 1) / (((mixed >> np.uint64(40)) + 1) / (1 << 24)))


def _merged(parts: list[Cells]) -> Cells:
    """One cell for each request and function. Earlier calls come first in `parts`."""
    cells = Cells.joined(parts)
    if not len(cells):
        return cells
    cells = cells.take(np.lexsort((cells.function_id, cells.request)))
    is_first = np.diff(cells.request, prepend=NONE) != 0
    is_first |= np.diff(cells.function_id, prepend=NONE) != 0
    starts, groups = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    longest_ns = np.maximum.reduceat(cells.longest_ns, starts)
    longest = np.flatnonzero(cells.longest_ns == longest_ns[groups])
    longest = longest[ranks_in_groups(groups[longest]) == 0]
    earlier = np.cumsum(cells.calls) - cells.calls
    return Cells(
        request=cells.request[starts],
        function_id=cells.function_id[starts],
        calls=np.add.reduceat(cells.calls, starts),
        transitions=np.add.reduceat(cells.transitions, starts),
        own_ns=np.add.reduceat(cells.own_ns, starts),
        end_ns=np.maximum.reduceat(cells.end_ns, starts),
        longest_ns=longest_ns,
        before_longest=earlier[longest] - earlier[starts] + cells.before_longest[longest],
    )
