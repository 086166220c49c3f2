"""How the processor time of an ecall grows with the number of threads in its enclave.

Too few cores lengthen a call but leave its processor time as it is, whereas spinning adds to it.
The threads are counted as a call starts, since counting all that it meets would favour long calls.
It takes two passes over the calls.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sgxperf.analysis.calls.topic import CallTopic
from sgxperf.analysis.streaming import Accumulator, Batch, Results
from sgxperf.analysis.streaming.groups import runs
from sgxperf.analysis.streaming.periods import ends_of
from sgxperf.trace.columns import Calls, Column, Columns, Mask
from sgxperf.trace.costs import Cause, has_costs, read_stretches

_MOST_CALLS = 200_000  # of more ecalls, about this many are drawn


class Level(NamedTuple):
    """The calls of one function that began with the same number of threads inside."""

    at_once: int  # with the call's own thread
    calls: int  # of those drawn
    mean_ns: float  # their own processor time, without their ocalls' transitions
    variance: float


@dataclass(frozen=True, eq=False)
class _Drawn(Columns):
    id: Column
    function_id: Column
    enclave_id: Column
    start_ns: Column
    duration_ns: Column


class Scaling(Accumulator[dict[int, tuple[Level, ...]]]):
    """By function id, the lowest level first. Empty if time off the CPU was not recorded."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._summary = results.of(CallTopic)
        self._chance = _MOST_CALLS / max(self._summary.count("ecall"), 1)
        # A fixed stride could fall in step with the program.
        self._random = np.random.default_rng(0)
        self._chunks: list[_Drawn] = []

    def add(self, batch: Batch) -> None:
        rows = np.flatnonzero(batch.timed & batch.is_ecall & batch.crossed)
        rows = rows[self._random.random(len(rows)) < self._chance]
        self._chunks.append(_Drawn(*(getattr(batch.calls, n)[rows] for n in _Drawn.names())))

    def result(self) -> dict[int, tuple[Level, ...]]:
        drawn = _Drawn.joined(self._chunks)
        if not len(drawn) or not has_costs(self.trace):
            return {}
        census, running_ns = _Census(drawn), drawn.duration_ns.copy()
        for batch in self.results.batches():
            calls = batch.calls
            census.add(calls, batch.is_ecall, batch.crossed)
            found, rows = _positions(drawn.id, calls.parent_id)
            away_ns = calls.duration_ns[found] + self._summary.transition.recorded_ocall_ns
            np.subtract.at(running_ns, rows, away_ns)
        is_measured = np.ones(len(drawn), bool)
        for stretches in read_stretches(self.trace):
            found, rows = _positions(drawn.id, stretches.call_id)
            np.subtract.at(running_ns, rows, stretches.off_cpu_ns[found])
            is_measured[rows[stretches.cause[found] >= Cause.AMBIGUOUS]] = False
        columns = (drawn.function_id, census.others() + 1, running_ns.clip(0))
        return _levels(*(column[is_measured] for column in columns))


class _Census:
    """Counts the threads that are inside an enclave, and in no ocall, as each drawn call starts."""

    def __init__(self, drawn: _Drawn) -> None:
        self._moments = np.unique(drawn.start_ns)
        self._keys = self._key(drawn.enclave_id, drawn.start_ns, "left")
        self._sorted_keys = np.unique(self._keys)
        self._steps = np.zeros(len(self._sorted_keys) + 1, np.int64)

    def add(self, calls: Calls, is_ecall: Mask, crossed: Mask) -> None:
        rows = np.flatnonzero(crossed & (is_ecall | (calls.depth > 0)))
        enclaves, starts_ns = calls.enclave_id[rows], calls.start_ns[rows]
        lengths_ns, signs = calls.duration_ns[rows], np.where(is_ecall[rows], 1, -1)
        ends_ns = ends_of(starts_ns, lengths_ns)
        firsts, lasts = (
            self._key(enclaves, starts_ns, "right"),
            self._key(enclaves, ends_ns, "left"),
        )
        for keys, steps in ((firsts, signs), (lasts, -signs)):
            np.add.at(self._steps, np.searchsorted(self._sorted_keys, keys), steps)

    def others(self) -> Column:
        inside: Column = self._steps.cumsum()[np.searchsorted(self._sorted_keys, self._keys)]
        return inside.clip(0)

    def _key(self, enclaves: Column, times_ns: Column, side: Literal["left", "right"]) -> Column:
        """Orders moments by enclave, and then by time."""
        ranks = np.searchsorted(self._moments, times_ns, side)
        return np.asarray(enclaves * (len(self._moments) + 1) + ranks)


def _positions(sorted_ids: Column, ids: Column) -> tuple[Mask, NDArray[np.intp]]:
    """Which of `ids` are among `sorted_ids`, and where."""
    rows = np.searchsorted(sorted_ids, ids).clip(max=len(sorted_ids) - 1)
    found = sorted_ids[rows] == ids
    return found, rows[found]


def _levels(functions: Column, at_once: Column, times_ns: Column) -> dict[int, tuple[Level, ...]]:
    order = np.lexsort((at_once, functions))
    at_once, times_ns = at_once[order], times_ns[order]
    return {
        function_id: tuple(
            Level(level, len(each := times_ns[own][rows]), float(each.mean()), float(each.var()))
            for level, rows in runs(at_once[own])
        )
        for function_id, own in runs(functions[order])
    }
