"""Works on the rows of a column that share a key."""

from collections.abc import Iterator

import numpy as np

from sgxperf.trace.columns import Column


def sums(index: Column, weights: Column, size: int) -> Column:
    """The sum of `weights` for each index. Unlike np.bincount, it is exact."""
    totals = np.zeros(size, np.int64)
    np.add.at(totals, index, weights)
    return totals


def runs(sorted_keys: Column) -> Iterator[tuple[int, slice]]:
    """Each key, with the rows that hold it."""
    starts = run_starts(sorted_keys).tolist()
    for start, end in zip(starts, [*starts[1:], len(sorted_keys)], strict=False):
        yield int(sorted_keys[start]), slice(start, end)


def run_starts(sorted_keys: Column) -> Column:
    is_first = np.ones(len(sorted_keys), bool)
    is_first[1:] = sorted_keys[1:] != sorted_keys[:-1]
    return np.flatnonzero(is_first)


def rows_by_key(keys: Column) -> Iterator[tuple[int, Column]]:
    """As `runs`, for keys in any order. The rows of each keep theirs."""
    order = np.argsort(keys, kind="stable")
    return ((key, order[run]) for key, run in runs(keys[order]))


def by_thread(thread_ids: Column) -> Column | slice:
    """An order that brings each thread's calls together, and keeps their own order."""
    if (thread_ids[1:] >= thread_ids[:-1]).all():
        return slice(None)
    return np.argsort(thread_ids, kind="stable")


def ranks_in_groups(sorted_groups: Column) -> Column:
    """0, 1, 2, ... along each run of equal values."""
    places = np.arange(len(sorted_groups))
    is_first = np.diff(sorted_groups, prepend=sorted_groups[:1] - 1) != 0
    return places - np.maximum.accumulate(np.where(is_first, places, 0))


def ranges(starts: Column, lengths: Column) -> Column:
    """So many successive rows from each start, all in one column."""
    offsets = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return np.asarray(offsets + np.arange(len(offsets)))
