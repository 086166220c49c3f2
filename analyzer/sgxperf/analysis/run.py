"""Analyses a trace in one pass over its calls."""

from collections.abc import Callable, Sequence

import numpy as np

from sgxperf.analysis import inventory
from sgxperf.analysis.aex import AexCounter
from sgxperf.analysis.batch import Batch
from sgxperf.analysis.breakdown import TimeSplitter
from sgxperf.analysis.edges import Edges
from sgxperf.analysis.interfaces import Binding
from sgxperf.analysis.locks import match_sleeps
from sgxperf.analysis.methods import profile_methods
from sgxperf.analysis.paging import PagingAnalyser
from sgxperf.analysis.plots import PlotAccumulator
from sgxperf.analysis.result import (
    Analysis,
    Breakdown,
    CallStats,
    Completeness,
    Kind,
    LeftOut,
    PhaseSummary,
    ThreadSummary,
    TransitionCost,
)
from sgxperf.analysis.scope import Scope
from sgxperf.analysis.settings import Settings
from sgxperf.analysis.slots import SlotWatcher
from sgxperf.analysis.statistics import Statistics
from sgxperf.analysis.tally import Tally
from sgxperf.analysis.timeline import Timeline, TimelineAccumulator
from sgxperf.analysis.transitions import TransitionEstimator
from sgxperf.analysis.usage import UsageCounter
from sgxperf.analysis.working_set import measure_working_set
from sgxperf.trace.selection import SelectedTrace

# Columns of this length stay in the processor's cache.
CHUNK_ROWS = 1 << 16


