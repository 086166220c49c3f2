"""Estimates what a transition cost in the recorded run.

No trace can time a transition alone. But several intervals hold exactly one round trip and some
work in the enclave: an ecall, the gap between two ocalls, and the way from an ecall's start to its
first ocall. The function with the least such work gives the closest upper bound.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sgxperf.analysis.batch import Batch, crosses
from sgxperf.analysis.result import TransitionCost
from sgxperf.analysis.scope import Scope
from sgxperf.analysis.settings import Settings
from sgxperf.analysis.tally import Distribution, Distributions
from sgxperf.analysis.targets import TARGETS
from sgxperf.trace.columns import NONE, Column, Mask
from sgxperf.trace.reading import Trace

# Low enough to pass over the calls that do more work, high enough not to pick lucky ones.
_PERCENTILE = 25
# On every published machine an ecall costs up to 1.2 times an ocall. Beyond this, it is work.
_LARGEST_RATIO = 1.25
_SIMULATED_NS = 1_000


@dataclass(frozen=True, order=True)
class _Bound:
    ns: int
    basis: str


class TransitionEstimator:
    """It looks at all calls, selected or not: the cost is the machine's."""

    def __init__(self, trace: Trace, scope: Scope, settings: Settings) -> None:
        self._trace, self._scope, self._settings = trace, scope, settings
        self._is_simulated = any(p.mode == "simulation" for p in trace.processes.values())
        self._limit_ns = (
            settings.longest_simulated_transition_ns
            if self._is_simulated
            else settings.longest_transition_ns
        )
        self._ecalls, self._gaps, self._lead_ins, self._lead_outs = (
            Distributions(scope.function_slots) for _ in range(4)
        )

    def add(self, batch: Batch) -> None:
        calls = batch.calls
        sound = batch.crossed & (calls.duration_ns != NONE)
        self._sample(self._ecalls, batch, sound & batch.is_ecall, calls.duration_ns)
        ocalls = sound & ~batch.is_ecall & crosses(calls.parent_dispatch)
        self._sample(self._gaps, batch, ocalls & (calls.gap_ns != NONE), calls.gap_ns)
        first = ocalls & (calls.previous_function_id == NONE) & (calls.parent_duration_ns != NONE)
        lead_in_ns = calls.start_ns - calls.parent_start_ns
        self._sample(self._lead_ins, batch, first, lead_in_ns)
        lead_out_ns = calls.parent_duration_ns - lead_in_ns - calls.duration_ns
        self._sample(self._lead_outs, batch, first, lead_out_ns)

    def _sample(self, samples: Distributions, batch: Batch, rows: Mask, values_ns: Column) -> None:
        kept_ns = np.clip(values_ns[rows], 0, self._limit_ns + 1)
        samples.add(batch.calls.function_id[rows], kept_ns)

    def result(self) -> TransitionCost:
        source: Literal["trace", "assumed", "given", "target"]
        ecall = self._lowest(self._ecalls.by_group(), "the quickest calls of {}")
        ocall = self._lowest(self._gaps.by_group(), "the shortest gaps before {}")
        edge = self._edge_bound()
        if best := min(filter(None, (ecall, ocall, edge)), default=None):
            ecall, ocall = (
                bound if bound and bound.ns <= _LARGEST_RATIO * best.ns else best
                for bound in (ecall, ocall)
            )
            ecall_ns, ocall_ns, source = ecall.ns, ocall.ns, "trace"
            basis = "estimated from " + " and ".join(dict.fromkeys([ecall.basis, ocall.basis]))
        else:
            source, basis = "assumed", "assumed, as no call in the trace is short enough to show it"
            ecall_ns, ocall_ns = TARGETS["skylake"].ecall_ns, TARGETS["skylake"].ocall_ns
            if self._is_simulated:
                ecall_ns = ocall_ns = _SIMULATED_NS
        recorded = (ecall_ns, ocall_ns, basis)
        if name := self._settings.target:
            target = TARGETS[name]
            basis = f"published for {name}: {target.description}"
            return TransitionCost(target.ecall_ns, target.ocall_ns, "target", basis, *recorded)
        if (given_ns := self._settings.transition_ns) is not None:
            return TransitionCost(given_ns, given_ns, "given", "from --transition-ns", *recorded)
        return TransitionCost(ecall_ns, ocall_ns, source, basis, *recorded)

    def _lowest(self, samples: Mapping[int, Distribution], basis: str) -> _Bound | None:
        return self._best({id_: _typical(found) for id_, found in samples.items()}, basis)

    def _edge_bound(self) -> _Bound | None:
        """Around a lone ocall lie two round trips, which its two sides may share unevenly."""
        lead_outs = self._lead_outs.by_group()
        bounds = {}
        for function_id, lead_ins in self._lead_ins.by_group().items():
            shorter, longer = sorted((_typical(lead_ins), _typical(lead_outs[function_id])))
            is_lone = longer <= min(2 * shorter, self._limit_ns)
            bounds[function_id] = (shorter + longer) // 2 if is_lone else shorter
        return self._best(bounds, "the time between {} and the edge of its ecall")

    def _best(self, bounds_ns: Mapping[int, int], basis: str) -> _Bound | None:
        plausible = [(ns, id_) for id_, ns in bounds_ns.items() if 0 < ns <= self._limit_ns]
        if not plausible:
            return None
        ns, function_id = min(plausible)
        return _Bound(ns, basis.format(self._trace.functions[function_id].label))


def _typical(samples: Distribution) -> int:
    return samples.percentiles(_PERCENTILE)[0]
