"""The distances between calls that the paper's tests count."""

import numpy as np

from sgxperf.trace.columns import Column

CLOSE_NS = 20_000


def close_ns(distances_ns: Column) -> Column:
    """Each distance, or CLOSE_NS if it is further or unknown."""
    # Seen as unsigned, a negative distance, which means "unknown", is far away.
    return np.minimum(distances_ns.view(np.uint64), CLOSE_NS).view(np.int64)


def buckets_by_us(*limits_us: int) -> Column:
    """To index with a close distance in whole microseconds. The last is "further, or unknown"."""
    return np.searchsorted(limits_us, np.arange(CLOSE_NS // 1000 + 1), "right")
