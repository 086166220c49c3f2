"""Turns long stretches into the columns of a TimeSplit."""

import numpy as np

from sgxperf.analysis.costs.result import TimeSplit
from sgxperf.trace.columns import Column
from sgxperf.trace.costs import Cause, Stretches

STATE_COUNT = len(TimeSplit._fields)


def time_by_state(stretches: Stretches) -> Column:
    """A row for each stretch. Each cause has the number of its state."""
    is_known = stretches.cause < Cause.AMBIGUOUS
    other_ns = np.where(is_known, stretches.off_cpu_ns, stretches.duration_ns)
    times_ns = np.zeros((len(stretches), STATE_COUNT), np.int64)
    times_ns[np.arange(len(stretches)), stretches.cause] = other_ns
    times_ns[:, 0] += stretches.duration_ns - other_ns
    return times_ns