class _Census:
    """The calls of each enclave and phase, and those that the statistics leave out."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._trace = scope, scope.selection.trace
        self._phase_starts = np.array([phase.start_ns for phase in self._trace.phases], np.int64)
        self._by_phase = Tally()
        self._left_out = Tally()
        self.by_enclave = Tally()
        self.runtime_calls = 0

    def add(self, batch: Batch) -> None:
        calls = batch.calls
        self.by_enclave.add(calls.enclave_id[batch.selected])
        self.runtime_calls += int(
            (self._scope.is_runtime[calls.function_id] & batch.is_ecall).sum()
        )
        if self._scope.selection.selection.calls:
            is_hidden = ~(self._scope.functions | self._scope.is_runtime)[calls.function_id]
            self._left_out.add(calls.function_id[batch.parent_selected & batch.crossed & is_hidden])
        if len(self._phase_starts):
            starts = calls.start_ns[batch.selected]
            self._by_phase.add(np.searchsorted(self._phase_starts, starts, "right") - 1)

    def left_out(self) -> tuple[LeftOut, ...]:
        functions = self._trace.functions
        counts = sorted(self._left_out.counts().items(), key=lambda row: -row[1])
        return tuple(LeftOut(functions[id_].label, functions[id_].kind, n) for id_, n in counts)

    def phases(self, last_ns: int) -> tuple[PhaseSummary, ...]:
        counts = self._by_phase.counts()
        origin_ns = self._trace.start_ns
        return tuple(
            PhaseSummary(
                phase.name,
                phase.start_ns - origin_ns,
                (phase.end_ns or max(last_ns, phase.start_ns)) - origin_ns,
                counts.get(index, 0),
            )
            for index, phase in enumerate(self._trace.phases)
        )


def analyse(
    binding: Binding,
    selection: SelectedTrace,
    settings: Settings,
    *,
    with_pictures: bool = False,
    advance: Callable[[int], None] = lambda calls: None,
    chunk_rows: int = CHUNK_ROWS,
) -> Analysis:
    """`advance` is told how many more calls have been read."""
    declared = binding.declarations.items()
    switchless_ids = frozenset(id_ for id_, each in declared if each.transition_using_threads)
    trace, scope = selection.trace, Scope(selection, switchless_ids)
    locks = match_sleeps(trace, scope, settings.short_sleep_ns, chunk_rows)
    scope.roles.update(locks.roles)

    statistics, edges, census = Statistics(trace, scope), Edges(scope), _Census(scope)
    estimator, splitter = TransitionEstimator(trace, scope, settings), TimeSplitter(trace, scope)
    aex, slots = AexCounter(trace, settings), SlotWatcher(trace, scope)
    usage = UsageCounter(trace, scope)
    paging = PagingAnalyser(scope, settings)
    pictures = (PlotAccumulator(trace), TimelineAccumulator(trace)) if with_pictures else None
    for chunk, mask in selection.masked_calls(chunk_rows):
        batch = Batch.of(chunk, mask, scope)
        for accumulator in (statistics, edges, census, estimator, splitter, aex, slots, usage):
            accumulator.add(batch)
        paging.add(batch)
        if pictures and batch.selected.any():
            shown = chunk if batch.selected.all() else chunk.take(np.flatnonzero(batch.selected))
            for picture in pictures:
                picture.add(shown)
        advance(len(chunk))

    rare_edges = edges.finish(Batch.of(*each, scope) for each in selection.masked_calls(chunk_rows))
    cost, entries = estimator.result(), inventory.interface_entries(binding)
    calls = statistics.result(entries, cost, aex.result())
    called = {call.id for call in calls}
    threads = splitter.result(cost)
    processes = [trace.processes[id_] for id_ in sorted(selection.process_ids)]
    first_ns = min((process.start_ns for process in processes), default=trace.start_ns)
    ends = [*(trace.start_ns + t.end_ns for t in threads), *(p.end_ns or 0 for p in processes)]
    last_ns = max([first_ns, *ends])
    observed_ns = scope.observed.overlap_with(first_ns, last_ns)
    window_start_ns, window_end_ns = scope.chosen.hull(first_ns, last_ns)
    attached_ns = scope.attached.overlap_with(first_ns, last_ns)
    window_ns = scope.window.overlap_with(first_ns, last_ns)
    first_call_ns = statistics.first_call_ns()
    methods = profile_methods(selection)
    return Analysis(
        trace_path=str(trace.path),
        selection=selection.selection.describe() or None,
        environment=inventory.environment(trace),
        completeness=Completeness(
            lost_events=trace.lost_events,
            unfinished_calls=sum(call.unfinished for call in calls),
            killed_pids=tuple(p.pid for p in processes if p.end_ns is None and trace.is_finished),
            paused_ns=window_ns - observed_ns,
            live=not trace.is_finished,
            lost_function_calls=methods.lost_calls if methods else 0,
        ),
        not_measured=(
            *inventory.not_measured(binding, selection),
            *paging.not_measured(),
            *rare_edges,
        ),
        origin_ns=trace.start_ns,
        start_ns=window_start_ns - trace.start_ns,
        end_ns=window_end_ns - trace.start_ns,
        attach_ns=scope.chosen.overlap_with(first_ns, last_ns) - attached_ns,
        stall_ns=attached_ns - window_ns,
        run_ns=_projected_run_ns(observed_ns, calls, cost),
        first_call_ns=None if first_call_ns is None else first_call_ns - trace.start_ns,
        setup_ns=scope.observed.overlap_with(first_ns, first_call_ns or first_ns),
        transition=cost,
        breakdown=_total(threads),
        calls=calls,
        direct_edges=edges.direct(called),
        indirect_edges=edges.indirect(called),
        synchronisation=locks.synchronisation,
        threads=threads,
        signals=inventory.signals(selection),
        phases=census.phases(last_ns),
        enclaves=inventory.enclaves(selection, census.by_enclave.counts(), slots.result()),
        images=inventory.images(binding, selection, entries, usage.result()),
        runtime_calls=census.runtime_calls,
        methods=methods,
        unselected_function_ids=frozenset(trace.functions) - selection.function_ids,
        left_out=census.left_out(),
        warnings=binding.notes,
        paging=paging.result(),
        paging_bursts=paging.bursts() if pictures else (),
        working_set=measure_working_set(selection, last_ns, settings.epc_bytes),
        plots=pictures[0].result() if pictures else {},
        timeline=pictures[1].result() if pictures else Timeline(),
    )


def _projected_run_ns(run_ns: int, calls: Sequence[CallStats], cost: TransitionCost) -> int:
    def crossing_ns(cost_of: Callable[[Kind], int]) -> float:
        return sum(call.transitions * cost_of(call.kind) / call.parallelism for call in calls)

    if not cost.is_projection:
        return run_ns
    return round(max(run_ns - crossing_ns(cost.recorded), 0) + crossing_ns(cost.of))


def _total(threads: Sequence[ThreadSummary]) -> Breakdown:
    rows = [vars(thread.breakdown).values() for thread in threads if thread.breakdown]
    return Breakdown(*map(sum, zip(*rows, strict=True)))
