"""What `check` says first, and what it keeps quiet about."""

import re

import pytest

from support.analysis import analyze_command, show_transition
from support.gate import check, run_check, service
from support.traces import ORIGIN_NS


@pytest.mark.parametrize(("once_ns", "warns"), [(10**8, True), (10**6, False)])
def test_a_call_made_once_warns_only_if_it_lengthens_the_run(tmp_path, once_ns, warns):
    base, new = (
        service(tmp_path / f"{time_ns}.db", also=lambda t, ns=time_ns: t.ecall("ecall_close", ns))
        for time_ns in (5_000, once_ns)
    )
    assert (("slower-calls", "ecall_close") in check(base, new).having("warn")) == warns


def test_the_totals_come_first_and_agree_with_the_analysis(tmp_path):
    def attach(trace):
        trace.update("processes", 1, attach_start_ns=ORIGIN_NS, attach_duration_ns=10**7)

    base, new = service(tmp_path / "a.db", also=attach), service(tmp_path / "b.db", writes=5)
    first = " ".join(run_check(base, new)[1].split("\n\n")[0].split())
    assert "All calls: 1,201 -> 701 (-42%). The run: " in first
    run_ns = check(base, new).call("(run)")["base_median_ns"]
    assert run_ns == pytest.approx(analyze_command(base)["run_ns"], rel=1e-3)


def test_a_long_table_keeps_only_the_calls_that_changed(tmp_path):
    def more_calls(slow_ns):
        def add(trace):
            for index in range(20):
                trace.ecall(f"ecall_{index}", slow_ns if index == 7 else 5_000 + slow_ns // 10**5)

        return add

    base, new = (service(tmp_path / f"{ns}.db", also=more_calls(ns)) for ns in (10**6, 2 * 10**6))
    assert re.findall(r"^  (ecall_\w+)", run_check(base, new)[1], re.MULTILINE) == ["ecall_7"]
    assert "ecall_19" in run_check(base, new, "--all")[1]


@pytest.mark.parametrize(("served_ns", "fails"), [(9_000, False), (600, True)])
def test_giving_up_switchless_calls_fails_only_if_they_paid(tmp_path, served_ns, fails):
    def loop(duration_ns, dispatch):
        def add(trace):
            show_transition(trace, 4_000)
            trace.ecall("ecall_add", 500 if dispatch else duration_ns, dispatch=dispatch)
            with trace.repeat(1_000):
                trace.ecall("ecall_add", duration_ns, dispatch=dispatch)

        return add

    base = service(tmp_path / "base.db", requests=2, also=loop(served_ns, 1))
    new = service(tmp_path / "new.db", requests=2, also=loop(4_500, 0))
    assert check(base, new).failed == [("sisc", "ecall_add")] * fails


def test_runs_of_different_lengths_are_pointed_to_per(tmp_path):
    base, longer = service(tmp_path / "a.db"), service(tmp_path / "b.db", requests=200)
    assert "--per" in run_check(base, longer)[1]
    assert "--per" not in run_check(base, service(tmp_path / "c.db", writes=20))[1]
    assert "The run" not in run_check(base, longer, "--per", "ecall_request")[1].replace("\n", " ")
