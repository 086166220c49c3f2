"""What removing transitions, or other time, would gain."""

from collections.abc import Mapping

from sgxperf.rulekit import Context
from sgxperf.rulekit.finding import Forecast

# The estimate of a transition includes some work, so no forecast may claim the whole run.
LARGEST_SHARE = 0.99


def transitions_ns(counts: Mapping[int, int], context: Context) -> float:
    """How much these transitions, by function, lengthen the run."""
    cost, calls = context.transition, context.calls
    return sum(n * cost.of(calls[id_].kind) / calls[id_].parallelism for id_, n in counts.items())


def forecast(transitions: int, saving_ns: float, context: Context) -> Forecast:
    run_ns = max(context.run.run_ns, 1)
    share = min(saving_ns / run_ns, LARGEST_SHARE)
    return Forecast(transitions, round(saving_ns), share, 1 / (1 - share))
