"""What removing transitions, or other time, would gain along the critical path."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sgxperf.analysis.waits.result import Rival
from sgxperf.rulekit import Context
from sgxperf.rulekit.finding import Forecast

# The estimate of a transition includes some work, so no forecast may claim the whole run.
LARGEST_SHARE = 0.99


class Gain(NamedTuple):
    """The fields are those of a Forecast."""

    transitions_removed: int = 0
    saving_ns: float = 0
    processor_ns: float = 0
    spread_ns: float = 0

    @classmethod
    def sum_of(cls, forecasts: Iterable[Forecast]) -> "Gain":
        rows = [
            (f.transitions_removed, f.saving_ns, f.processor_ns, f.spread_ns) for f in forecasts
        ]
        return cls(*map(sum, zip(*rows, strict=True)))


def transitions_ns(counts: Mapping[int, int], context: Context) -> float:
    """How long the user waits for these transitions, by function."""
    return sum(_on_path_ns(id_, count, 0, context) for id_, count in counts.items())


def gain(
    removes: Mapping[int, int], saves_ns: Mapping[int, float], other_ns: float, context: Context
) -> Gain:
    """The arguments are those of a Proposal."""
    calls, on_path_ns, thread_ns = context.calls, {}, {}
    for id_ in {*removes, *saves_ns}:
        count, own_ns = removes.get(id_, 0), saves_ns.get(id_, 0)
        on_path_ns[id_] = _on_path_ns(id_, count, own_ns, context)
        thread_ns[id_] = count * context.transition.of(calls[id_].kind) + own_ns
    excess_ns: Counter[int] = Counter()  # rivals that ended beside the same work hide each other
    for rival in context.waits.rivals:
        beyond_ns = round(_beyond_ns(rival, on_path_ns, thread_ns, context))
        excess_ns[rival.end_ns] = max(excess_ns[rival.end_ns], beyond_ns)
    return Gain(
        transitions_removed=sum(removes.values()),
        saving_ns=other_ns + max(sum(on_path_ns.values()) - excess_ns.total(), 0),
        processor_ns=other_ns + sum(thread_ns.values()),
        spread_ns=other_ns + sum(ns / calls[id_].parallelism for id_, ns in thread_ns.items()),
    )


def _on_path_ns(function_id: int, transitions: int, own_ns: float, context: Context) -> float:
    """Where threads outnumber the cores, a transition also holds its share of waiting for one."""
    share, kind = context.waits.shares[function_id], context.calls[function_id].kind
    crossing_ns = transitions * context.transition.of(kind) * context.waits.crowding
    return crossing_ns * share.calls + own_ns * share.time


def _beyond_ns(
    rival: Rival, on_path_ns: Mapping[int, float], thread_ns: Mapping[int, float], context: Context
) -> float:
    """How much of the saving is lost because this thread then ends last."""
    beside_ns = 0.0
    for id_, time_ns in on_path_ns.items():
        first_ns, last_ns = context.calls[id_].span_ns
        overlap_ns = min(last_ns, rival.end_ns) - max(first_ns, rival.start_ns)
        beside_ns += time_ns * max(overlap_ns, 0) / max(last_ns - first_ns, 1)
    own_ns = sum(time_ns * rival.call_shares.get(id_, 0) for id_, time_ns in thread_ns.items())
    return beside_ns - rival.slack_ns - own_ns * context.waits.crowding


def unrecorded_ns(context: Context) -> float:
    """The time that the user would wait for without the hooks."""
    return max(context.busy_ns - (context.waits.recording_ns or 0), context.busy_ns / 2)


def forecast(gained: Gain, context: Context) -> Forecast:
    share = min(gained.saving_ns / unrecorded_ns(context), LARGEST_SHARE)
    return Forecast(
        transitions_removed=gained.transitions_removed,
        saving_ns=round(gained.saving_ns),
        share=share,
        speedup=1 / (1 - share),
        processor_ns=round(gained.processor_ns),
        spread_ns=round(gained.spread_ns),
        spread_share=min(gained.spread_ns / max(context.run.run_ns, 1), LARGEST_SHARE),
    )
