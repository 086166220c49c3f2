"""Whether repeated runs differ by more than their noise.

This is Westfall and Young's permutation test on the largest Welch statistic. If nothing changed,
any split of the runs into BASE and NEW is as likely as the real one. A metric's p-value is the
share of splits in which any metric at all rises as clearly as it did. So one significance level
covers all the metrics together, whatever their number, distribution and correlation. Testing each
by rank and correcting afterwards could not: five runs a side allow no p-value under 1/252.
"""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

_MOST_SPLITS = 4000
_METRICS_AT_ONCE = 256
# Runs that agree to within 1% do so by luck or by rounding, and are no clearer for it.
_LEAST_VARIANCE = 1e-4

Matrix = NDArray[np.float64]


def can_reach(significance: float, base_runs: int, new_runs: int) -> bool:
    splits = math.comb(base_runs + new_runs, new_runs)
    return min(base_runs, new_runs) > 1 and splits * significance >= 1


def runs_needed(significance: float) -> int:
    return next(runs for runs in itertools.count(2) if can_reach(significance, runs, runs))


def p_values(base: Matrix, new: Matrix) -> tuple[Matrix, Matrix]:
    """For a rise and for a fall. The values are positive: a row a run, and a column a metric."""
    logs = np.log(np.vstack([base, new]))
    logs -= logs.mean(axis=0)
    in_new = _splits(len(base), len(new))
    observed, highest, lowest = [], np.full(len(in_new), -np.inf), np.full(len(in_new), np.inf)
    for first in range(0, logs.shape[1], _METRICS_AT_ONCE):
        statistics = _welch(logs[:, first : first + _METRICS_AT_ONCE], in_new)
        observed.append(statistics[0].copy())
        highest = np.maximum(highest, statistics.max(axis=1))
        lowest = np.minimum(lowest, statistics.min(axis=1))
    real = np.concatenate(observed)
    return _share_reaching(highest, real), _share_reaching(-lowest, -real)


def _splits(base_runs: int, new_runs: int) -> Matrix:
    """A row for each split, with 1 for the runs taken as NEW. The first is the real one."""
    real = np.array([0.0] * base_runs + [1.0] * new_runs)
    if math.comb(len(real), new_runs) > _MOST_SPLITS:
        # A sample that includes the real split keeps the test valid. The seed keeps it repeatable.
        drawn = np.random.default_rng(0).permuted(np.tile(real, (_MOST_SPLITS - 1, 1)), axis=1)
        return np.vstack([real, drawn])
    choices = list(itertools.combinations(range(len(real)), base_runs))
    rows = np.ones((len(choices), len(real)))
    np.put_along_axis(rows, np.array(choices), 0, axis=1)
    return rows


def _welch(logs: Matrix, in_new: Matrix) -> Matrix:
    def mean_and_its_variance(members: Matrix) -> tuple[Matrix, Matrix]:
        size = members[0].sum()
        # Not `@`: BLAS starts threads, which on a busy machine cost far more than the sums.
        sums, squares = np.einsum("sr,prm->psm", members, np.stack([logs, logs**2]))
        mean = sums / size
        variance = (squares - size * mean**2) / (size - 1)
        return mean, (variance + _LEAST_VARIANCE) / size

    new_mean, new_variance = mean_and_its_variance(in_new)
    base_mean, base_variance = mean_and_its_variance(1 - in_new)
    statistics: Matrix = (new_mean - base_mean) / np.sqrt(new_variance + base_variance)
    return statistics


def _share_reaching(extremes: Matrix, real: Matrix) -> Matrix:
    # The margin counts ties that rounding has parted.
    below = np.searchsorted(np.sort(extremes), real - 1e-7)
    return (len(extremes) - below) / np.float64(len(extremes))
