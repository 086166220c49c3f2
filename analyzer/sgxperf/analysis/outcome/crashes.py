"""Tells a crash from a fault that was handled, and finds its thread, call and stack."""

import signal
from collections.abc import Iterator, Mapping, Sequence

from sgxperf.analysis.functions.own_code import OwnCode
from sgxperf.analysis.outcome.failures import FatalCall
from sgxperf.analysis.outcome.places import stack_of
from sgxperf.analysis.outcome.result import FAULTS, Crash, OpenThread, ProcessEnd, Stack
from sgxperf.grouping import grouped
from sgxperf.trace.mishaps import Fault, read_faults
from sgxperf.trace.reading import Trace
from sgxperf.trace.single_stacks import OcallStack, read_stack, read_stacks_at

# A crash handler takes no longer than this to end the process, by abort or exit.
_HANDLER_NS = 1_000_000_000
# Each may need a stack read. A program that is made to crash again and again has many alike.
_MOST_ENCLAVE_CRASHES = 100


def find_crashes(
    trace: Trace, ends: Sequence[ProcessEnd], fatal_calls: Sequence[FatalCall]
) -> Iterator[Crash]:
    ends = [end for end in ends if end.ending in ("killed", "failed")]
    if not (ends or fatal_calls):
        return
    faults = _last_faults(trace)
    aborts = read_stacks_at(trace, trace.runtime.aborting_ocall)
    for call in fatal_calls[:_MOST_ENCLAVE_CRASHES]:
        yield _of_enclave(trace, call, faults, aborts)
    for end in ends:
        if crash := _of_process(
            trace, end, [f for f in faults.get(end.process_id, []) if f.number]
        ):
            yield crash


def _last_faults(trace: Trace) -> Mapping[int, list[Fault]]:
    """By process, in time order: each thread's last of each signal."""
    handled = (
        Fault(**vars(each), stack_id=None) for each in trace.signals if each.number in FAULTS
    )
    every = sorted([*handled, *read_faults(trace)], key=lambda fault: fault.time_ns)
    last = {(fault.process_id, fault.tid, fault.number): fault for fault in every}
    return grouped((f.process_id, f) for f in sorted(last.values(), key=lambda f: f.time_ns))


def _stack(trace: Trace, fault: Fault | None) -> Stack:
    if not (fault and fault.stack_id):
        return Stack()
    return stack_of(read_stack(trace, fault.stack_id), OwnCode(trace))


def _stack_of_abort(trace: Trace, call: FatalCall, aborts: Sequence[OcallStack]) -> Stack:
    own = (each for each in aborts if each.thread_id == call.thread_id)
    inside = (each for each in own if call.start_ns <= each.start_ns <= call.end_ns)
    if not (last := max(inside, key=lambda each: each.start_ns, default=None)):
        return Stack()
    steps = read_stack(trace, last.stack_id)
    # What lies inside abort only reports it.
    first = next((i for i, step in enumerate(steps) if step.method.name == "abort"), 0)
    return stack_of(steps[first:], OwnCode(trace))


def _of_enclave(
    trace: Trace, call: FatalCall, faults: Mapping[int, list[Fault]], aborts: Sequence[OcallStack]
) -> Crash:
    thread = trace.threads[call.thread_id]
    own = (f for f in reversed(faults.get(thread.process_id, [])) if f.tid == thread.tid)
    fault = next((f for f in own if call.start_ns <= f.time_ns <= call.end_ns), None)
    return Crash(
        status=trace.runtime.status(call.status),
        signal=(fault.number or None) if fault else None,
        at_ns=call.end_ns - trace.start_ns,
        tid=thread.tid,
        calls=(trace.functions[call.function_id],),
        stack=_stack(trace, fault) if fault else _stack_of_abort(trace, call, aborts),
    )


def _of_process(trace: Trace, end: ProcessEnd, faults: Sequence[Fault]) -> Crash | None:
    # Of a thread's fibres, the one that made the last call was running.
    by_tid = {each.tid: each for each in sorted(end.threads, key=lambda t: t.quiet_since_ns)}
    fault = _fatal_fault(trace, end, faults, by_tid)
    if not fault and end.signal not in FAULTS:
        return None
    thread = by_tid.get(fault.tid) if fault else None
    return Crash(
        process=end,
        signal=fault.number if fault else end.signal,
        at_ns=fault.time_ns - trace.start_ns if fault else end.at_ns,
        tid=fault.tid if fault else None,
        calls=thread.calls if thread else (),
        stack=_stack(trace, fault),
    )


def _fatal_fault(
    trace: Trace, end: ProcessEnd, faults: Sequence[Fault], by_tid: Mapping[int, OpenThread]
) -> Fault | None:
    def is_last_in_call(fault: Fault) -> bool:
        thread = by_tid.get(fault.tid)
        return thread is not None and thread.quiet_since_ns <= fault.time_ns - trace.start_ns

    def cause_of(moment_ns: int, candidates: Sequence[Fault]) -> Fault | None:
        recent = (f for f in reversed(candidates) if 0 <= moment_ns - f.time_ns <= _HANDLER_NS)
        return next(filter(is_last_in_call, recent), None)

    if end.signal not in FAULTS:
        if end.signal or end.at_ns is None:
            return None
        return cause_of(trace.start_ns + end.at_ns, faults)
    last = next((fault for fault in reversed(faults) if fault.number == end.signal), None)
    if not last or (last.tid in by_tid and not is_last_in_call(last)):
        return None
    if last.number != signal.SIGABRT:
        return last
    earlier = [fault for fault in faults if fault.tid == last.tid and fault is not last]
    return cause_of(last.time_ns, earlier) or last
