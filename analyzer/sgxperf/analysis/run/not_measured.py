"""Lists what a trace cannot tell, and why."""

from collections.abc import Iterator

from sgxperf.analysis.calls import direct_edges, indirect_edges, statistics, transitions
from sgxperf.analysis.calls.result import CallGraph, CallSummary
from sgxperf.analysis.costs.result import Costs
from sgxperf.analysis.functions.result import SampledProfile
from sgxperf.analysis.memory.topic import Memory
from sgxperf.analysis.requests import totals
from sgxperf.analysis.run.result import NotMeasured, Reason
from sgxperf.analysis.streaming import Scope
from sgxperf.trace.call_names import folded
from sgxperf.trace.model import SIMULATED_MODES
from sgxperf.trace.stacks import MEASUREMENT


def not_measured(
    scope: Scope, graph: CallGraph, memory: Memory, stacks: SampledProfile | None
) -> Iterator[NotMeasured]:
    trace, interfaces = scope.trace, scope.binding.interfaces
    modes = {process.mode for process in trace.processes.values()} - {None}
    is_simulated = bool(modes) and modes <= SIMULATED_MODES
    for each in trace.measurements.values():
        if each.method is not None or (each.topic == "allow_lists" and interfaces):
            continue
        # The recorder would name a flag to add, which gains nothing in simulation.
        if each.topic in ("aex", "paging") and is_simulated and not each.was_requested:
            yield NotMeasured(Reason.ONLY_ON_HARDWARE, each.topic)
        else:
            yield NotMeasured(Reason.RECORDER_SAYS, each.topic, (each.reason,))
    if stacks and not any(method.frame.kind == "enclave" for method in stacks.methods):
        for reason in dict.fromkeys(gap.reason for gap in stacks.gaps if gap.image):
            yield NotMeasured(Reason.RECORDER_SAYS, MEASUREMENT, (reason,))
    if memory.working_set:
        yield NotMeasured(Reason.DISTORTED)
        if trace.method_of("aex"):
            yield NotMeasured(Reason.ADDED_EXITS)
    enclaves = [trace.enclaves[id_] for id_ in scope.selection.enclave_ids]
    if any(enclave.create_duration_ns is None for enclave in enclaves):
        yield NotMeasured(Reason.NOT_TIMED)
    unbound = {enclave.image_id for enclave in enclaves if not enclave.status} - interfaces.keys()
    functions = [f for f in trace.functions.values() if f.image_id in unbound]
    folded_ids = {function.id for function in folded(trace.functions, trace.images)}
    if folded_ids:
        yield NotMeasured(Reason.FOLDED, None, (len(folded_ids),))
    if any(function.name is None and function.id not in folded_ids for function in functions):
        yield NotMeasured(Reason.STRIPPED)
    if functions:
        yield NotMeasured(Reason.NO_EDL)
    if trace.period and trace.period.is_window:
        yield NotMeasured(Reason.ONLY_A_WINDOW)
    if trace.method_of("paging") and not memory.paging:
        yield NotMeasured(Reason.NO_EPC_IN_USE, "paging")
    yield from gaps_of_graph(graph)


def gaps_of_graph(graph: CallGraph) -> Iterator[NotMeasured]:
    if kept := graph.predecessors_kept:
        yield NotMeasured(Reason.TOO_MANY_PAIRS, details=(indirect_edges.MOST_INDIRECT_EDGES, kept))
    if graph.rare:
        limits = (direct_edges.MOST_DIRECT_EDGES, graph.rare.parents_kept)
        yield NotMeasured(Reason.TOO_MANY_PARENTS, details=limits)


def gaps_of_size(calls: CallSummary, requests: totals.Totals) -> Iterator[NotMeasured]:
    """What is given up to keep memory bounded, beside the graph's gaps."""
    if kept := requests.functions_kept:
        yield NotMeasured(Reason.TOO_MANY_USES, details=(totals.MOST_USES, kept))
    if error := max((call.latency.error for call in calls.functions if call.latency), default=0):
        yield NotMeasured(Reason.TOO_MANY_DURATIONS, details=(statistics.MOST_DURATIONS, error))
    if error := calls.transition.error:
        yield NotMeasured(Reason.TOO_MANY_INTERVALS, details=(transitions.MOST_LENGTHS, error))


def costs_not_measured(costs: Costs) -> Iterator[NotMeasured]:
    if not costs.is_recorded:
        yield NotMeasured(Reason.NO_COSTS)
    if any(split.refused_ns for split in costs.splits.values()):
        yield NotMeasured(Reason.OWN_FILTER)
    if count := sum(sizes.gaps.get("unknown-layout", 0) for sizes in costs.sizes.values()):
        yield NotMeasured(Reason.UNKNOWN_LAYOUT, details=(count,))
