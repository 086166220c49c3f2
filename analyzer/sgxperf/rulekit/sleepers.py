"""Tells threads that are stuck in a sleep from those that wait for work."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from sgxperf.analysis.outcome.result import OpenThread, ProcessEnd
from sgxperf.analysis.outcome.wakers import WakerFinder
from sgxperf.grouping import grouped
from sgxperf.rulekit.context import Context
from sgxperf.runtimes.runtime import SleepKind

# A worker that finds nothing to do is asleep sooner than this.
_AT_WORK_NS = 1_000_000
# The part of an ecall's sleep that others must have ended, for it to be a consumer of their work.
_FED_SHARE = 0.25


def kind_of_sleep(thread: OpenThread, context: Context) -> SleepKind | None:
    """None if it is awake. A wait for another thread to start counts as a join."""
    runtime, ocall = context.runtime, thread.calls[-1]
    if context.analysis.locks.roles[ocall.id] != "sleep":
        return None
    if ocall.label in runtime.thread_ocalls:
        return "join"
    # A wait on a condition variable ends by taking the mutex again, so the innermost decides.
    for place in thread.stack.places:
        if kind := runtime.sleeping_functions.get(place.frame.name):
            return kind
    return "condition" if runtime.waits_on_condition(ocall.label) else "lock"


def stuck_sleepers(
    quiet: Sequence[OpenThread], end: ProcessEnd, context: Context
) -> list[OpenThread]:
    """Those of the `quiet` threads that nothing will wake."""
    kinds = {thread.thread_id: kind_of_sleep(thread, context) for thread in end.threads}
    sleepers = [t for t in quiet if kinds[t.thread_id] not in ("join", None)]
    if not sleepers:
        return []
    waiting = {t.thread_id for t in sleepers} | {id_ for id_ in kinds if kinds[id_] == "join"}
    is_standstill = _nobody_is_left(waiting, end, context)
    if is_standstill and end.ending not in ("stopped", "exited"):
        return sleepers
    # A thread that is older than the enclave is known only once it calls, so a worker that has had
    # no task yet may be waiting for such a one.
    if is_standstill and end.ending == "stopped" and any(_has_run(t, context) for t in sleepers):
        return sleepers
    stuck = []
    for alike in grouped((thread.enclave_id, thread) for thread in sleepers).values():
        if _may_be_held(alike, waiting, end, context):
            continue
        stuck += [thread for thread in alike if kinds[thread.thread_id] == "mutex"]
        unknown = [thread for thread in alike if kinds[thread.thread_id] == "lock"]
        if unknown and end.ending != "exited":
            unknown = _without_consumers(unknown, context)
            stuck += unknown if _looks_stuck(unknown, is_standstill, end, context) else []
    return stuck


def _nobody_is_left(waiting: set[int], end: ProcessEnd, context: Context) -> bool:
    threads = context.analysis.results.scope.trace.threads.values()
    alive = [t for t in threads if t.process_id == end.process_id and t.end_ns is None]
    # The end of a join is not recorded during a pause.
    if context.run.completeness.paused_ns:
        return False
    return any(thread.tid == end.pid for thread in alive) and all(
        thread.id in waiting or thread.joining_since_ns for thread in alive
    )


def _has_run(thread: OpenThread, context: Context) -> bool:
    """Whether it made an ecall before this one, or has been woken."""
    analysis = context.analysis
    return analysis.threads.by_id[thread.thread_id].ecalls > 1 or any(
        edge.sleeper_thread_id == thread.thread_id for edge in analysis.locks.edges
    )


def _may_be_held(
    sleepers: Sequence[OpenThread], waiting: set[int], end: ProcessEnd, context: Context
) -> bool:
    """Whether a thread that may have their lock will go on. One in an ocall under another ecall is
    taken for a listener, which would otherwise hide every hang of its server."""
    ecalls = {thread.ecall for thread in sleepers}
    asleep_ns = min(thread.quiet_since_ns for thread in sleepers)
    in_calls = {thread.thread_id for thread in end.threads}
    return any(
        other.enclave_id == sleepers[0].enclave_id
        and other.thread_id not in waiting
        and other.ecall_start_ns <= asleep_ns
        and (other.ecall in ecalls or other.calls[-1].kind == "ecall")
        for other in end.threads
    ) or any(
        # A thread that the enclave started computes inside it with no call open.
        other.ocalls and not other.ecalls and other.breakdown and other.row.end_ns is None
        for other in context.analysis.threads.summaries
        if other.row.process_id == end.process_id and other.row.id not in in_calls
    )


def _returned(thread: OpenThread, context: Context) -> int:
    """How many calls of its ecall have."""
    call = context.calls.get(thread.ecall.id) if thread.ecall else None
    return call.latency.count if call and call.latency else 0


def _without_consumers(sleepers: Sequence[OpenThread], context: Context) -> list[OpenThread]:
    """Those who pass a lock around end up stuck together. A producer is still free."""
    wakers = context.analysis.results.of(WakerFinder)
    thread_ids = {thread.thread_id for thread in sleepers}
    by_ecall = grouped((thread.ecall.id if thread.ecall else None, thread) for thread in sleepers)
    kept = []
    for ecall_id, threads in by_ecall.items():
        slept_ns = wakers.slept_ns.get(ecall_id, Counter())
        fed_ns = sum(time_ns for waker, time_ns in slept_ns.items() if waker not in by_ecall)
        # A worker may stay in a dispatcher ecall, through which its work comes in too.
        is_resident = not _returned(threads[0], context) or _stays_inside(threads, context)
        if is_resident:
            is_fed = not wakers.thread_ids.get(ecall_id, set()) <= thread_ids
        else:
            is_fed = fed_ns > _FED_SHARE * sum(slept_ns.values())
        kept += [] if is_fed else threads
    return kept


def are_consumers(sleepers: Sequence[OpenThread], context: Context) -> bool:
    """Whether other ecalls or threads have been handing them all work."""
    return not _without_consumers(sleepers, context)


def _stays_inside(threads: Sequence[OpenThread], context: Context) -> bool:
    """Whether they have made no other ecall, and were awake in this one longer than any took."""
    call = context.calls.get(threads[0].ecall.id) if threads[0].ecall else None
    longest_ns = call.latency.max_ns if call and call.latency else 0
    summaries = context.analysis.threads.by_id
    return all(summaries[t.thread_id].ecalls == 1 and _awake_ns(t) > longest_ns for t in threads)


def _awake_ns(thread: OpenThread) -> int:
    return thread.quiet_since_ns - thread.ecall_start_ns


def _worked_ns(thread: OpenThread, context: Context) -> int:
    """On a busy machine, even a worker that parks at once may first wait long for a CPU."""
    parts = context.analysis.costs.parts_by_thread.get(thread.thread_id, {}).values()
    if context.analysis.threads.by_id[thread.thread_id].ecalls > 1:
        return _awake_ns(thread)
    return _awake_ns(thread) - sum(p.long.waiting_ns + p.long.ambiguous_ns for p in parts)


def _looks_stuck(
    sleepers: Sequence[OpenThread], is_standstill: bool, end: ProcessEnd, context: Context
) -> bool:
    used_to_return = [t for t in sleepers if _returned(t, context) >= context.min_calls]
    if len(used_to_return) > (end.ending == "stopped"):
        return True
    # To wait for each other, two threads must each have taken a lock while the other was awake.
    at_work = [t for t in sleepers if is_standstill or _worked_ns(t, context) >= _AT_WORK_NS]
    at_work.sort(key=lambda thread: thread.ecall_start_ns)
    return any(b.ecall_start_ns < a.quiet_since_ns for a, b in pairwise(at_work))
