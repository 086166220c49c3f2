"""What would grow with the square of a trace's size is bounded, and says so."""

import random
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pytest

from sgxperf.analysis.calls import edges
from sgxperf.analysis.calls.stacks import DEEPER_CALLS, DEEPEST_STACK, own_time_by_stack
from sgxperf.analysis.streaming.frequent_pairs import FrequentPairs
from sgxperf.trace.reading import open_trace
from sgxperf.trace.selection import SelectedTrace
from support.analysis import FAR_NS, RARE_PAIRS, analysed, show_transition
from support.gate import run_check
from support.traces import TraceBuilder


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
    monkeypatch.setattr(edges, "MOST_INDIRECT_EDGES", len(pairs))
    result = analysed(trace)
    assert pairs_of(result) == pairs
    assert RARE_PAIRS not in topics(result)


def test_past_the_limit_usual_pairs_keep_their_exact_counts(crowd, monkeypatch):
    trace, pairs = crowd
    whole = analysed(trace)
    monkeypatch.setattr(edges, "MOST_INDIRECT_EDGES", 100)
    result = analysed(trace, chunk_rows=500)
    assert pairs_of(result).items() < pairs.items()
    assert len(pairs_of(result)) <= 10 * len(result["calls"])
    assert result.finding("sdsc")["calls"] == ["seek", "write"]
    assert result["findings"] == whole["findings"]
    assert RARE_PAIRS in topics(result)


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
