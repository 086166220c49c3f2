"""Bursts of exits, thread slots, failed calls and switchless fallbacks."""

import pytest

from support.analysis import FAR_NS, analysed

MS = 1_000_000


@pytest.mark.parametrize(("exits", "fires"), [(8, True), (7, False)])
def test_a_burst_by_count(trace, exits, fires):
    with trace:
        with trace.repeat(20):
            trace.ecall("ecall_sum", MS, gap_ns=FAR_NS, aex_count=0)
        trace.ecall("ecall_sum", 2 * MS, gap_ns=FAR_NS, aex_count=exits)
        trace.ecall("ecall_long", 45 * MS, gap_ns=FAR_NS, aex_count=45)  # only the timer
    result = analysed(trace)
    found = [(f["rule"], f["calls"], f["advice"], f["saving_ns"]) for f in result["findings"]]
    assert found == [("aex-burst", ["ecall_sum"], ["pin"], MS)] * fires
    assert result.call("ecall_long")["aex"]["total"] == 45


@pytest.mark.parametrize(("spacing_ns", "fires"), [(10_000, True), (MS, False)])
def test_timestamps_show_a_burst_inside_a_long_ecall(trace, spacing_ns, fires):
    with trace:
        trace.ecall("ecall_long", 1000 * MS).aex(*range(0, 20 * spacing_ns, spacing_ns))
    assert analysed(trace).performance_rules() == ["aex-burst"] * fires


def test_exits_that_were_not_counted_are_not_zero(trace):
    with trace:
        trace.ecall("ecall_sum", MS)
    result = analysed(trace)
    assert result.call("ecall_sum")["aex"] is None
    assert {"topic": "asynchronous exits", "reason": "not requested"} in result["not_measured"]


@pytest.mark.parametrize("refused", [0, 3])
def test_running_out_of_thread_slots(trace, refused):
    with trace:
        trace.update("images", 1, tcs_count=2, tcs_policy="bind")
        for at_ns in (0, 1_000):
            thread = trace.thread(at_ns=at_ns)
            with thread.ecall("ecall_serve", MS), thread.ocall("ocall_back", gap_ns=FAR_NS):
                thread.ecall("ecall_serve", FAR_NS)
        for _ in range(refused):
            trace.thread(at_ns=2 * FAR_NS).ecall("ecall_serve", 200, status=0x1003)
    result = analysed(trace)
    assert len(result.findings("tcs-exhausted")) == bool(refused)
    assert not result.findings("failed-call")
    if refused:
        pressure = {"refused": 3, "peak_concurrency": 2, "distinct_threads": 5}
        assert result["enclaves"][0]["pressure"] == pressure
        finding = result.finding("tcs-exhausted")
        assert finding["change"] == {"before": "<TCSNum>2</TCSNum>", "after": "<TCSNum>5</TCSNum>"}
        assert "unbind" in finding["advice"]


@pytest.mark.parametrize(("status", "count"), [(0x1007, 1), (0x1007, 50), (0x1006, 1)])
def test_failed_calls_fire_only_their_own_rule(trace, status, count):
    with trace, trace.repeat(count):
        trace.ecall("ecall_get", 300, status=status)
    assert [(f["rule"], f["minor"]) for f in analysed(trace)["findings"]] == [
        ("failed-call", False)
    ]


@pytest.mark.parametrize(("fallbacks", "fires"), [(20, True), (19, False)])
def test_switchless_calls_that_fall_back(trace, fallbacks, fires):
    with trace:
        for index in range(200):
            trace.ecall("ecall_fast", 4_000, dispatch=2 if index < fallbacks else 1)
    assert analysed(trace).performance_rules() == ["switchless-fallback"] * fires
