"""`sgxperf check` on two benchmark results, whose times are made up here."""

import json

import pytest

from support.bench import written
from support.paths import sgxperf


@pytest.fixture
def check(tmp_path):
    base = written(tmp_path / "base.json", {16: 100, 4096: 9000})

    def compare(times_ns, *words, status, **details):
        new = written(tmp_path / "new.json", times_ns, **details)
        result = sgxperf("check", base, new, *words, status=status, cwd=tmp_path)
        return " ".join((result.stdout + result.stderr).split())

    return compare


def test_a_slower_case_fails_beside_what_changed(check):
    text = check({16: 170, 4096: 9100}, status=1, microcode="0x2")
    assert "Failed: 1 regression." in text and "sha256 size=16: slower" in text
    assert "microcode: 0x1 -> 0x2" in text


def test_a_small_change_passes_and_a_case_on_one_side_is_named(check):
    text = check({16: 130, 64: 500}, status=0)
    assert "not compared: sha256 size=4K and sha256 size=64" in text


@pytest.mark.parametrize(("sleeps", "verdict"), [(0, "no regression"), (5, "2 regressions")])
def test_time_off_the_processor_counts_only_if_the_module_slept(check, sleeps, verdict):
    assert verdict in check({16: 100, 4096: 9000}, status=bool(sleeps), off_cpu=2, sleeps=sleeps)


def test_a_change_that_the_native_runs_share_only_warns(check):
    assert "but natively too (+60%)" in check({16: 170}, status=0, native_ns=80)
    assert "natively" not in check({16: 170}, status=1, native_ns=60)


def test_a_case_that_newly_fails(check):
    assert "sha256 size=4K: newly failing" in check({16: 100, 4096: None}, status=1)


def test_an_interrupted_benchmark_fails(check):
    assert "was interrupted" in check({16: 100}, status=1, unfinished=("sha256 size=4K",))


def test_a_budget_holds_a_case(check, tmp_path):
    (tmp_path / "sgxperf.toml").write_text('[budgets]\n"sha256 size=16".operation_ns = 90\n')
    assert "over its budget of 90 ns" in check({16: 100}, status=1)


def test_nothing_in_common_is_no_pass(check):
    assert "no case in common" in check({64: 100}, status=2)


def test_a_result_is_not_overwritten(check):
    assert "would overwrite an input" in check({16: 100}, "-o", "base.json", status=2)


def test_a_damaged_result(tmp_path):
    path = written(tmp_path / "r.json", {16: 100})
    document = json.loads(path.read_text())
    document["results"][0]["enclave"] = None
    path.write_text(json.dumps(document))
    assert "not a valid bench result" in sgxperf("check", path, path, status=2).stderr
