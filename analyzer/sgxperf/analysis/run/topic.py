"""Describes the run from the trace's small tables and from the other topics."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from sgxperf.analysis.calls.result import CallSummary
from sgxperf.analysis.calls.topic import CallTopic
from sgxperf.analysis.costs.topic import CostTopic
from sgxperf.analysis.functions.topic import FunctionTopic, StackTopic
from sgxperf.analysis.memory.topic import MemoryTopic
from sgxperf.analysis.requests.totals import RequestTotals
from sgxperf.analysis.run.not_measured import costs_not_measured, gaps_of_size, not_measured
from sgxperf.analysis.run.period import OutsideCounter, TriggerFinder
from sgxperf.analysis.run.result import (
    Completeness,
    EnclaveSummary,
    Environment,
    PhaseSummary,
    Run,
    SignalCount,
    ThreadExits,
)
from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.analysis.threads.slots import SlotWatcher
from sgxperf.analysis.threads.topic import ThreadTopic
from sgxperf.analysis.waits.result import Waits
from sgxperf.analysis.waits.topic import WaitTopic
from sgxperf.runtimes.runtime import Kind
from sgxperf.trace.reading import Trace
from sgxperf.trace.selection import SelectedTrace


class RunTopic(Accumulator[Run]):
    needs = (
        CallTopic,
        ThreadTopic,
        SlotWatcher,
        MemoryTopic,
        FunctionTopic,
        StackTopic,
        CostTopic,
        WaitTopic,
        RequestTotals,
        OutsideCounter,
        TriggerFinder,
    )

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._phase_starts = np.array([phase.start_ns for phase in self.trace.phases], np.int64)
        self._calls_by_phase, self._calls_by_enclave = Tally(), Tally()

    def add(self, batch: Batch) -> None:
        self._calls_by_enclave.add(batch.calls.enclave_id[batch.selected])
        if len(self._phase_starts):
            starts = batch.covered_start_ns[batch.selected]
            self._calls_by_phase.add(np.searchsorted(self._phase_starts, starts, "right") - 1)

    def result(self) -> Run:
        trace, scope, origin_ns = self.trace, self.scope, self.trace.start_ns
        calls, threads = self.results.of(CallTopic), self.results.of(ThreadTopic)
        profile, span = self.results.of(FunctionTopic), (threads.first_ns, threads.last_ns)
        chosen_ns, attached_ns, window_ns, observed_ns = (
            periods.overlap_with(*span)
            for periods in (scope.chosen, scope.attached, scope.window, scope.observed)
        )
        start_ns, end_ns = scope.chosen.hull(*span)
        first_call_ns = min((call.span_ns[0] for call in calls.functions), default=None)
        processes = [trace.processes[id_] for id_ in sorted(scope.selection.process_ids)]
        period = scope.selection.period
        if period and period.end_ns is None:
            period = replace(period, end_ns=threads.last_ns)
        # Only in a trace of a run that has ended does a missing exit mean anything.
        has_ended = trace.is_finished and not (period and period.cut_ns)
        killed = [p for p in processes if p.end_ns is None and has_ended]
        return Run(
            trace_path=str(trace.path),
            selection=scope.selection.selection.describe() or None,
            runtime=trace.runtime,
            environment=_environment(trace),
            completeness=Completeness(
                lost_events=trace.lost_events,
                unfinished_calls=sum(call.unfinished for call in calls.functions),
                killed_pids=tuple(process.pid for process in killed),
                kill_signals=tuple(process.killed_by for process in killed),
                paused_ns=window_ns - observed_ns,
                live=trace.is_live,
                abandoned=not (trace.is_finished or trace.is_live),
                lost_function_calls=profile.lost_calls if profile else 0,
                stopped=bool(period and period.stopped_ns),
            ),
            period=period,
            calls_outside=self.results.of(OutsideCounter),
            trigger=self.results.of(TriggerFinder),
            not_measured=(
                *not_measured(
                    scope, calls.graph, self.results.of(MemoryTopic), self.results.of(StackTopic)
                ),
                *gaps_of_size(calls, self.results.of(RequestTotals)),
                *(costs_not_measured(self.results.of(CostTopic)) if calls.functions else ()),
            ),
            start_ns=start_ns - origin_ns,
            end_ns=end_ns - origin_ns,
            attach_ns=chosen_ns - attached_ns,
            stall_ns=attached_ns - window_ns,
            run_ns=_projected_run_ns(observed_ns, calls, self.results.of(WaitTopic)),
            first_call_ns=first_call_ns,
            signals=_signals(scope.selection),
            exits_outside_ecalls=_exits_outside_ecalls(scope.selection),
            phases=self._phases(threads.last_ns),
            enclaves=self._enclaves(),
        )

    def _phases(self, last_ns: int) -> tuple[PhaseSummary, ...]:
        counts, origin_ns = self._calls_by_phase.counts(), self.trace.start_ns
        phases, starts = self.trace.phases, self._phase_starts
        ends = np.array([p.end_ns or max(last_ns, p.start_ns) for p in phases], np.int64)
        firsts, lengths = self.scope.selection.clip(starts, ends - starts)
        kept = np.flatnonzero((lengths > 0) | (firsts == starts))
        rows = np.column_stack([firsts - origin_ns, firsts + lengths - origin_ns])[kept].tolist()
        return tuple(
            PhaseSummary(phases[index].name, start_ns, end_ns, counts.get(index, 0))
            for index, (start_ns, end_ns) in zip(kept.tolist(), rows, strict=True)
        )

    def _enclaves(self) -> tuple[EnclaveSummary, ...]:
        trace, calls = self.trace, self._calls_by_enclave.counts()
        pressures = {id_: p for id_, p in self.results.of(SlotWatcher).items() if p.refused}
        return tuple(
            EnclaveSummary(
                row=enclave,
                pid=trace.processes[enclave.process_id].pid,
                path=trace.images[enclave.image_id].path,
                failure=trace.runtime.status(enclave.status) if enclave.status else None,
                create_start_ns=enclave.create_start_ns
                and enclave.create_start_ns - trace.start_ns,
                calls=calls.get(enclave.id, 0),
                pressure=pressures.get(enclave.id),
            )
            for enclave in trace.enclaves.values()
            if enclave.id in self.scope.selection.enclave_ids
        )


def _environment(trace: Trace) -> Environment:
    def distinct(values: Iterable[str | None]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, values)))

    processes = trace.processes.values()
    return Environment(
        **vars(trace.environment),
        executables=distinct(process.executable for process in processes),
        process_count=len(processes),
        runtime=", ".join(distinct(process.runtime for process in processes)) or None,
        runtime_version=", ".join(distinct(p.runtime_version for p in processes)) or None,
        mode=", ".join(distinct(process.mode for process in processes)) or None,
    )


def _signals(selection: SelectedTrace) -> tuple[SignalCount, ...]:
    trace = selection.trace
    tids = {trace.threads[id_].tid for id_ in selection.thread_ids}
    in_time = selection.in_windows(np.array([each.time_ns for each in trace.signals], np.int64))
    counts = Counter(
        (trace.processes[each.process_id].pid, each.number)
        for each, is_in_time in zip(trace.signals, in_time.tolist(), strict=True)
        if is_in_time
        and each.process_id in selection.process_ids
        and (each.tid in tids or not selection.selection.threads)
    )
    return tuple(SignalCount(*key, count) for key, count in counts.most_common())


def _exits_outside_ecalls(selected: SelectedTrace) -> tuple[ThreadExits, ...] | None:
    """They are totals for each thread, so no other selection can divide them."""
    trace = selected.trace
    is_divided = replace(selected.selection, pids=(), threads=()).describe()
    if trace.exits_outside_ecalls is None or not trace.method_of("aex") or is_divided:
        return None
    found = []
    for row in sorted(trace.exits_outside_ecalls, key=lambda row: -row.aex_count):
        if row.thread_id in selected.thread_ids:
            thread = trace.threads[row.thread_id]
            pid = trace.processes[thread.process_id].pid
            found.append(ThreadExits(pid, thread.tid, thread.start_routine, row.aex_count))
    return tuple(found)


def _projected_run_ns(run_ns: int, calls: CallSummary, waits: Waits) -> int:
    def crossing_ns(cost_of: Callable[[Kind], int]) -> float:
        return waits.crowding * sum(
            call.transitions * cost_of(call.kind) * waits.shares[call.id].calls
            for call in calls.functions
        )

    cost = calls.transition
    if not cost.is_projection:
        return run_ns
    return round(max(run_ns - crossing_ns(cost.recorded), 0) + crossing_ns(cost.of))
