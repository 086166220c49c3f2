"""How far a figure from a random subset may be from the truth."""

import math

_DEVIATIONS = 1.96  # 95% of a normal distribution lies within this many


def share_margin(part: int, part_variance: int, whole: int, whole_variance: int) -> float:
    """A variance is the sum of the squares of the weights that were drawn at random."""
    if whole <= 0 or whole_variance <= 0:
        return 0
    # One more sample on each side keeps a share near 0 or 1 from looking certain.
    one_more = (whole_variance / whole) ** 2
    share = min(part / whole, 1)
    inside, outside = part_variance + one_more, max(whole_variance - part_variance, 0) + one_more
    variance = (1 - share) ** 2 * inside + share**2 * outside
    return min(_DEVIATIONS * math.sqrt(variance) / whole, 1)


def margin_ns(time_ns: int, variance: int, whole_ns: int, whole_variance: int) -> int:
    if variance <= 0:
        return 0
    return math.ceil(share_margin(time_ns, variance, whole_ns, whole_variance) * whole_ns)


def margin_alone_ns(variance: int) -> float:
    """For comparing runs, where the whole may change too."""
    return _DEVIATIONS * math.sqrt(max(variance, 0))
