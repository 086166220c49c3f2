"""The data of each function's histogram and scatter plot, gathered in bounded memory."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sgxperf.analysis.streaming import Accumulator, Batch, Results
from sgxperf.analysis.timeline.sampling import Highest, Spans, scrambled
from sgxperf.trace.columns import Column

_BINS_PER_OCTAVE = 32
_FINE_BINS = 48 * _BINS_PER_OCTAVE  # up to 2**48 ns, three days
_MAX_BARS = 100
SAMPLED_POINTS = 2000
SLOWEST_POINTS = 200
FASTEST_POINTS = 50
_POINTS_IN_ALL = 150_000


@dataclass(frozen=True, eq=False)
class CallPlot:
    """The successful calls of one function, without the recorder's stalls."""

    # Every call is counted. The bars are equally wide on a logarithmic axis.
    bar_edges_ns: NDArray[np.float64]
    bar_counts: Column
    # A random sample of the calls, or all of them, and the slowest and fastest that it missed.
    sample: Spans
    outliers: Spans

    @property
    def call_count(self) -> int:
        return int(self.bar_counts.sum())

    @property
    def point_count(self) -> int:
        return len(self.sample) + len(self.outliers)


class PlotAccumulator(Accumulator[dict[int, CallPlot]]):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        slots = max(self.trace.functions, default=0) + 1
        # Only the pages of functions that are called take memory.
        self._counts = np.zeros(slots * _FINE_BINS, np.int64)
        self._sample = Highest(slots, SAMPLED_POINTS, _POINTS_IN_ALL)
        self._slowest = Highest(slots, SLOWEST_POINTS, _POINTS_IN_ALL // 3)
        self._fastest = Highest(slots, FASTEST_POINTS, _POINTS_IN_ALL // 10)

    def add(self, batch: Batch) -> None:
        calls = batch.selected_calls
        calls = replace(calls, duration_ns=batch.net_ns[batch.selected_rows])
        if self.scope.selection.is_cut:
            # A call that began before the window is drawn at its edge.
            calls = replace(calls, start_ns=batch.covered_start_ns[batch.selected])
        succeeded = (calls.status <= 0) & (calls.duration_ns >= 0)
        for spans in Spans.batches(calls, self.trace.start_ns, succeeded):
            functions, durations = spans.function_id, spans.duration_ns
            octaves = np.log2(np.maximum(durations.astype(np.float32), 1))
            bins = np.minimum(octaves * _BINS_PER_OCTAVE, _FINE_BINS - 1).astype(np.int64)
            np.add.at(self._counts, functions * _FINE_BINS + bins, 1)
            self._sample.add(spans, functions, scrambled(spans.id))
            self._slowest.add(spans, functions, durations)
            self._fastest.add(spans, functions, -durations)

    def result(self) -> dict[int, CallPlot]:
        """By function id, for the functions with a successful call."""
        slowest, fastest = self._slowest.result(), self._fastest.result()
        plots = {}
        for function_id, sample in self._sample.result().items():
            edges_ns, counts = _bars(self._counts.reshape(-1, _FINE_BINS)[function_id])
            outliers = sample.take(slice(0))
            if len(sample) < counts.sum():
                extremes = Spans.joined([slowest[function_id], fastest[function_id]])
                ids, rows = np.unique(extremes.id, return_index=True)
                outliers = extremes.take(rows[~np.isin(ids, sample.id, assume_unique=True)])
            plots[function_id] = CallPlot(edges_ns, counts, sample, outliers)
        return plots


def _bars(fine_counts: Column) -> tuple[NDArray[np.float64], Column]:
    used = np.flatnonzero(fine_counts)
    first, end = int(used[0]), int(used[-1]) + 1
    step = -(-(end - first) // _MAX_BARS)
    starts = np.arange(first, end, step)
    edges_ns = np.exp2(np.append(starts, starts[-1] + step) / _BINS_PER_OCTAVE)
    return edges_ns, np.add.reduceat(fine_counts[:end], starts)
