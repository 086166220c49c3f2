"""What would grow with the square of a trace's size is bounded, and says so."""

import random
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pytest

from fuzz.judge import command
from sgxperf.analysis.calls import direct_edges, indirect_edges, statistics, transitions
from sgxperf.analysis.calls.stacks import DEEPER_CALLS, DEEPEST_STACK, own_time_by_stack
from sgxperf.analysis.requests import totals
from sgxperf.analysis.streaming.distributions import Distributions
from sgxperf.analysis.streaming.frequent_pairs import FrequentPairs
from sgxperf.analysis.topics import analyse_calls
from sgxperf.diagnosis.weights import DEFAULT_WEIGHTS, analysis_settings
from sgxperf.trace.edl_binding import Binding
from sgxperf.trace.reading import open_trace
from sgxperf.trace.selection import SelectedTrace
from support.analysis import FAR_NS, RARE_PAIRS, analysed, show_transition
from support.gate import run_check
from support.traces import TraceBuilder

RARE_PARENTS, LESSER_CALLS = "rare pairs of nested calls", "the lesser calls of each request"
PERCENTILES = "exact percentiles, deviations and shares of short calls"


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """100 ocalls in random order. Only late in the run does `write` come to follow `seek`."""
    chance = random.Random(1)
    names = [f"ocall_{chance.randrange(100)}" for _ in range(3_000)]
    for _ in range(80):
        names += ["seek", "write", f"ocall_{chance.randrange(100)}"]
    for number in range(100):
        names.insert(number * 30, "write")
    path = tmp_path_factory.mktemp("crowd") / "trace.db"
    with TraceBuilder(path) as trace, trace.ecall("ecall_all"):
        for name in names:
            trace.ocall(name, 100, gap_ns=2_000)
    return trace, Counter(pairwise(names))


def pairs_of(result):
    return {(edge["parent"], edge["child"]): edge["count"] for edge in result["indirect_edges"]}


def topics(result):
    return [gap["topic"] for gap in result["not_measured"]]


def test_pairs_up_to_the_limit_are_all_kept(crowd, monkeypatch):
    trace, pairs = crowd
    monkeypatch.setattr(indirect_edges, "MOST_INDIRECT_EDGES", len(pairs))
    result = analysed(trace)
    assert pairs_of(result) == pairs
    assert RARE_PAIRS not in topics(result)


def test_past_the_limit_usual_pairs_keep_their_exact_counts(crowd, monkeypatch):
    trace, pairs = crowd
    whole = analysed(trace)
    monkeypatch.setattr(indirect_edges, "MOST_INDIRECT_EDGES", 100)
    result = analysed(trace, chunk_rows=500)
    assert pairs_of(result).items() < pairs.items()
    assert len(pairs_of(result)) <= 10 * len(result["calls"])
    assert result.finding("sdsc")["calls"] == ["seek", "write"]
    assert result["findings"] == whole["findings"]
    assert RARE_PAIRS in topics(result)


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    """Each of 30 ecalls begins with `lock`, makes 20 other ocalls, and one of its own often."""
    path, pairs = tmp_path_factory.mktemp("web") / "trace.db", Counter()
    with TraceBuilder(path) as trace:
        show_transition(trace)
        for number in range(30):
            names = ["lock", *(f"ocall_{n}" for n in range(20)), *[f"own_{number}"] * 3]
            with trace.repeat(4), trace.ecall(f"ecall_{number}", gap_ns=FAR_NS, tail_ns=FAR_NS):
                for name in names:
                    length_ns = 10**6 if name.startswith("own") else 500
                    trace.ocall(name, length_ns, gap_ns=5_000 if name == "lock" else FAR_NS)
                trace.main.sleep(9_000, gap_ns=FAR_NS)
                with trace.ocall("ocall_0", gap_ns=FAR_NS):
                    trace.ecall(f"back_{number % 3}", 8_000)
    whole = analysed(trace)
    for edge in whole["direct_edges"]:
        pairs[edge["parent"], edge["child"]] = edge["count"]
    return trace, whole, pairs


def limit_nesting(monkeypatch, direct, uses):
    monkeypatch.setattr(direct_edges, "MOST_DIRECT_EDGES", direct)
    monkeypatch.setattr(totals, "MOST_USES", uses)


def test_nested_pairs_up_to_the_limits_are_all_kept(web, monkeypatch):
    trace, whole, pairs = web
    uses = sum(len(kind["calls"]) - 1 for kind in whole["requests"]["ecalls"])
    limit_nesting(monkeypatch, len(pairs), uses)
    assert analysed(trace) == whole
    assert not {RARE_PARENTS, LESSER_CALLS} & set(topics(whole))
    limit_nesting(monkeypatch, len(pairs) - 1, uses - 1)
    assert {RARE_PARENTS, LESSER_CALLS} <= set(topics(analysed(trace)))


