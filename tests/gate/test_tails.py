"""A few slow requests fail, whatever the load does; and time is attributed from totals."""

import contextlib
import json
import re
import sqlite3
from pathlib import Path

import pytest

from sgxperf.trace.costs import Cause
from support.analysis import FAR_NS
from support.gate import check, run_check
from support.traces import ORIGIN_NS, TraceBuilder

USUAL_NS, REQUESTS, RARE = 50_000, 200, 5
TAIL_NS = 39 * USUAL_NS
SLOWER = ("slower-calls", "ecall_request")


def side(folder, cause=None, *, extra_ns=TAIL_NS, in_ocall=False, load=0, waits=False, other_ns=0):
    """Five runs. RARE requests take `extra_ns` more, for this cause; or on a lock, for "lock"."""
    folder.mkdir()
    for run in range(5):
        with TraceBuilder(folder / f"{run}.db") as trace:
            trace.meta(long_stretch_ns=100_000, load=load)
            trace.ecall("ecall_load", FAR_NS + other_ns)
            for number in range(REQUESTS):
                extra = extra_ns if cause is not None and number < RARE else 0
                request(trace, USUAL_NS + 100 * run, extra, cause, in_ocall, waits)
    return folder


def request(trace, usual_ns, extra_ns, cause, in_ocall, waits):
    def stretch(call, duration_ns, why):
        off_cpu_ns = None if why >= Cause.AMBIGUOUS else duration_ns * (why != Cause.NONE)
        row = {"start_ns": ORIGIN_NS + call.start_ns, "duration_ns": duration_ns, "cause": why}
        trace.insert("long_stretches", call_id=call.id, off_cpu_ns=off_cpu_ns, **row)

    is_inside = cause != "lock" and not in_ocall
    with trace.ecall("ecall_request", tail_ns=1_000 + extra_ns * is_inside) as ecall:
        ocall = trace.ocall("ocall_read", usual_ns + extra_ns * in_ocall, gap_ns=1_000)
        if waits:
            stretch(ocall, usual_ns, Cause.BLOCKED)
        if extra_ns and cause == "lock":
            trace.main.sleep(extra_ns)
        elif extra_ns:
            stretch(ocall if in_ocall else ecall, extra_ns, cause)


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    return side(tmp_path_factory.mktemp("tails") / "steady")


@pytest.fixture(scope="module")
def tailed(tmp_path_factory):
    return side(tmp_path_factory.mktemp("tails") / "tailed", Cause.NONE)


def slower(outcome):
    return [each for each in outcome.failed if each[0] == "slower-calls"]


def test_a_tail_that_doubles_the_run_fails_and_holds_the_added_time(steady, tailed):
    outcome = check(steady, tailed)
    assert outcome.failed == [SLOWER]
    assert "a few calls hold it: p99 52.2 µs -> 2.00 ms, median 52.2 µs -> 52.2 µs" in outcome.text
    call = outcome.call("ecall_request")
    assert call["duration_effect_ns"] == pytest.approx(RARE * TAIL_NS, rel=0.01)
    assert call["figure"] == {"measure": "net_mean_ns", "base_ns": 52_200, "new_ns": 101_000}
    assert SLOWER in check(tailed, steady).having("improved")


