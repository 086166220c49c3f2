"""Gathers the figures of the calls, and counts those that the statistics leave out."""

from sgxperf.analysis.calls.direct_edges import DirectEdges
from sgxperf.analysis.calls.indirect_edges import IndirectEdges
from sgxperf.analysis.calls.result import CallGraph, CallSummary
from sgxperf.analysis.calls.statistics import Statistics
from sgxperf.analysis.calls.transitions import TransitionEstimator
from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.grouping import grouped


class CallTopic(Accumulator[CallSummary]):
    needs = (Statistics, DirectEdges, IndirectEdges, TransitionEstimator)

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._left_out = Tally()
        self._runtime_count = 0
        self._enclaves = Tally()  # by enclave and function

    def add(self, batch: Batch) -> None:
        function_ids, scope = batch.calls.function_id, self.scope
        is_for_workers = scope.is_runtime & scope.is_ecall & ~scope.is_lifecycle
        self._runtime_count += int(is_for_workers[function_ids].sum())
        if scope.selection.selection.calls:
            is_hidden = ~(scope.functions | scope.is_runtime)[function_ids]
            self._left_out.add(function_ids[batch.parent_selected & batch.crossed & is_hidden])
        if len(self.trace.enclaves) > 1:
            pairs = batch.calls.enclave_id * scope.function_slots + function_ids
            self._enclaves.add(pairs[batch.selected])

    def result(self) -> CallSummary:
        counts = sorted(self._left_out.counts().items(), key=lambda row: -row[1])
        return CallSummary(
            functions=self.results.of(Statistics),
            graph=self._graph(),
            transition=self.results.of(TransitionEstimator),
            left_out={self.trace.functions[id_]: count for id_, count in counts},
            runtime_count=self._runtime_count,
        )

    def _graph(self) -> CallGraph:
        pairs = (divmod(key, self.scope.function_slots) for key in self._enclaves.counts())
        enclaves = grouped((function_id, enclave_id) for enclave_id, function_id in pairs)
        return CallGraph(
            *self.results.of(DirectEdges),
            *self.results.of(IndirectEdges),
            {function_id: frozenset(ids) for function_id, ids in enclaves.items()},
        )
