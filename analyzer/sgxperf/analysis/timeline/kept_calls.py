"""The calls that a timeline shows exactly, and how to make them fewer.

Each thread's calls are cut into *pieces* of whole requests, and a piece is kept or dropped as one.
It stays if it holds a *notable* call. The others stay with a chance in proportion to the time that
they span, so they come from all over the run, and a long one always stays.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sgxperf.analysis.timeline.sampling import Spans, scrambled
from sgxperf.trace.columns import NONE, Column, Mask

_FOREVER = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class KeptCalls(Spans):
    """By thread, and then by start. Every call that encloses one of them is among them."""

    status: Column
    stall_ns: Column  # the recorder's part of its duration
    ordinal: Column  # how many calls its thread had made before it
    piece: Column  # the ordinal with which its piece begins
    left_out_ns: Column  # the start of the thread's next call, if that was dropped; else NONE

    @property
    def end_ns(self) -> Column:
        return np.where(self.duration_ns == NONE, _FOREVER, self.start_ns + self.duration_ns)

    @property
    def is_last_of_thread(self) -> Mask:
        return np.asarray(np.diff(self.thread_id, append=NONE) != 0)

    @property
    def is_whole(self) -> Mask:
        """Whether all the calls nested in each were kept."""
        next_gap = _next_row(self.left_out_ns != NONE)
        is_clear = (self.left_out_ns[next_gap] == NONE) | (
            self.thread_id[next_gap] != self.thread_id
        )
        return np.asarray(is_clear | (self.left_out_ns[next_gap] >= self.end_ns))

    def thinned(self, budget: int, notable_ids: Column) -> "KeptCalls":
        """About that many calls. The notable ones come in order of importance, and all stay."""
        pieces = Pieces(self, notable_ids)
        stays = pieces.notable_within(budget // 2)
        stays |= pieces.priorities > pieces.least_priority(budget, stays)
        return pieces.calls_of(stays)


def priority(thread_ids: Column, pieces: Column, spans_ns: Column) -> NDArray[np.float64]:
    """The time that each piece spans, over a number that looks random and never changes."""
    draws = np.abs(scrambled((thread_ids << 40) + pieces + 1) >> 20) + 1
    return np.asarray((spans_ns + 1.0) / draws)


def _next_row(is_wanted: Mask) -> Column:
    """For each row, the first wanted one from there on, or else the very last."""
    rows = np.where(is_wanted, np.arange(len(is_wanted)), len(is_wanted) - 1)
    return np.minimum.accumulate(rows[::-1])[::-1]


class Pieces:
    def __init__(self, calls: KeptCalls, notable_ids: Column) -> None:
        self._calls, self._ends_ns, self._is_last = calls, calls.end_ns, calls.is_last_of_thread
        is_head = np.roll(self._is_last, 1)
        is_head[1:] |= calls.piece[1:] != calls.piece[:-1]
        self._heads = heads = np.flatnonzero(is_head)
        self.sizes = np.diff(heads, append=len(calls))
        lasts = heads + self.sizes - 1
        self.ends_thread = self._is_last[lasts]

        # The pause after a piece counts, or a quiet part of the run would have none.
        starts_ns, left_out_ns = calls.start_ns[heads], calls.left_out_ns[lasts]
        next_ns = np.where(self.ends_thread, 0, np.roll(starts_ns, -1))
        next_ns = np.where(left_out_ns == NONE, next_ns, left_out_ns)
        until_ns = np.maximum(np.maximum.reduceat(self._ends_ns, heads), next_ns)
        self.priorities = priority(calls.thread_id[heads], calls.piece[heads], until_ns - starts_ns)

        self._notable_rows = np.flatnonzero(np.isin(calls.id, notable_ids))
        by_id = np.argsort(notable_ids, kind="stable")
        importance = by_id[np.searchsorted(notable_ids[by_id], calls.id[self._notable_rows])]
        self._notable_rows = self._notable_rows[np.argsort(importance)]

    def notable_within(self, budget: int) -> Mask:
        pieces = np.searchsorted(self._heads, self._notable_rows, "right") - 1
        return self._first_within(pieces[np.sort(np.unique(pieces, return_index=True)[1])], budget)

    def unfinished_within(self, budget: int) -> Mask:
        """Each thread's last piece, which may yet get a notable call. The latest come first."""
        pieces = np.flatnonzero(self.ends_thread)
        return self._first_within(pieces[np.argsort(-self._calls.id[self._heads[pieces]])], budget)

    def least_priority(self, budget: int, stays: Mask) -> float:
        """That of the best piece for which there is no room beside those that stay anyway."""
        others = np.flatnonzero(~stays)
        others = others[np.argsort(-self.priorities[others])]
        fitting = self._first_within(others, budget - int(self.sizes[stays].sum()))
        return float(self.priorities[~stays & ~fitting].max(initial=0))

    def calls_of(self, stays: Mask, *, goes_on: bool = False) -> KeptCalls:
        """If the stream goes on, the calls that are still open stay for the sake of later ones."""
        calls, kept = self._calls, np.repeat(stays, self.sizes)
        kept[self._notable_rows] = True
        kept |= self._is_last & goes_on
        if calls.depth[kept & ~np.roll(kept, 1)].any():  # else none has lost a call around it
            following = _next_row(kept)
            kept |= (
                kept[following]
                & (self._ends_ns > calls.start_ns[following])
                & (calls.depth < calls.depth[following])
                & (calls.thread_id == calls.thread_id[following])
            )
        rows = np.flatnonzero(kept)
        chosen, after = calls.take(rows), (rows + 1) % len(calls)
        opens_gap = ~kept[after] & ~self._is_last[rows] & (chosen.left_out_ns == NONE)
        left_out_ns = np.where(opens_gap, calls.start_ns[after], chosen.left_out_ns)
        return replace(chosen, left_out_ns=left_out_ns)

    def _first_within(self, pieces: Column, budget: int) -> Mask:
        chosen = np.zeros(len(self.sizes), bool)
        chosen[pieces[np.cumsum(self.sizes[pieces]) <= budget]] = True
        return chosen
