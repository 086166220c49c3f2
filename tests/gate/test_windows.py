"""A rolling window holds as many calls as fit, so only proportions and timings compare."""

import json

import pytest

from support.gate import check, run_check, service
from support.traces import ORIGIN_NS

START_NS = 60_000  # just after ecall_open


def window(path, also=None, **options):
    def drop(trace):
        trace.database.execute("DELETE FROM call_records WHERE id = 1")
        trace.meta(keep_last_bytes=1 << 20, window_start_ns=ORIGIN_NS + START_NS)
        if also:
            also(trace)

    return service(path, also=drop, **options)


def test_counts_need_a_unit_of_work(tmp_path):
    base, longer = window(tmp_path / "a.db"), window(tmp_path / "b.db", requests=400)
    outcome = check(base, longer)
    assert [(each["rule"], each["status"]) for each in outcome["checks"]] == [("window", "warn")]
    assert check(base, longer, "--per", "ecall_request")["checks"] == []
    worse = window(tmp_path / "c.db", writes=12)
    assert check(base, worse, "--per", "ecall_request").failed == [("more-calls", "ocall_write")]


def test_start_up_calls_and_unused_ecalls_do_not_differ_from_a_whole_run(tmp_path):
    sides = window(tmp_path / "a.db"), service(tmp_path / "b.db")
    for base, new in (sides, sides[::-1]):
        assert check(base, new, "--per", "ecall_request")["checks"] == []


def test_a_first_failure_fails(tmp_path):
    failing = window(tmp_path / "b.db", lambda trace: trace.ecall("ecall_sign", 900, status=1))
    assert check(window(tmp_path / "a.db"), failing).failed == [("failed-call", "ecall_sign")]


@pytest.mark.parametrize(("limit", "status"), [(99, "fail"), (100, "warn")])
def test_a_window_cannot_show_that_a_count_is_within_its_budget(tmp_path, limit, status):
    (tmp_path / "sgxperf.toml").write_text(f"[budgets.ecall_sign]\ncount = {limit}")
    trace = window(tmp_path / "a.db")
    outcome = check(trace, trace, "--config", tmp_path / "sgxperf.toml")
    assert ("budget", "ecall_sign") in outcome.having(status)


def test_a_baseline_and_every_format_keep_the_period(tmp_path):
    baseline, new = tmp_path / "baseline.json", service(tmp_path / "b.db", requests=400)
    run_check("--write-baseline", baseline, window(tmp_path / "a.db"))
    [period] = json.loads(baseline.read_text())["periods"]
    assert period.startswith("a.db: The trace covers 125 ms, from 60.0 µs to 125 ms into the run")
    outcome = check(baseline, new)
    assert (outcome["base"]["periods"], outcome["new"]["periods"]) == ([period], [])
    assert outcome.failed == []
    for name in ("text", "markdown", "junit", "html"):
        assert "The trace covers 125 ms" in " ".join(
            run_check(baseline, new, "--format", name)[1].split()
        )
