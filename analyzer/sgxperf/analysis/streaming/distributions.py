"""How often each value occurs: exactly, or rounded once there are too many different ones."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from sgxperf.analysis.streaming.groups import runs
from sgxperf.analysis.streaming.tally import Tally, reduce_by_sorting
from sgxperf.trace.columns import Column

# The leading bits that a rounded value keeps. It is the most of these that bring the number of
# values under the limit. With the last, a group has at most 128 values for each power of two.
_KEPT_BITS = (17, 14, 11, 8)


@dataclass(frozen=True)
class Distribution:
    """Distinct values in rising order, and how often each occurred."""

    values: Column
    counts: Column
    error: float = 0  # rounding has lowered no value by more than this share
    cut_off: int = 0  # what it took from their sum

    @property
    def count(self) -> int:
        return int(self.counts.sum())

    @property
    def total(self) -> int:
        return int(self.values @ self.counts) + self.cut_off

    def percentiles(self, *percents: int) -> list[int]:
        """By nearest rank, so each is a value that occurred."""
        cumulative = np.cumsum(self.counts)
        ranks = [-(-percent * int(cumulative[-1]) // 100) for percent in percents]
        return [int(value) for value in self.values[np.searchsorted(cumulative, ranks)]]

    def standard_deviation(self) -> float:
        deviations = self.values - (self.total - self.cut_off) / self.count
        return float(np.sqrt((deviations * deviations * self.counts).sum() / self.count))

    def under(self, limit: int) -> "Distribution":
        end = np.searchsorted(self.values, limit)
        return Distribution(self.values[:end], self.counts[:end], self.error)

    def merged(self, other: "Distribution") -> "Distribution":
        values = np.concatenate([self.values, other.values])
        counts = np.concatenate([self.counts, other.counts])
        values, counts = reduce_by_sorting(values, [counts], (np.add,))
        error, cut_off = max(self.error, other.error), self.cut_off + other.cut_off
        return Distribution(values, counts, error, cut_off)


class Distributions:
    """The distribution of a non-negative value in each of `group_count` groups.

    It is exact up to `most_values` different ones, over all groups. Beyond that the values are
    rounded down, and only each group's count, total and least value stay exact.
    """

    def __init__(self, group_count: int, most_values: int) -> None:
        self._most_values = most_values
        self._bits: int | None = None  # of _KEPT_BITS
        self._cut_off = np.zeros(group_count, np.int64)
        self._least = np.full(group_count, np.iinfo(np.int64).max)
        self._value_bits = 63 - group_count.bit_length()
        self._tally = Tally()
        self._too_long_to_pack: Counter[tuple[int, int]] = Counter()

    def add(self, groups: Column, values: Column) -> None:
        if len(values) and values.max() >> self._value_bits:
            long = values >> self._value_bits != 0
            pairs = zip(groups[long].tolist(), values[long].tolist(), strict=True)
            self._too_long_to_pack.update(pairs)
            groups, values = groups[~long], values[~long]
        if self._bits:
            np.minimum.at(self._least, groups, values)
            values = self._rounded(groups, values, 1, self._bits)
        self._tally.add(groups << self._value_bits | values)
        self._round_if_too_many()

    @property
    def error(self) -> float:
        """Rounding has lowered no value by more than this share."""
        self._tally.columns()
        self._round_if_too_many()
        return 2.0 ** (1 - self._bits) if self._bits else 0

    def by_group(self) -> dict[int, Distribution]:
        error = self.error
        keys, counts = self._tally.columns()
        values = keys & ((1 << self._value_bits) - 1)
        found = {
            group: Distribution(values[rows], counts[rows], error)
            for group, rows in runs(keys >> self._value_bits)
        }
        for group, rounded in found.items() if error else ():
            regained = (self._least[group] - rounded.values[0]) * rounded.counts[0]
            rounded.values[0] = self._least[group]
            found[group] = replace(rounded, cut_off=int(self._cut_off[group] - regained))
        for (group, value), count in self._too_long_to_pack.items():
            one = Distribution(np.array([value]), np.array([count]))
            found[group] = found[group].merged(one) if group in found else one
        return found

    def _round_if_too_many(self) -> None:
        while self._tally.fewest_keys > self._most_values and self._bits != _KEPT_BITS[-1]:
            keys, counts = self._tally.columns()
            groups, values = keys >> self._value_bits, keys & ((1 << self._value_bits) - 1)
            if not self._bits:
                np.minimum.at(self._least, groups, values)
            self._bits = max(bits for bits in _KEPT_BITS if bits < (self._bits or 64))
            values = self._rounded(groups, values, counts, self._bits)
            self._tally = Tally.of_counts(groups << self._value_bits | values, counts)

    def _rounded(self, groups: Column, values: Column, counts: Column | int, bits: int) -> Column:
        lengths = np.frexp(values)[1].astype(np.int64)
        remainders: Column = values & ((1 << np.maximum(lengths - bits, 0)) - 1)
        np.add.at(self._cut_off, groups, remainders * counts)
        return values - remainders
