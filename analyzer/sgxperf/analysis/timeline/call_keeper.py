"""Chooses the timeline's calls from the stream, in bounded memory.

Up to `EXACT_CALLS`, that is all of them. Beyond it, the notable calls are the slowest of each
function, and a few of each taken at random.
"""

from dataclasses import dataclass, replace

import numpy as np

from sgxperf.analysis.streaming import Batch, Scope
from sgxperf.analysis.streaming.groups import by_thread, ranks_in_groups
from sgxperf.analysis.timeline.kept_calls import KeptCalls, Pieces, priority
from sgxperf.analysis.timeline.sampling import GOLDEN_STEP, Highest, Spans
from sgxperf.trace.columns import NONE, Column, Columns

EXACT_CALLS = 500_000
SAMPLED_CALLS = 150_000  # of a run with more
SLOWEST_CALLS = 5  # of each function
# A longer request is cut, so that an ecall that runs the whole program is sampled too.
WHOLE_REQUEST_CALLS = 16_384
_PIECE_CALLS = 64
_RANDOM_CALLS = 5  # of each function, so that a rare one has a typical call too
_NOTABLE_IN_ALL = 20_000
_NOTED_ROWS = 1 << 15  # few enough for a cut-off to be learnt before most rows come


@dataclass(frozen=True, eq=False)
class _Cuts(Columns):
    """Where each piece begins in a batch that is ordered by thread, or goes on from the last."""

    row: Column
    thread_id: Column
    ordinal: Column
    piece: Column


