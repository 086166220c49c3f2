"""The words for marshalled bytes, and for the split of long calls."""

from sgxperf import units
from sgxperf.analysis.costs.result import MarshalledBytes, SizeGap, State
from sgxperf.analysis.threads.result import Part
from sgxperf.analysis.topics import Analysis

STATES: dict[State, str] = {
    "running": "running",
    "waiting": "waiting for a CPU",
    "blocked": "blocked",
    "waiting-or-blocked": "waiting or blocked",
    "ambiguous": "not measured: no clear cause",
    "refused": "not measured: seccomp",
}
SIZE_GAPS: dict[SizeGap, str] = {
    "switchless": "a switchless worker ran them",
    "no-ecall": "no recorded ecall encloses them",
    "unfinished": "they never returned",
    "unknown-layout": "their arguments were not where the runtime usually puts them",
}
_SHORT = "in short stretches"
_SHORT_OR_OPEN = "short, or never ended"
UNREMARKABLE = (STATES["running"], STATES["ambiguous"], _SHORT, _SHORT_OR_OPEN)
# A part is shown split if this much of all the time is in it and is not known to be running.
_NOTABLE_SHARE = 0.05


def split_rows(analysis: Analysis, part: Part, everything: bool) -> list[tuple[str, int, float]]:
    """The pieces of one part of the critical path, each with its time and its share of all."""
    split, total_ns = analysis.waits.splits.get(part), max(analysis.waits.breakdown.total_ns, 1)
    if not split or not split.long.total_ns:
        return []
    if not everything and split.long.total_ns - split.long.running_ns < _NOTABLE_SHARE * total_ns:
        return []
    rows = [(STATES[state], time_ns) for state, time_ns in split.long.states.items()]
    has_open = any(call.running_own_ns for call in analysis.calls.functions)
    rows.append((_SHORT_OR_OPEN if has_open else _SHORT, split.short_ns))
    least_ns = 1 if everything else total_ns / 200
    return [(words, time_ns, time_ns / total_ns) for words, time_ns in rows if time_ns >= least_ns]


def size_gaps(sizes: MarshalledBytes) -> str:
    return "; ".join(
        f"{units.counted(count, 'call')} not measured, as {SIZE_GAPS[gap]}"
        for gap, count in sizes.gaps.items()
    )
