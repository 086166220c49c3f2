"""The plots' data, and the graph layout, against plain recomputation."""

import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sgxperf.analysis.streaming.accumulator import Results
from sgxperf.analysis.streaming.scope import Scope
from sgxperf.analysis.timeline import plots
from sgxperf.analysis.timeline.sampling import fair_quota
from sgxperf.diagnosis.weights import DEFAULT_WEIGHTS, analysis_settings
from sgxperf.render.html.layout import NODE_HEIGHT, lay_out
from sgxperf.trace.columns import Calls
from sgxperf.trace.edl_binding import bind_interfaces
from sgxperf.trace.reading import open_trace
from sgxperf.trace.selection import SelectedTrace
from support.traces import TraceBuilder


@pytest.fixture(scope="module")
def trace_path(tmp_path_factory):
    """A busy thread, and then a quiet one that began earlier, with one very long call."""
    chance = random.Random(3)
    with TraceBuilder(tmp_path_factory.mktemp("pictures") / "trace.db") as trace:
        trace.main.now_ns = 50_000_000
        for _ in range(6000):
            with trace.ecall("busy", gap_ns=chance.randrange(9000), tail_ns=chance.randrange(9999)):
                trace.ocall("inner", int(chance.lognormvariate(7, 1.5)), gap_ns=100)
        trace.ecall("busy", 900_000_000, status=0x1001)
        quiet = trace.thread()
        quiet.ecall("rare", 70_000_000)
        quiet.ecall("rare", 3_000)
    return trace.path


def accumulate(accumulator_type, path, chunk_rows):
    with open_trace(path) as trace:
        binding, settings = bind_interfaces(trace, []), analysis_settings(DEFAULT_WEIGHTS)
        results = Results(Scope(binding, SelectedTrace(trace), settings, chunk_rows))
        return results.of(accumulator_type), Calls.joined(trace.calls())


@pytest.mark.parametrize("chunk_rows", [257, 100_000])
def test_plots_count_every_success_and_keep_the_extremes(trace_path, chunk_rows):
    result, calls = accumulate(plots.PlotAccumulator, trace_path, chunk_rows)
    assert [plot.point_count < plot.call_count for plot in result.values()] == [True, True, False]
    for function_id, plot in result.items():
        own = calls.take((calls.function_id == function_id) & (calls.status == 0))
        assert len(plot.bar_counts) <= 100
        assert plot.call_count == len(own)
        expected, _ = np.histogram(own.duration_ns, plot.bar_edges_ns)
        assert np.abs(expected - plot.bar_counts).max() <= 1  # a call on an edge goes either way

        assert not set(plot.sample.id) & set(plot.outliers.id)
        kept = sorted([*plot.sample.duration_ns, *plot.outliers.duration_ns])
        everything = sorted(own.duration_ns)
        assert kept[-plots.SLOWEST_POINTS :] == everything[-plots.SLOWEST_POINTS :]
        assert kept[: plots.FASTEST_POINTS] == everything[: plots.FASTEST_POINTS]
        assert np.mean(plot.sample.id) == pytest.approx(np.mean(own.id), rel=0.05)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 50), min_size=1), st.integers(0, 200))
def test_a_fair_quota_is_the_largest_that_fits(demands, budget):
    fitting = [q for q in range(budget + 1) if sum(min(q, each) for each in demands) <= budget]
    assert fair_quota(np.array(demands), budget) == max(fitting)


def test_a_chain_with_a_leaf_at_every_step_stays_narrow():
    links = [(node, node + step) for node in range(0, 98, 2) for step in (1, 2)]
    assert lay_out(dict.fromkeys(range(99), 100), links, range(99)).width < 500


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), unique=True, max_size=40))
def test_any_graph_is_laid_out_without_overlap(links):
    widths = {node: 60 + 24 * node for node in range(12)}
    layout = lay_out(widths, links, list(widths))

    def touches(point, node):
        x, y = layout.centres[node]
        return abs(point[0] - x) <= widths[node] / 2 and abs(point[1] - y) <= NODE_HEIGHT / 2

    for (a, (ax, ay)), (b, (bx, by)) in combinations(layout.centres.items(), 2):
        assert abs(ax - bx) > (widths[a] + widths[b]) / 2 or abs(ay - by) > NODE_HEIGHT
    for node, (x, y) in layout.centres.items():
        assert widths[node] / 2 <= x <= layout.width - widths[node] / 2
        assert NODE_HEIGHT / 2 <= y <= layout.height - NODE_HEIGHT / 2
    assert set(layout.routes) == {(source, target) for source, target in links if source != target}
    for (source, target), route in layout.routes.items():
        assert touches(route[0], source)
        assert touches(route[-1], target)
        assert not any(touches(bend, node) for bend in route[1:-1] for node in widths)