class CallKeeper:
    def __init__(self, scope: Scope) -> None:
        self._origin_ns = scope.trace.start_ns
        self.counts = np.zeros(scope.thread_slots, np.int64)
        self._heads = np.full(scope.thread_slots, NONE)  # each thread's latest, as an ordinal
        self.slowest = Highest(scope.function_slots, SLOWEST_CALLS, _NOTABLE_IN_ALL)
        self._random = Highest(scope.function_slots, _RANDOM_CALLS, _NOTABLE_IN_ALL)
        self._parts: list[KeptCalls] = []
        self._least_priority: float | None = None  # None while all are kept

    def add(self, batch: Batch) -> bool:
        """Returns whether it has dropped calls of earlier batches."""
        if not len(batch.selected_calls):
            return False
        self._note(batch)
        self._parts.append(self._chosen(batch))
        limit = EXACT_CALLS if self._least_priority is None else 3 * SAMPLED_CALLS
        if is_full := sum(map(len, self._parts)) > limit:
            self._thin(goes_on=True)
        return is_full

    def held_ids(self) -> Column:
        return np.concatenate([part.id for part in self._parts])

    def notable_ids(self) -> Column:
        """Each function's slowest and one random call first, then the second of each, and so on."""
        slowest, random = self.slowest.spans(), self._random.spans()
        ranks = [ranks_in_groups(each.function_id) for each in (slowest, random)]
        both = Spans.joined([slowest, random])
        return both.id[np.lexsort((-both.duration_ns, np.concatenate(ranks)))]

    def result(self) -> KeptCalls:
        if self._least_priority is not None:
            self._thin(goes_on=False)
        return self._held()

    def _held(self) -> KeptCalls:
        calls = KeptCalls.joined(self._parts)
        self._parts = [calls := calls.take(by_thread(calls.thread_id))]
        return calls

    def _thin(self, *, goes_on: bool) -> None:
        pieces = Pieces(self._held(), self.notable_ids())
        stays = pieces.notable_within(SAMPLED_CALLS // 2)
        least = max(self._least_priority or 0, pieces.least_priority(SAMPLED_CALLS, stays))
        stays |= pieces.priorities > least
        if goes_on:
            stays |= pieces.unfinished_within(SAMPLED_CALLS // 2)
        self._parts, self._least_priority = [pieces.calls_of(stays, goes_on=goes_on)], least

    def _note(self, batch: Batch) -> None:
        calls = batch.calls
        for highest, keys in (
            (self.slowest, batch.net_ns),
            (self._random, calls.id * GOLDEN_STEP),
        ):
            for first in range(0, len(calls), _NOTED_ROWS):
                part = slice(first, first + _NOTED_ROWS)
                may_stay = highest.may_keep(calls.function_id[part], keys[part])
                rows = first + np.flatnonzero(may_stay & batch.timed[part])
                spans = Spans(*(getattr(calls, name)[rows] for name in Spans.names()))
                highest.add(
                    replace(spans, duration_ns=batch.net_ns[rows]), spans.function_id, keys[rows]
                )

    def _chosen(self, batch: Batch) -> KeptCalls:
        """Drops what `_thin` would, at a cost that follows the pieces more than the calls."""
        calls = batch.selected_calls
        order = by_thread(calls.thread_id)
        ids, starts_ns = calls.id[order], calls.start_ns[order]
        is_root = ~batch.parent_selected[batch.selected_rows][order]
        cuts = self._cut(calls.thread_id[order], np.flatnonzero(is_root))
        sizes = np.diff(cuts.row, append=len(ids))
        kept = np.ones(len(ids), bool)
        if self._least_priority is not None:
            next_ns = np.roll(starts_ns[cuts.row], -1)
            spans_ns = next_ns - starts_ns[cuts.row]
            stays = priority(cuts.thread_id, cuts.piece, spans_ns) > self._least_priority
            # A thread's first and last may reach into another batch, so they are judged later.
            is_first = np.diff(cuts.thread_id, prepend=NONE) != 0
            stays |= is_first | np.roll(is_first, -1)
            notable_ids, is_notable = self.notable_ids(), np.zeros(len(ids), bool)
            is_notable[np.searchsorted(calls.id, notable_ids[notable_ids >= calls.id[0]])] = True
            notable = np.flatnonzero(is_notable[order])
            stays[np.searchsorted(cuts.row, notable, "right") - 1] = True
            kept = np.repeat(stays, sizes)
            if calls.depth[order][cuts.row[~is_first]].any():
                durations_ns = calls.duration_ns[order]
                kept |= durations_ns == NONE
                kept |= starts_ns + durations_ns > np.repeat(next_ns, sizes)

        rows = np.flatnonzero(kept)
        at = np.searchsorted(cuts.row, rows, "right") - 1
        source = rows if isinstance(order, slice) else order[rows]
        after = np.minimum(rows + 1, len(ids) - 1)
        durations_ns = calls.duration_ns[source]
        return KeptCalls(
            id=ids[rows],
            thread_id=cuts.thread_id[at],
            function_id=calls.function_id[source],
            depth=calls.depth[source],
            start_ns=starts_ns[rows] - self._origin_ns,
            duration_ns=durations_ns,
            status=calls.status[source],
            stall_ns=durations_ns - batch.net_ns[batch.selected_rows][source],
            ordinal=cuts.ordinal[at] + rows - cuts.row[at],
            piece=cuts.piece[at],
            left_out_ns=np.where(kept[after], NONE, starts_ns[after] - self._origin_ns),
        )

    def _cut(self, threads: Column, roots: Column) -> _Cuts:
        """A piece begins with the first outermost call after every `_PIECE_CALLS` of a thread."""
        firsts = np.concatenate([[0], 1 + np.flatnonzero(threads[1:] != threads[:-1])])
        ids, counts = threads[firsts], np.diff(firsts, append=len(threads))
        earlier = self.counts[ids]
        self.counts[ids] += counts

        # Marks are the rows of those multiples, and each thread's first row.
        blocks = (earlier + counts - 1) // _PIECE_CALLS - earlier // _PIECE_CALLS + 1
        of_mark = np.repeat(np.arange(len(ids)), blocks)
        block = earlier[of_mark] // _PIECE_CALLS + ranks_in_groups(of_mark)
        marks = firsts[of_mark] + np.maximum(block * _PIECE_CALLS - earlier[of_mark], 0)
        due = marks[block != self._heads[ids[of_mark]] // _PIECE_CALLS]
        found = np.searchsorted(roots, due)
        heads, due = roots[found[found < len(roots)]], due[found < len(roots)]
        heads = heads[threads[heads] == threads[due]]

        rows = np.sort(np.concatenate([marks, heads]))
        rows = rows[np.diff(rows, prepend=NONE) != 0]
        owners = np.searchsorted(firsts, rows, "right") - 1
        ordinals = earlier[owners] + rows - firsts[owners]
        is_head, is_first = np.isin(rows, heads), rows == firsts[owners]
        latest = np.maximum.accumulate(np.where(is_head | is_first, np.arange(len(rows)), 0))
        pieces = np.where(is_head, ordinals, self._heads[ids[owners]])[latest]
        self._heads[ids] = pieces[np.roll(is_first, -1)]
        multiples = ordinals // _PIECE_CALLS * _PIECE_CALLS
        pieces = np.where(
            multiples - pieces >= WHOLE_REQUEST_CALLS + _PIECE_CALLS, multiples, pieces
        )
        is_cut = is_first | (np.diff(pieces, prepend=NONE) != 0)
        return _Cuts(rows, ids[owners], ordinals, pieces).take(is_cut)