@pytest.mark.parametrize("chunk_rows", [500, 100_000])
def test_past_the_limits_usual_parents_and_all_totals_stay_exact(web, monkeypatch, chunk_rows):
    trace, whole, pairs = web
    limit_nesting(monkeypatch, 10, 10)
    result = analysed(trace, chunk_rows=chunk_rows)
    kept = {(edge["parent"], edge["child"]): edge["count"] for edge in result["direct_edges"]}
    assert kept.items() < pairs.items()
    assert max(Counter(child for _, child in kept).values()) == 10
    assert all(kept[f"ecall_{number}", f"own_{number}"] == 12 for number in range(30))
    assert result["calls"] == whole["calls"]
    evidence = [e for f in result["findings"] if f["calls"] == ["lock"] for e in f["evidence"]]
    assert any("120 of its 120 calls come within 20 µs of the start" in each for each in evidence)
    for kind, full in zip(result["requests"]["ecalls"], whole["requests"]["ecalls"], strict=True):
        assert len(kind["calls"]) <= 11 and kind["calls"][:2] == full["calls"][:2]
        assert {**kind, "calls": None} == {**full, "calls": None}


def test_a_call_whose_parents_are_all_equally_rare_keeps_some():
    slots, quota = 300, 10
    frequent, pairs = FrequentPairs(slots, quota), np.arange(slots * slots)
    frequent.add(pairs, np.ones_like(pairs))
    assert np.bincount(frequent.result() % slots, minlength=slots).tolist() == [quota] * slots


def test_past_the_limit_each_parent_still_counts_all_its_calls(web, monkeypatch):
    limit_nesting(monkeypatch, 10, 10)
    with open_trace(web[0].path) as trace:
        settings = analysis_settings(DEFAULT_WEIGHTS)
        calls = analyse_calls(Binding(trace), SelectedTrace(trace), settings, lambda _: None)
    made = Counter({call.name: calls.graph.unlisted_calls_in(call.id) for call in calls.functions})
    for edge in calls.graph.direct:
        made[calls.by_id[edge.parent_id].name] += edge.count
    assert {made[f"ecall_{number}"] for number in range(30)} == {4 * 26}


def test_the_gate_counts_the_calls_of_pairs_that_are_left_out(web, monkeypatch, tmp_path):
    def baseline(name):
        command("check", "--write-baseline", tmp_path / name, web[0].path)
        return (tmp_path / name).read_text()

    whole = baseline("whole.json")
    limit_nesting(monkeypatch, 10, 10)
    assert baseline("bounded.json") == whole


def test_durations_are_rounded_only_past_the_limit(tmp_path, monkeypatch):
    lengths_ns = random.Random(1).sample(range(10**6, 2 * 10**6), 999)
    with TraceBuilder(tmp_path / "trace.db") as trace:
        for length_ns in lengths_ns:
            trace.ecall("ecall_work", length_ns)
    monkeypatch.setattr(statistics, "MOST_DURATIONS", 999)
    exact = analysed(trace)
    assert exact["calls"][0]["median_ns"] == sorted(lengths_ns)[499]
    assert PERCENTILES not in topics(exact)
    monkeypatch.setattr(statistics, "MOST_DURATIONS", 998)
    assert PERCENTILES in topics(analysed(trace))

    monkeypatch.setattr(statistics, "MOST_DURATIONS", 100)
    result = analysed(trace, chunk_rows=300)
    (reason,) = (gap["reason"] for gap in result["not_measured"] if gap["topic"] == PERCENTILES)
    assert "over 100 different durations" in reason and "0.781%" in reason
    rounded, whole = result["calls"][0], exact["calls"][0]
    for key in ("count", "total_ns", "own_ns", "mean_ns", "min_ns", "max_ns"):
        assert rounded[key] == whole[key]
    for key in ("median_ns", "p90_ns", "p99_ns"):
        assert whole[key] * (1 - 0.00782) < rounded[key] < whole[key]


@pytest.mark.parametrize(("most", "is_rounded"), [(601, False), (600, True), (1, True)])
def test_a_transition_from_too_many_intervals(tmp_path, monkeypatch, most, is_rounded):
    with TraceBuilder(tmp_path / "trace.db") as trace, trace.ecall("ecall_all", tail_ns=FAR_NS):
        for gap_ns in (FAR_NS, *range(3_000, 3_601)):
            trace.ocall("ocall_next", 100, gap_ns=gap_ns)
    monkeypatch.setattr(transitions, "MOST_LENGTHS", most)
    result = analysed(trace)
    assert ("the last digits of a transition's cost" in topics(result)) == is_rounded
    assert result["transition"]["ocall_ns"] == pytest.approx(3_300, rel=0.0079 * is_rounded)


