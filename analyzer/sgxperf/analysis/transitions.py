"""Estimates what a transition cost in the recorded run.

No trace can time a transition alone. But several intervals hold exactly one round trip and some
work in the enclave. An ecall's entry lies in the ecall itself, and in the way from its start to its
first ocall. An ocall's return lies in the way to the next ocall, or to the end of the ecall. The
function with the least such work gives the closest upper bound.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sgxperf.analysis.batch import Batch, crosses
from sgxperf.analysis.result import TransitionCost
from sgxperf.analysis.scope import Scope
from sgxperf.analysis.settings import Settings
from sgxperf.analysis.tally import Distribution, Distributions
from sgxperf.analysis.targets import TARGETS, find_target
from sgxperf.trace.columns import NONE, Column, Mask
from sgxperf.trace.reading import Trace

# An ecall must also find a thread slot. Its cost over an ocall's, both empty: published for
# hardware, and measured in the simulation mode of SDK 2.26.
_ECALL_TO_OCALL = {"hardware": 1.15, "simulation": 1.6}
_SIMULATED_OCALL_NS = 800
# Marshalling explains this much of a difference from that ratio. The rest is taken as work.
_SLACK = 1.4
# An ecall's own duration cannot tell its work from its transition. So far above the usual cost,
# it is taken as work.
_FAR_ABOVE_USUAL = 2.5


@dataclass(frozen=True, order=True)
class _Bound:
    ns: int
    basis: str
    is_whole_ecall: bool = False


class TransitionEstimator:
    """It looks at all calls, selected or not: the cost is the machine's."""

    def __init__(self, trace: Trace, scope: Scope, settings: Settings) -> None:
        self._trace, self._scope, self._settings = trace, scope, settings
        self._mode = next((p.mode for p in trace.processes.values() if p.mode), "")
        self._limit_ns = (
            settings.longest_simulated_transition_ns
            if self._mode == "simulation"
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
        ecall = _lowest(
            *self._bounds(self._ecalls, "the quickest calls of {}", is_whole_ecall=True),
            *self._bounds(self._lead_ins, "the time from an ecall's start to {}"),
        )
        ocall = _lowest(
            *self._bounds(self._gaps, "the shortest gaps before {}"),
            *self._bounds(self._lead_outs, "the time from {} to its ecall's end"),
        )
        ratio = _ECALL_TO_OCALL.get(self._mode, 1.0)
        usual_ecall_ns, usual_ocall_ns = TARGETS["skylake"].ecall_ns, TARGETS["skylake"].ocall_ns
        if self._mode == "simulation":
            usual_ecall_ns, usual_ocall_ns = round(_SIMULATED_OCALL_NS * ratio), _SIMULATED_OCALL_NS
        if ecall and ecall.is_whole_ecall and not ocall and self._mode in _ECALL_TO_OCALL:
            ecall = ecall if ecall.ns <= _FAR_ABOVE_USUAL * usual_ecall_ns else None
        is_upper_bound = bool(ecall and ecall.is_whole_ecall and not ocall)
        if ocall and (not ecall or ecall.ns > _SLACK * ratio * ocall.ns):
            ecall = _Bound(round(ocall.ns * ratio), ocall.basis)
        if ecall and (not ocall or ocall.ns > min(_SLACK / ratio, 1) * ecall.ns):
            ocall = _Bound(round(ecall.ns / ratio), ecall.basis)
        if ecall and ocall:
            ecall_ns, ocall_ns, source = ecall.ns, ocall.ns, "trace"
            basis = "estimated from " + ", and ".join(dict.fromkeys([ecall.basis, ocall.basis]))
        else:
            source, basis = "assumed", "assumed, as no call in the trace is short enough to show it"
            ecall_ns, ocall_ns = usual_ecall_ns, usual_ocall_ns
        recorded = (ecall_ns, ocall_ns, basis)
        if name := self._settings.target:
            target = find_target(name)
            origin = "measured for" if target.is_measured else "published for"
            basis = f"{origin} {name if target.is_measured else name.lower()}: {target.description}"
            return TransitionCost(target.ecall_ns, target.ocall_ns, "target", basis, *recorded)
        if (given_ns := self._settings.transition_ns) is not None:
            return TransitionCost(given_ns, given_ns, "given", "from --transition-ns", *recorded)
        return TransitionCost(ecall_ns, ocall_ns, source, basis, *recorded, is_upper_bound)

    def _bounds(
        self, samples: Distributions, basis: str, is_whole_ecall: bool = False
    ) -> Iterator[_Bound]:
        for function_id, intervals in samples.by_group().items():
            if cost_ns := _typical_quick_ns(intervals, self._limit_ns):
                name = self._trace.functions[function_id].label
                yield _Bound(cost_ns, basis.format(name), is_whole_ecall)


def _lowest(*bounds: _Bound) -> _Bound | None:
    return min(bounds, default=None)


def _typical_quick_ns(intervals: Distribution, limit_ns: int) -> int | None:
    """The mean of the quickest cluster: it holds the jitter, but not the calls with more work."""
    (quartile_ns,) = intervals.percentiles(25)
    if quartile_ns > limit_ns:
        return None
    cluster = intervals.under(min(quartile_ns * 3 // 2, limit_ns) + 1)
    return round(cluster.total / cluster.count)
