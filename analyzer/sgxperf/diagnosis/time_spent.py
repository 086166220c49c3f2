"""Which part of the time is the largest, and what is behind it."""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.threads.result import Part
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.causes import origin_of
from sgxperf.diagnosis.hot_code import (
    computing_host,
    costliest_function,
    hot_functions,
    hot_inside,
    is_flat,
    speed_up,
)
from sgxperf.diagnosis.outcome import unreturned
from sgxperf.rulekit import Context, work
from sgxperf.rulekit.code_changes import variable_length
from sgxperf.runtimes.runtime import LOCK_ROLES, Kind, SleepKind
from sgxperf.trace.stacks import MEASUREMENT

NOTICEABLE_SHARE = 0.05
RECORD_STACKS = "`sgxperf record --stacks`"
_NOTABLE_SHARE = 0.1
_LARGE_SHARE = 0.3
_PLACES: dict[Part, str] = {
    "creation": "creating enclaves",
    "inside": "work inside the enclave",
    "ocall-work": "work in ocalls",
    "lock-waits": "waiting on locks and condition variables",
    "outside": "the host, outside any call",
}
_SLEEPS: dict[SleepKind, str] = {
    "mutex": "waiting for a mutex",
    "condition": "waiting on a condition variable",
    "thread-start": "waiting for new threads to start",
    "join": "waiting for threads to end",
}


def largest_part(context: Context) -> tuple[Part, float]:
    """Other than transitions, with its share of `judged_ns`."""
    parts = _judged_parts(context)
    part = max(parts, key=parts.__getitem__)
    return part, min(max(parts[part], 0) / context.judged_ns, 1)


def _judged_parts(context: Context) -> dict[Part, float]:
    parts: dict[Part, float] = {part: context.waits.breakdown.parts[part] for part in _PLACES}
    # What is left out before and after the calls is creation first, and then the host's.
    margins_ns = context.busy_ns - context.judged_ns
    creation_ns = context.starts_late * (parts["creation"] - context.waits.destruction_ns)
    creation_ns = min(creation_ns + context.ends_late * context.waits.destruction_ns, margins_ns)
    parts["creation"] -= creation_ns
    parts["outside"] -= margins_ns - creation_ns + context.waits.outside_waiting_ns
    return parts


def place(part: Part, context: Context) -> str:
    waits = context.waits
    # Each is judged only as far as it lies outside the margins that are left out.
    creating_ns = waits.breakdown.creation_ns - waits.destruction_ns
    creating_ns -= context.starts_late * waits.before_calls_ns
    destroying_ns = waits.destruction_ns - context.ends_late * waits.after_calls_ns
    if part == "creation" and destroying_ns > max(creating_ns, 0):
        return "destroying enclaves"
    if part == "lock-waits" and waits.sleeps:
        return _SLEEPS.get(waits.sleeps[0].kind, _PLACES[part])
    return _PLACES[part]


def causes_of(part: Part, context: Context, has_fix: bool) -> Iterator[str]:
    analysis = context.analysis
    if part == "inside":
        yield from _work_inside(context, has_fix)
    elif (
        part == "ocall-work"
        and 2 * analysis.waits.waking_ns > analysis.waits.breakdown.ocall_work_ns
    ):
        yield "Most of that is waking other threads: hand over more work with each wake."
    elif part == "ocall-work" and (ocall := _most_work("ocall", context)):
        yield _look_at(ocall, has_fix, "which enclave code makes it", analysis)
        yield from filter(None, [origin_of(ocall.id, analysis)])
    elif part == "lock-waits":
        yield from _lock_waits(analysis)
    elif part == "outside":
        yield from _host_work(analysis)
        yield from list(_polled_worker(context)) or _own_remedy("outside", has_fix, context)


def could_record_stacks(analysis: Analysis) -> bool:
    """If they were asked for and failed, the summary says why."""
    stacks = analysis.results.scope.trace.measurements.get(MEASUREMENT)
    has_functions = analysis.functions and analysis.functions.has_functions
    return not (has_functions or (stacks and stacks.was_requested))


def _look_at(call: CallStats, has_fix: bool, stacks_show: str, analysis: Analysis) -> str:
    lead = f"{call.label} has the most of it" if has_fix else f"Look at {call.label} first"
    hint = f"; {RECORD_STACKS} shows {stacks_show}" if could_record_stacks(analysis) else ""
    return f"{lead}{hint}."


def _work_inside(context: Context, has_fix: bool) -> Iterator[str]:
    analysis = context.analysis
    hooked = analysis.functions
    if hooked and not hooked.drowning and (sentence := costliest_function(hooked)):
        yield sentence
        return
    if ecall := _most_work("ecall", context):
        is_profiled = work.activities(context).is_sampled
        is_the_only = sum(call.kind == "ecall" for call in analysis.calls.functions) == 1
        if not (is_profiled and is_the_only):
            yield _look_at(ecall, has_fix or is_profiled, "which functions", analysis)
    if analysis.stacks and analysis.profile is analysis.stacks:
        if spot := analysis.hot_spot("enclave"):
            yield from hot_inside(spot, context)
            yield from _own_remedy("inside", has_fix, context)
            return
        if gap := next((gap for gap in analysis.stacks.gaps if gap.image), None):
            yield f"Its functions were not measured: {gap.reason}."
    if ecall:
        yield from _copies(ecall)


