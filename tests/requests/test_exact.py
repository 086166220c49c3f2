"""Requests in written traces, where every figure is known."""

import pytest

import sgxperf
from sgxperf.analysis.requests import table
from support.analysis import analysed, analyze_command, show_transition
from support.paths import sgxperf as run
from support.traces import NEVER, TraceBuilder

PARTS = ("inside_ns", "transitions_ns", "ocall_work_ns", "lock_waits_ns")


@pytest.fixture
def trace(tmp_path):
    return TraceBuilder(tmp_path / "trace.db", mode="hardware")


def requests_of(trace, **options):
    trace.close()
    return analysed(trace, **options)["requests"]


def kind_of(requests, name):
    (kind,) = (kind for kind in requests["ecalls"] if kind["name"] == name)
    return kind


def put(thread, flushes=0):
    with thread.ecall("ecall_put", gap_ns=500, tail_ns=20_000):
        with thread.ocall("ocall_find", gap_ns=2_000, tail_ns=1_000):
            thread.ecall("ecall_compare", 3_000, gap_ns=1_000)
        for _ in range(flushes):
            thread.ocall("ocall_flush", 2_000_000, gap_ns=2_000)


@pytest.mark.parametrize("chunk_rows", [2, 7, 1000])
def test_a_request_holds_its_nested_calls_wherever_a_batch_ends(trace, chunk_rows):
    show_transition(trace)
    for number in range(40):
        put(trace.main, flushes=number % 10 == 5)
    kind = kind_of(requests_of(trace, chunk_rows=chunk_rows), "ecall_put")
    assert (kind["count"], kind["transitions"], kind["mean_ns"]) == (40, 3.1, 227_200)
    assert [kind[part] for part in PARTS] == [22_100, 3_100, 202_000, 0]
    own = {use["name"]: (use["calls"], use["own_ns"]) for use in kind["calls"]}
    assert own == {
        "ecall_put": (1, 22_200),
        "ocall_find": (1, 2_000),
        "ecall_compare": (1, 3_000),
        "ocall_flush": (0.1, 200_000),
    }
    (slow,) = kind["details"]["slow"]
    assert (slow["cause"], slow["name"], slow["count"]) == ("extra-ocall", "ocall_flush", 4)
    assert slow["time_ns"] == pytest.approx({"slow": 2_029_000, "typical": 27_000})


def test_a_sample_keeps_every_slow_request(trace, monkeypatch):
    monkeypatch.setattr(table, "MOST_CELLS", 600)
    with trace.repeat(10):
        for number in range(300):
            put(trace.main, flushes=number == 150)
    details = kind_of(requests_of(trace, chunk_rows=500), "ecall_put")["details"]
    assert details["sampled"] and details["examined"] < 600
    assert [(slow["cause"], slow["count"]) for slow in details["slow"]] == [("extra-ocall", 10)]


def test_requests_that_are_slow_beside_others_are_put_down_to_threads(trace):
    for _ in range(60):
        trace.ecall("ecall_sum", 20_000, gap_ns=1_000)
    for thread in [trace.thread(at_ns=trace.main.now_ns) for _ in range(4)]:
        for _ in range(5):
            thread.ecall("ecall_sum", 900_000, gap_ns=1_000)
    (slow,) = kind_of(requests_of(trace), "ecall_sum")["details"]["slow"]
    assert (slow["cause"], slow["count"]) == ("more-threads", 20)
    assert slow["threads"] == pytest.approx({"slow": 4, "typical": 1})


@pytest.mark.parametrize(
    ("slow_numbers", "slow_ns", "rules"),
    [
        ([0], 50_000_000, ["first-call"]),
        ([0], 1_000_000, []),  # as cold caches explain
        ([0, 30, 60, 90], 50_000_000, ["slow-requests"]),
        (range(100), 50_000_000, []),
    ],
)
def test_the_first_call_is_blamed_only_if_it_alone_is_slow(trace, slow_numbers, slow_ns, rules):
    for number in range(100):
        trace.ecall("ecall_get", slow_ns if number in slow_numbers else 30_000, gap_ns=30_000)
    trace.close()
    assert analysed(trace).performance_rules() == rules


def test_calls_that_fail_or_never_return_are_no_requests(trace):
    trace.ecall("ecall_get", 5_000)
    trace.ecall("ecall_get", 900_000, status=0x1003)
    with trace.ecall("ecall_get", NEVER):
        trace.ocall("ocall_read", 70_000)
    kind = kind_of(requests_of(trace), "ecall_get")
    assert (kind["count"], kind["mean_ns"], kind["transitions"]) == (1, 5_000, 1)


def test_ecalls_in_separate_phases_are_no_burst(trace):
    for name in ("a", "b", "c", "d", "e", "f"):
        with trace.repeat(50):
            trace.ecall(f"ecall_{name}", 5_000, gap_ns=200_000)
    assert requests_of(trace)["unit"] is None


def test_python_gives_the_same(trace):
    for _ in range(12):
        put(trace.main)
    with sgxperf.open(trace.close()) as opened:
        assert opened.requests().kinds[0].transitions == 3
        assert opened.requests(per="ocall_find").unit.count == 12


def test_per_shows_a_tail_that_holds_little_of_the_time(trace):
    for number in range(100):
        trace.ecall("ecall_get", 150_000 if number == 50 else 30_000)
    summary = run("analyze", trace.close(), "--no-report", "--per", "ecall_get").stdout
    assert "1 slow, 150 µs against 30.0 µs" in summary


def test_requests_that_repeat_an_ecall_more_often_are_told_so(trace):
    for number in range(100):
        trace.ecall("ecall_begin", 5_000)
        for _ in range(200 if number % 20 == 7 else 5):
            trace.ecall("ecall_step", 5_000)
    unit = analyze_command(trace.close(), "--per", "ecall_begin")["requests"]["unit"]
    (slow,) = unit["details"]["slow"]
    assert (slow["cause"], slow["name"], slow["count"]) == ("extra-ecall", "ecall_step", 5)


@pytest.mark.parametrize(("threads", "may_spin"), [(1, False), (2, True)])
def test_slow_work_beside_other_threads_may_be_spinning(trace, threads, may_spin):
    for thread in [trace.main, *(trace.thread() for _ in range(threads - 1))]:
        for number in range(100):
            thread.ecall("ecall_sum", 9_000_000 if number % 20 == 7 else 30_000)
    trace.close()
    result = analysed(trace)
    assert ("spinning" in result["verdict"]["headline"]) == may_spin
    assert "--stacks" in result.finding("slow-requests")["evidence"][-1]


def test_the_ocalls_of_a_protected_file_make_no_dispatcher(trace):
    with trace.repeat(20):
        trace.ecall("ecall_save", 2_000)
        for names in (["fwrite_recovery_file"], ["fwrite_recovery_file", "file_remap"]):
            with trace.ecall("ecall_save", tail_ns=2_000):
                for name in names:
                    trace.ocall(f"u_sgxprotectedfs_{name}", 500_000, gap_ns=1_000)
    assert not kind_of(requests_of(trace), "ecall_save")["details"]["variants"]
