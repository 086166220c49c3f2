"""Timings, and counts that depend on scheduling: large, and beyond the noise."""

import itertools

import numpy as np
import pytest

from sgxperf.gate import noise
from support.analysis import FAR_NS
from support.gate import check, runs
from support.traces import WAIT_OCALL

STEADY_NS = [100_000, 103_000, 98_000, 101_000, 105_000]
SLOWER = ("slower-calls", "ecall_sign")


def scaled(factor, values=STEADY_NS):
    return [round(factor * value) for value in values]


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    return runs(tmp_path_factory.mktemp("steady"), sign_ns=STEADY_NS)


def test_twice_as_slow_fails_with_five_runs_a_side(tmp_path, steady):
    slow = runs(tmp_path / "new", sign_ns=scaled(2))
    outcome = check(steady, slow)
    assert outcome.failed == [SLOWER]
    assert outcome["checks"][0]["p_value"] == pytest.approx(1 / 252)
    call = outcome.call("ecall_sign")
    assert call["changes"] == ["slower calls"]
    assert (call["count_effect_ns"], call["duration_effect_ns"]) == (0, 100 * 101_000)
    assert check(slow, steady).having("improved") == [SLOWER]
    assert check(steady, slow, "--no-timings")["checks"] == []


def test_a_clear_but_small_change_passes_unless_configured(tmp_path, steady, configure):
    slower = runs(tmp_path / "new", sign_ns=scaled(1.4))
    assert check(steady, slower)["checks"] == []
    configure("[check]\ntiming_increase = 0.25")
    assert check(steady, slower).failed == [SLOWER]


def test_a_change_under_the_floor_passes(tmp_path):
    base, new = (runs(tmp_path / str(ns), sign_ns=[ns] * 5) for ns in (900, 1_800))
    assert check(base, new)["checks"] == []


def test_a_large_change_within_the_noise_only_warns(tmp_path):
    base = runs(tmp_path / "base", sign_ns=[100_000, 900_000, 90_000, 800_000, 110_000])
    outcome = check(base, runs(tmp_path / "new", sign_ns=scaled(2)))
    assert (outcome.failed, outcome.having("warn")) == ([], [SLOWER])
    assert "within the noise" in outcome.text


@pytest.mark.parametrize("count", [1, 4])
def test_too_few_runs_only_warn(tmp_path, count):
    base, new = (runs(tmp_path / str(n), sign_ns=scaled(n)[:count]) for n in (1, 10))
    outcome = check(base, new)
    assert (outcome.failed, outcome.having("warn")) == ([], [SLOWER])
    assert "can fail only by budget" in outcome.text


@pytest.mark.parametrize(("factor", "failed"), [(2.5, False), (4, True)])
def test_enclave_creation_must_treble(tmp_path, factor, failed):
    def created_in(time_ns):
        return lambda trace: trace.update(
            "enclaves", 1, create_start_ns=10**9, create_duration_ns=time_ns, create_thread_id=1
        )

    base, new = (runs(tmp_path / str(n), also=map(created_in, scaled(n))) for n in (1, factor))
    assert check(base, new).failed == [("slower-calls", "(enclave creation)")] * failed


def test_a_slow_tail_shows_in_the_mean(tmp_path):
    def tail(time_ns):
        return lambda trace: trace.ecall("ecall_sign", time_ns, gap_ns=FAR_NS)

    base, new = (runs(tmp_path / str(n), also=map(tail, scaled(n))) for n in (1, 500))
    failure, warning = check(base, new)["checks"]
    assert (failure["status"], failure["measure"]) == ("fail", "mean_ns")
    assert warning["status"] == "warn" and "slow calls of ecall_sign" in warning["message"]


def test_an_ecall_that_is_slower_for_its_ocalls_says_so(tmp_path, steady):
    outcome = check(steady, runs(tmp_path / "new", writes=[20] * 5))
    assert outcome.failed == [("more-calls", "ocall_write"), ("slower-calls", "ecall_request")]
    assert "each makes more calls inside it, 10 -> 20" in outcome.text


def sleeping(count):
    def add(trace):
        with trace.ecall("ecall_open"), trace.repeat(count):
            trace.main.sleep(10, gap_ns=10)

    return add


def test_sync_ocalls_are_judged_as_timings(tmp_path):
    counts = [200, 230, 180, 210, 190]
    options = {"ocalls": [["ocall_write", WAIT_OCALL]] * 5}
    base, near, far = (
        runs(tmp_path / str(n), also=map(sleeping, scaled(n, counts)), **options)
        for n in (1, 1.3, 2)
    )
    assert check(base, near).failed == []
    assert check(base / "0.db", far / "0.db").failed == []
    assert check(base, far).failed == [("more-calls", WAIT_OCALL)]


def test_switchless_workers_and_fallbacks_are_judged_as_timings(tmp_path):
    def switchless(count):
        def add(trace):
            with trace.repeat(count):
                trace.ecall("sl_run_switchless_tworker", FAR_NS)
                trace.ecall("ecall_sign", FAR_NS, gap_ns=FAR_NS, dispatch=2)
            with trace.repeat(1000 - count):
                trace.ecall("ecall_sign", FAR_NS, gap_ns=FAR_NS, dispatch=1)

        return add

    base, new = (runs(tmp_path / str(n), also=[switchless(n)] * 5) for n in (200, 600))
    assert check(base / "0.db", new / "0.db").failed == []
    assert check(base, new).failed == [
        ("more-calls", "(switchless workers)"),
        ("more-calls", "ecall_sign"),
    ]


def test_own_calls_can_be_declared_scheduled(base, new, configure):
    configure('[check]\nscheduled = ["ocall_w*"]')
    assert check(base, new(writes=12))["checks"] == []


def test_a_changed_environment_is_shown(tmp_path, steady):
    def upgrade(trace):
        trace.meta(cpu="Other CPU", microcode="0x2")
        trace.update("processes", 1, runtime_version="2.27", mode="hardware")

    outcome = check(steady, runs(tmp_path / "new", sign_ns=scaled(10), also=[upgrade] * 5))
    assert outcome.failed == [SLOWER]
    assert {f["topic"]: (f["base"], f["new"]) for f in outcome["environment"] if f["changed"]} == {
        "SDK": (None, "2.27"),
        "mode": ("simulation", "hardware"),
        "CPU": ("Synthetic CPU", "Other CPU"),
        "microcode": ("0x1", "0x2"),
    }
    assert "The machine changed too" in outcome.text


@pytest.mark.parametrize("metrics", [1, 60])
def test_the_level_holds_exactly_for_all_metrics_together(metrics):
    """If nothing changed, each of the 252 splits is equally likely to be the real one."""
    values = np.exp(np.random.default_rng(1).standard_cauchy((10, metrics)).clip(-30, 30))
    alarms = 0
    for chosen in itertools.combinations(range(10), 5):
        rises, _ = noise.p_values(values[list(chosen)], np.delete(values, chosen, axis=0))
        alarms += rises.min() <= 0.01
    assert alarms == 2


@pytest.mark.parametrize("run_count", [5, 20])
def test_one_doubling_stands_out_among_a_thousand_metrics(run_count):
    for seed in range(3):
        base, new = np.random.default_rng(seed).lognormal(0, 0.05, (2, run_count, 1000))
        new[:, 700] *= 2
        rises, falls = noise.p_values(base, new)
        assert np.flatnonzero(rises <= 0.01).tolist() == [700]
        assert falls[700] == 1
