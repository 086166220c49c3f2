"""Means with confidence intervals. Noise multiplies a time, so they are taken over logarithms."""

import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None  # a single value gives no interval
    high: float | None


def geometric_mean(values: Sequence[float]) -> Estimate:
    logs = [math.log(value) for value in values]
    mean = statistics.fmean(logs)
    if len(logs) < 2:
        return Estimate(math.exp(mean), None, None)
    margin = student_t(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return Estimate(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))


def paired_ratio(enclave: Sequence[float], native: Sequence[float]) -> Estimate:
    """Each run is set against its neighbour in time, which cancels a drift of the machine."""
    return geometric_mean([one / other for one, other in zip(enclave, native, strict=True)])


@functools.cache
def student_t(freedom: int) -> float:
    """The two-sided quantile. With t = sqrt(freedom) tan(a), a's density is cos^(freedom - 1)."""
    steps = 20_000
    step = math.pi / 2 / steps
    weights = [math.cos((index + 0.5) * step) ** (freedom - 1) for index in range(steps)]
    left, angle = CONFIDENCE * math.fsum(weights), 0.0
    for weight in weights:
        angle += step * min(left / weight, 1)
        if (left := left - weight) <= 0:
            break
    return math.sqrt(freedom) * math.tan(angle)