@pytest.mark.parametrize("kind", ["text", "markdown", "html"])
def test_the_row_shows_the_figure(steady, tailed, kind, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")  # with fewer, the table has no room for the mark
    run_check("--write-baseline", "base.json", steady)
    text = run_check("base.json", tailed, "--format", kind)[1].replace("→", "->")
    assert re.search(r"\+[\d.]+ ms", text)
    (row,) = (line for line in text.splitlines() if "slower calls" in line)
    assert "net mean 52.2 µs -> 101 µs" in row


@pytest.mark.parametrize(
    ("cause", "in_ocall", "fails"),
    [
        (Cause.BLOCKED, True, True),
        (Cause.WAITING, True, False),
        (Cause.WAITING, False, False),
        (Cause.AMBIGUOUS, False, False),
        (Cause.REFUSED, False, False),
        ("lock", False, False),
    ],
)
def test_a_tail_fails_unless_the_load_may_have_made_it(tmp_path, steady, cause, in_ocall, fails):
    outcome = check(steady, side(tmp_path / "new", cause, in_ocall=in_ocall))
    assert slower(outcome) == [SLOWER, ("slower-calls", "ocall_read")] * fails


def test_a_stretch_of_unknown_cause_counts_as_far_as_a_known_one_goes(tmp_path, steady):
    new = side(tmp_path / "new", Cause.NONE)
    for path in new.iterdir():
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            unknown = f"off_cpu_ns = NULL, cause = {Cause.AMBIGUOUS:d}"
            database.execute(f"UPDATE long_stretches SET {unknown} WHERE rowid > 1")
    assert check(steady, new).failed == [SLOWER]


def test_even_a_trebled_mean_only_warns_if_it_waited_for_a_cpu(tmp_path, steady):
    outcome = check(steady, side(tmp_path / "new", Cause.WAITING, extra_ns=3 * TAIL_NS))
    assert (SLOWER in outcome.failed, SLOWER in outcome.having("warn")) == (False, True)
    assert outcome.call("ecall_request")["duration_effect_ns"] == pytest.approx(0, abs=FAR_NS)


@pytest.mark.parametrize(("load", "fails"), [(0, True), (8, False)])
def test_a_call_that_always_blocks_may_wake_late_on_a_busier_machine(tmp_path, load, fails):
    base = side(tmp_path / "base", waits=True)
    new = side(tmp_path / "new", Cause.BLOCKED, in_ocall=True, waits=True, load=load)
    run_check("--write-baseline", "new.json", new)
    assert (SLOWER in check(base, "new.json").failed) == fails


@pytest.mark.parametrize(("load", "fails"), [(0, True), (8, False)])
def test_contention_that_a_busy_machine_had_hidden_only_warns(tmp_path, load, fails):
    base = side(tmp_path / "base", load=load, other_ns=10**8)
    outcome = check(base, side(tmp_path / "new", "lock", extra_ns=3 * TAIL_NS, other_ns=10**8))
    assert SLOWER in outcome.having("fail" if fails else "warn")
    assert slower(outcome) == [SLOWER] * fails


def test_a_tail_that_is_little_of_all_the_time_passes(tmp_path):
    causes = {"base": None, "new": Cause.NONE}
    base, new = (side(tmp_path / name, cause, other_ns=10**8) for name, cause in causes.items())
    assert not slower(check(base, new))


def test_a_baseline_without_the_net_mean_sees_the_tail_too(steady, tailed):
    run_check("--write-baseline", "base.json", steady)
    baseline = json.loads(Path("base.json").read_text())
    for measure in ("net_mean_ns", "cpu_wait_ns", "blocked_ns", "transition_ns"):
        del baseline["metrics"][measure]
    Path("base.json").write_text(json.dumps(baseline))
    assert check("base.json", tailed).failed == [SLOWER]
    assert check("base.json", steady)["checks"] == []


def test_added_ocalls_count_with_their_transitions_and_not_as_duration(tmp_path):
    for writes in (2, 10):
        trace = TraceBuilder(tmp_path / f"{writes}.db", mode="stand-in")
        with (
            trace,
            trace.repeat(100),
            trace.ecall("ecall_log", tail_ns=FAR_NS),
            trace.repeat(writes),
        ):
            trace.ocall("ocall_write", 100, gap_ns=3_000)
    outcome = check("2.db", "10.db")
    assert outcome.call("ocall_write")["count_effect_ns"] == 800 * 3_100
    assert outcome.call("ecall_log")["duration_effect_ns"] == pytest.approx(0, abs=20_000)
