"""The words for the profile of the program's own functions."""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.functions.result import FunctionProfile

_NOTABLE_STALL_SHARE = 0.1
_CLOCKS = {"tsc": "TSC", "counter": "counter thread"}


def hook_cost(profile: FunctionProfile) -> str:
    clock = " and ".join(_CLOCKS.get(name, name) for name in profile.clocks)
    each = units.duration(profile.hook_cost_ns or 0)
    is_inside = any(method.frame.kind == "enclave" for method in profile.methods)
    remains = ", but not out of the ecalls' durations" if is_inside else ""
    return (
        f"{units.counted(profile.calls, 'function call')}, timed by the {clock}. The hooks' cost, "
        f"{each} a call and {units.duration(profile.hooks_ns)} in all, "
        f"is taken out of these times{remains}."
    )


def notes(profile: FunctionProfile) -> Iterator[str]:
    if not profile.has_functions:
        yield "No function was recorded: build with the flags that `sgxperf flags` prints."
    if profile.lost_calls:
        yield (
            f"{units.counted(profile.lost_calls, 'function call')} found no room among a thread's "
            f"{profile.path_limit:,} call paths, and count as their callers' own time; "
            "raise --method-paths."
        )
    if lost := profile.lost_events:
        yield f"{units.counted(lost, 'single event')} found no room; raise --method-events."
    if profile.ignores_time_selection:
        yield "Functions are added up while recording, so their figures cover the whole run."
    if (share := profile.counter_stalled_share) > _NOTABLE_STALL_SHARE:
        yield (
            f"The counter thread had no core for {units.percent(share)} of the time, "
            "so the times of short functions are coarse."
        )
    if profile.has_unnamed:
        yield "Functions of a stripped file are shown by their addresses."