@pytest.mark.parametrize("most", [200_000, 50_000, 5_000, 1])
def test_rounding_bounds_the_values_and_does_not_depend_on_the_chunks(most):
    chance = np.random.default_rng(1)
    groups, values = chance.integers(0, 3, 300_000), chance.integers(10**5, 10**8, 300_000)
    whole, chunked = Distributions(3, most), Distributions(3, most)
    whole.add(groups, values)
    for start in range(0, len(values), 20_000):
        chunked.add(groups[start : start + 20_000], values[start : start + 20_000])
    found = chunked.by_group()
    assert sum(len(each.values) for each in found.values()) <= max(most, 3 * 11 * 128)
    for group, at_once in whole.by_group().items():
        own, rounded = np.sort(values[groups == group]), found[group]
        assert np.array_equal(rounded.values, at_once.values)
        assert (rounded.count, rounded.total, rounded.values[0]) == (len(own), own.sum(), own[0])
        assert np.abs(1 - np.repeat(rounded.values, rounded.counts) / own).max() <= rounded.error


def test_a_usual_pair_outlasts_rarer_ones_that_come_in_bursts():
    """In every stretch, 20 other parents are twice as common as the usual one."""
    slots, quota, child, usual = 2_000, 50, 7, 1_999
    frequent, chance = FrequentPairs(slots, quota), np.random.default_rng(1)
    for stretch in range(30):
        bursts = np.repeat(np.arange(20) + 20 * stretch, 20)
        noise = chance.integers(0, slots, 70_000) * slots + chance.integers(8, slots, 70_000)
        pairs = np.concatenate([np.append(bursts, [usual] * 10) * slots + child, noise])
        frequent.add(pairs, np.ones_like(pairs))
    kept = frequent.result()
    assert usual * slots + child in kept
    assert np.bincount(kept % slots).max() <= quota


@pytest.mark.parametrize("chunk_rows", [7, 100_000])
@pytest.mark.parametrize("beyond", [0, 2, 20])
def test_stacks_past_the_deepest_keep_the_innermost_call(tmp_path, chunk_rows, beyond):
    levels = (DEEPEST_STACK + beyond) // 2
    with TraceBuilder(tmp_path / "t.db") as builder, ExitStack() as open_calls:
        threads = {"a": builder.main, "b": builder.thread()}
        for _ in range(levels):
            for name, thread in threads.items():
                open_calls.enter_context(thread.ecall(name, tail_ns=1))
                open_calls.enter_context(thread.ocall("o", tail_ns=10))
    with open_trace(builder.path) as trace:
        names = {DEEPER_CALLS: "…"} | {id_: row.name for id_, row in trace.functions.items()}
        found = {
            "".join(map(names.get, stack)): own_ns
            for stack, own_ns in own_time_by_stack(SelectedTrace(trace), chunk_rows)
        }
    expected = {}
    for name in threads:
        kept = f"{name}o" * (DEEPEST_STACK // 2)
        expected |= {kept[: last + 1]: 10 if last % 2 else 1 for last in range(DEEPEST_STACK)}
        if beyond:
            expected |= {f"{kept}…{name}": beyond // 2, f"{kept}…o": 10 * (beyond // 2)}
    assert found == expected


def test_a_chain_of_hundreds_is_one_finding_in_its_order(trace):
    names, chance = [f"ocall_{number}" for number in range(500)], random.Random(1)
    with trace, trace.repeat(100), trace.ecall("ecall_all", gap_ns=FAR_NS):
        for name in names:
            trace.ocall(name, 100, gap_ns=chance.randrange(1_000, 4_000))
    assert analysed(trace).finding("sdsc")["calls"] == names


@pytest.mark.parametrize(("functions", "is_said"), [(4, False), (30, True)])
def test_many_minor_findings_are_added_up(trace, functions, is_said):
    with trace:
        show_transition(trace)
        for number in range(functions):
            with trace.repeat(101):
                trace.ecall(f"ecall_{number}", 1_000)
        trace.ecall("ecall_sort", 30_000_000, gap_ns=FAR_NS)
    result = analysed(trace)
    assert {finding["minor"] for finding in result.findings("sisc")} == {True}
    said = f"Together, {functions} minor findings would save 3.00 ms, 9% of the run"
    together = [s for s in result["verdict"]["details"] if s.startswith("Together")]
    assert [sentence.partition(":")[0] for sentence in together] == [said] * is_said


def test_many_failures_of_one_rule_do_not_hide_one_of_another(tmp_path):
    names = [f"ecall_{number:02}" for number in range(60)]
    for side, count, ecalls in (("base", 100, names), ("new", 200, [*names, "ecall_debug"])):
        with TraceBuilder(tmp_path / f"{side}.db", ecalls=ecalls) as trace:
            for name in names:
                with trace.repeat(count):
                    trace.ecall(name, FAR_NS, gap_ns=FAR_NS)
    status, text = run_check(tmp_path / "base.db", tmp_path / "new.db")
    assert status == 1
    assert "more: see --all" in text
    assert "[wider-interface]" in text
