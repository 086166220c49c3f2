"""Keeps a bounded number of calls from a stream, for plots and the timeline."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sgxperf.analysis.streaming.groups import ranks_in_groups, runs
from sgxperf.trace.columns import Calls, Column, Columns, Mask, positions

# Short enough for the processor's cache, and for a cut-off to be learnt before most rows come.
_BATCH_ROWS = 1 << 15
# Multiplying by this odd number spreads successive ids evenly.
GOLDEN_STEP = np.int64(-0x61C8864680B583EB)


@dataclass(frozen=True, eq=False)
class Spans(Columns):
    """What a picture needs of each call. Starts count from the start of the trace."""

    id: Column
    thread_id: Column
    function_id: Column
    depth: Column
    start_ns: Column
    duration_ns: Column  # NONE if the call never returned

    @classmethod
    def batches(cls, calls: Calls, origin_ns: int, wanted: Mask | None = None) -> Iterator["Spans"]:
        rows = slice(None) if wanted is None else positions(wanted)
        columns = {name: getattr(calls, name)[rows] for name in cls.names()}
        for first in range(0, len(columns["id"]), _BATCH_ROWS):
            batch = {name: column[first : first + _BATCH_ROWS] for name, column in columns.items()}
            batch["start_ns"] = batch["start_ns"] - origin_ns
            yield cls(**batch)


def scrambled(ids: Column) -> Column:
    """Numbers that look random, so that a sample by them follows no rhythm of the program."""
    mixed = ids * GOLDEN_STEP
    return np.asarray((mixed ^ (mixed >> 29)) * GOLDEN_STEP)


def fair_quota(demands: Column, budget: int) -> int:
    """The most that each may have, such that all together stay within the budget."""
    ordered = np.sort(demands)
    granted = np.cumsum(ordered) - ordered
    shares = (budget - granted) // np.arange(len(ordered), 0, -1)
    short = np.flatnonzero(ordered > shares)
    return int(shares[short[0]]) if len(short) else budget


class Highest:
    """In each group, the calls with the highest keys.

    A group keeps at most `per_group` calls, and fewer once all together would pass `budget`.
    """

    def __init__(self, group_count: int, per_group: int, budget: int) -> None:
        self._quota, self._budget = per_group, budget
        self._cutoffs = np.full(group_count, np.iinfo(np.int64).min)
        self._parts: list[tuple[Spans, Column, Column]] = []
        self._kept = self._waiting = 0

    def may_keep(self, groups: Column, keys: Column) -> Mask:
        return np.asarray(keys > self._cutoffs.take(groups))

    def add(self, spans: Spans, groups: Column, keys: Column) -> None:
        rows = np.flatnonzero(self.may_keep(groups, keys))
        if len(rows):
            self._parts.append((spans.take(rows), groups[rows], keys[rows]))
            self._waiting += len(rows)
            if self._waiting > max(self._kept, _BATCH_ROWS // 4):
                self._compact()

    def spans(self) -> Spans:
        """Those that are highest so far, by group and with the highest key first."""
        if self._waiting:
            self._compact()
        return self._parts[0][0] if self._parts else Spans.joined([])

    def result(self) -> dict[int, Spans]:
        """By group, the highest key first."""
        if not self._parts:
            return {}
        spans, groups = self._compact()
        return {group: spans.take(rows) for group, rows in runs(groups)}

    def _compact(self) -> tuple[Spans, Column]:
        spans = Spans.joined(part[0] for part in self._parts)
        groups = np.concatenate([part[1] for part in self._parts])
        keys = np.concatenate([part[2] for part in self._parts])
        self._quota = max(1, min(self._quota, fair_quota(np.bincount(groups), self._budget)))
        # Several times faster than lexsort: numpy sorts small integers by radix.
        order = np.argsort(~keys)
        small_groups = groups[order].astype(np.min_scalar_type(len(self._cutoffs)))
        order = order[np.argsort(small_groups, kind="stable")]
        ranks = ranks_in_groups(groups[order])
        last = order[ranks == self._quota - 1]
        self._cutoffs[groups[last]] = keys[last]
        kept = order[ranks < self._quota]
        self._parts = [(spans.take(kept), groups[kept], keys[kept])]
        self._kept, self._waiting = len(kept), 0
        return self._parts[0][:2]
