"""Running totals by key, fed a chunk at a time. Memory follows the keys, not the rows."""

from collections.abc import Iterator

import numpy as np

from sgxperf.analysis.streaming.groups import run_starts
from sgxperf.trace.columns import Column

_NEUTRAL: dict[np.ufunc, int] = {
    np.add: 0,
    np.minimum: np.iinfo(np.int64).max,
    np.maximum: np.iinfo(np.int64).min,
}


class Tally:
    """Counts the rows of each key, and reduces one more column for each of `reducers`."""

    def __init__(self, *reducers: np.ufunc) -> None:
        self._reducers = reducers
        self._parts: list[list[Column]] = [[np.empty(0, np.int64)] * (2 + len(reducers))]
        self._unmerged_rows = 0

    @classmethod
    def of_counts(cls, keys: Column, counts: Column) -> "Tally":
        """As if each key had been added so many times."""
        tally = cls()
        tally._parts = [reduce_by_sorting(keys, [counts], (np.add,))]
        return tally

    def add(self, keys: Column, *values: Column) -> None:
        if not len(keys):
            return
        self._parts.append(self._reduce(keys, values))
        self._unmerged_rows += len(self._parts[-1][0])
        # Merging only when the table would double keeps the whole work linear.
        if self._unmerged_rows > max(len(self._parts[0][0]), 1 << 16):
            self.columns()

    @property
    def fewest_keys(self) -> int:
        """A lower bound that costs nothing. It lags by no more than a doubling."""
        return len(self._parts[0][0])

    def columns(self) -> list[Column]:
        """The sorted keys, their counts, and the reduced columns."""
        if len(self._parts) > 1:
            keys, *values = map(np.concatenate, zip(*self._parts, strict=True))
            self._parts = []
            self._parts = [reduce_by_sorting(keys, values, (np.add, *self._reducers))]
            self._unmerged_rows = 0
        return self._parts[0]

    def counts(self) -> dict[int, int]:
        return {key: count for key, count, *_ in self.rows()}

    def rows(self) -> Iterator[tuple[int, ...]]:
        return zip(*(column.tolist() for column in self.columns()), strict=True)

    def _reduce(self, keys: Column, values: tuple[Column, ...]) -> list[Column]:
        lowest = int(keys.min())
        span = int(keys.max()) - lowest + 1
        if span <= 2 * len(keys):
            index = keys - lowest
            counts = np.bincount(index)
            present = np.flatnonzero(counts)
            reduced = [present + lowest, counts[present]]
            for reducer, column in zip(self._reducers, values, strict=True):
                table = np.full(span, _NEUTRAL[reducer], np.int64)
                reducer.at(table, index, column)
                reduced.append(table[present])
            return reduced
        if not values:
            return list(np.unique(keys, return_counts=True))
        return reduce_by_sorting(keys, [np.ones_like(keys), *values], (np.add, *self._reducers))


def reduce_by_sorting(
    keys: Column, values: list[Column], reducers: tuple[np.ufunc, ...]
) -> list[Column]:
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = run_starts(keys)
    reduced = [r.reduceat(v[order], starts) for r, v in zip(reducers, values, strict=True)]
    return [keys[starts], *reduced]