def _own_remedy(part: Part, has_fix: bool, context: Context) -> Iterator[str]:
    """Quicker code gains little where the program is mostly idle, or may be stuck."""
    analysis = context.analysis
    spot = analysis.hot_spot("enclave") if part == "inside" else computing_host(analysis)
    if spot and not (has_fix or analysis.is_often_idle or any(unreturned(context))):
        part_ns = _judged_parts(context)[part]
        # Only a part of the time outside is the host's computing.
        work_ns = part_ns if part == "inside" else min(part_ns, spot.time_ns)
        yield from speed_up(spot, work_ns, context)


def notable_work_inside(context: Context) -> Iterator[str]:
    """Where the samples fell, also if another part of the time is larger."""
    analysis = context.analysis
    if context.waits.breakdown.inside_ns < _NOTABLE_SHARE * context.judged_ns:
        return
    spot = analysis.hot_spot("enclave")
    if not (spot and work.activities(context).is_sampled):
        return
    # With no clear leader it would only distract, and a bridge's time goes with its calls.
    if not (is_flat(spot) or (spot.is_in_a_bridge and not spot.waits_for_worker)):
        yield from hot_inside(spot, context)


def notable_work_outside(context: Context) -> Iterator[str]:
    """The enclave is not always the slow side."""
    spot = computing_host(context.analysis)
    share = _judged_parts(context)["outside"] / context.judged_ns
    if spot and share >= _LARGE_SHARE and largest_part(context)[0] != "outside":
        yield f"The host, outside any call, takes {units.percent(share)} of {context.judged_words}."
        yield from hot_functions(spot, "on the host")


def _lock_waits(analysis: Analysis) -> Iterator[str]:
    waiting = map(analysis.calls.by_id.get, analysis.locks.long_slept_ns_by_ecall)
    ecall = next(filter(None, waiting), None)
    # The path leaves a sleeper for its waker, so it keeps only the end of a long sleep.
    slept_ns = analysis.waits.slept_ns("condition", "lock")
    is_waking = analysis.waits.breakdown.lock_waits_ns < _NOTABLE_SHARE * slept_ns
    if ecall and is_waking and analysis.is_often_idle:
        yield f"{ecall.name} sleeps until there is work; that is the time that it takes to wake."
        return
    if ecall:
        yield f"{ecall.name} waits most: unless it is idle, shorten or split the critical section."
    # The calls are in the order of their own time.
    if sleep := next((call for call in analysis.calls.functions if call.role == "sleep"), None):
        yield from filter(None, [origin_of(sleep.id, analysis)])
        if could_record_stacks(analysis):
            yield f"{RECORD_STACKS} shows where it waits."


def _host_work(analysis: Analysis) -> Iterator[str]:
    if spot := computing_host(analysis):
        yield from hot_functions(spot, "on the host")
    elif could_record_stacks(analysis):
        yield f"If the host computes then, {RECORD_STACKS} shows in which functions."


def _polled_worker(context: Context) -> Iterator[str]:
    """Calls through a queue in shared memory pass no hook, so the host's wait looks like work."""
    analysis = context.analysis
    host = computing_host(analysis)
    inside = analysis.hot_spot("enclave")
    if not (host and inside and 2 * inside.time_ns >= host.time_ns):
        return
    if context.waits.breakdown.inside_ns >= NOTICEABLE_SHARE * inside.time_ns:
        return
    for ecall in analysis.calls.functions:
        is_long = ecall.unfinished or ecall.running or 2 * ecall.active_ns >= context.busy_ns
        is_resident = is_long and ecall.count <= ecall.thread_count
        if ecall.kind == "ecall" and ecall.role == "ordinary" and is_resident:
            time = units.duration(inside.time_ns)
            if host.culprit.spins:
                yield (
                    f"It probably hands work to {ecall.name}, which stays inside and runs for "
                    f"{time}. Each needs a core of its own; without that, plain ecalls are quicker."
                )
            else:
                yield (
                    f"Meanwhile {ecall.name} stays inside on another thread, and computes for "
                    f"{time}. If the host hands it work through shared memory, the host's time is "
                    "spinning for that, and each needs a core."
                )
            yield from hot_functions(inside, "inside")
            return


def _most_work(kind: Kind, context: Context) -> CallStats | None:
    def waited_for_ns(call: CallStats) -> float:
        work_ns = work.work_ns(call, context) if kind == "ecall" else call.own_ns
        return context.waited_for_ns({call.id: work_ns})

    calls = (c for c in context.calls.values() if c.kind == kind and c.role not in LOCK_ROLES)
    return max((c for c in calls if c.latency or c.running_own_ns), key=waited_for_ns, default=None)


def _copies(call: CallStats) -> Iterator[str]:
    parameters = call.declaration.parameters if call.declaration else ()
    if call.kind == "ecall" and (names := [p.name for p in parameters if variable_length(p)]):
        yield f"Its time includes copying {units.listed(names)}, whose size is not recorded."
