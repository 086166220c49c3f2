"""Finds each function's usual partners in bounded memory, by the method of Misra and Gries."""

import numpy as np

from sgxperf.analysis.streaming.groups import ranks_in_groups
from sgxperf.analysis.streaming.tally import Tally
from sgxperf.trace.columns import Column

_SLACK = 4  # so many times the pairs that will be kept are held between two prunings
_LEAST_QUOTA = 10


class FrequentPairs:
    """A pair is `parent * function_slots + child`.

    Each child keeps `quota` parents. Any that has more than one in `quota + 1` of the child's
    occurrences is sure to be among them.
    """

    def __init__(self, function_slots: int, quota: int) -> None:
        self._function_slots, self.quota = function_slots, quota
        self._weights = Tally(np.add)

    @classmethod
    def within(cls, function_slots: int, most_pairs: int) -> "FrequentPairs":
        """Each function gets an equal part."""
        return cls(function_slots, max(most_pairs // function_slots, _LEAST_QUOTA))

    def add(self, pairs: Column, counts: Column) -> None:
        self._weights.add(pairs, counts)
        if self._weights.fewest_keys > _SLACK * self.quota * self._function_slots:
            pairs, weights, ranks = self._ranked()
            children, first_out = pairs % self._function_slots, ranks == self.quota
            tolls = np.zeros(self._function_slots, np.int64)
            tolls[children[first_out]] = weights[first_out]
            weights -= tolls[children]
            self._weights = Tally(np.add)
            # Those that are left with no weight stay too, or a child could lose all its parents.
            self._weights.add(pairs[ranks < self.quota], weights[ranks < self.quota])

    def result(self) -> Column:
        """The pairs, sorted. Their counts are not known."""
        pairs, _, ranks = self._ranked()
        return np.sort(pairs[ranks < self.quota])

    def _ranked(self) -> tuple[Column, Column, Column]:
        pairs, _, weights = self._weights.columns()
        order = np.lexsort((-weights, pairs % self._function_slots))
        return pairs[order], weights[order], ranks_in_groups(pairs[order] % self._function_slots)
