"""The baseline file, and the ways to name a side."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from sgxperf.errors import InputError
from support.gate import ECALLS, OCALLS, check, run_check, runs, service
from support.paths import BIN, sgxperf


def baseline(*words):
    assert run_check("--write-baseline", "baseline.json", *words) == (0, "")
    return Path("baseline.json").read_text()


def test_a_baseline_judges_as_its_traces_do(tmp_path, edl):
    base = runs(tmp_path / "base", sign_ns=[100_001, 103_456, 98_765, 101_000, 105_000])
    new = runs(tmp_path / "new", sign_ns=[210_000] * 5, writes=[12] * 5)
    from_traces = check(base, new, "--edl", edl, "--base-edl", edl)
    assert len(from_traces.failed) == 2
    baseline(base, "--edl", edl)
    run_check("--write-baseline", "new.json", new, "--edl", edl)
    for sides in (("baseline.json", new, "--edl", edl), ("baseline.json", "new.json")):
        assert {**check(*sides), "base": 0, "new": 0} == {**from_traces, "base": 0, "new": 0}


def test_a_baseline_is_small_stable_and_has_a_line_for_each_fact(tmp_path, base, new):
    text = baseline(base)
    assert len(text) < 2500
    assert str(tmp_path) not in text
    assert baseline(new(ecalls=ECALLS[::-1], ocalls=OCALLS[::-1])) == text
    counts = baseline(base, "--no-timings")
    assert baseline(new(sign_ns=123_456), "--no-timings") == counts
    changed = set(baseline(new(writes=12), "--no-timings").split("\n")) - set(counts.split("\n"))
    assert {line.strip() for line in changed} == {'"ocall_write": 1200', '"ecall_request": 1200'}


def test_a_baseline_without_timings_says_so(base, new):
    baseline(base, "--no-timings")
    outcome = check("baseline.json", new(sign_ns=900_000, writes=12))
    assert outcome.failed == [("more-calls", "ocall_write")]
    assert "Timings were left out" in outcome.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_baseline_from_a_windows_editor_reads_the_same(base, new, encoding):
    Path("saved.txt").write_bytes(f"\ufeff{baseline(base)}".replace("\n", "\r\n").encode(encoding))
    assert check("saved.txt", new(writes=12)).failed == [("more-calls", "ocall_write")]


def test_a_baseline_can_come_through_a_pipe(base, new):
    baseline(base)
    script = '"$0" check <(cat baseline.json) "$1"'
    command = ["bash", "-c", script, BIN / "sgxperf", new(writes=12)]
    assert subprocess.run(command, capture_output=True).returncode == 1


def test_a_measure_of_a_later_version_is_pointed_out(base):
    Path("later.json").write_text(baseline(base).replace('"nested"', '"cache_misses"'))
    assert "unknown measure cache_misses was not compared" in check("later.json", base).text


def test_the_selection_must_be_the_baselines(base, new):
    baseline(base, "--call", "ecall_*")
    assert check("baseline.json", new(writes=12), "--call", "ecall_*").failed == []
    with pytest.raises(InputError, match=r"BASE selects call ecall_\*, but NEW selects everything"):
        check("baseline.json", base)
    with pytest.raises(InputError, match="written with another selection"):
        check("baseline.json", "baseline.json", "--call", "ocall_*")


@pytest.mark.parametrize(
    ("old", "damaged", "message"),
    [
        ('"version": 1', '"version": 2', "version 2; this sgxperf reads version 1"),
        ("sgxperf-baseline", "other", "not a baseline"),
        ('"runs": 1', '"runs": 1000000000', "runs must be from 1 to 1000"),
        (": 1000\n", ": [1, 2]\n", "count of ocall_write has 2 values for 1 runs"),
        (": 1000\n", ": NaN\n", "count of ocall_write must be a number"),
        (": 1000\n", ": -1\n", "count of ocall_write must be a number"),
        (": 1000\n", ": 1e-320\n", "count of ocall_write is impossibly small"),
        ('"count"', '"cuont"', "count is missing"),
        ('  "runs"', '<<<<<<< HEAD\n  "runs"', "merge conflict"),
        ("\n}\n", "", r"not a valid baseline: .* line \d+"),
        ("null", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_baseline_is_bad_input(base, old, damaged, message):
    Path("bad.json").write_text(baseline(base).replace(old, damaged))
    with pytest.raises(InputError, match=f"bad.json: .*{message}"):
        check("bad.json", base)


def test_no_value_of_a_wrong_type_crashes_the_gate(base, edl):
    document = json.loads(baseline(base, "--edl", edl, "--no-timings"))

    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    refused = 0
    for node, key in list(places(document)):
        kept = node[key]
        for node[key] in (None, [[]], {"a": 1}, "\ud800"):
            Path("bad.json").write_text(json.dumps(document))
            try:
                check("bad.json", "baseline.json")
            except InputError:
                refused += 1
        node[key] = kept
    assert refused > 100


def test_the_ways_to_give_several_runs(tmp_path):
    base, new = (runs(tmp_path / name, writes=[10, 10]) for name in ("base", "new"))
    (new / "0.db.old").write_text("an earlier trace")
    baseline(base)
    olds, news = sorted(base.glob("*.db")), sorted(new.glob("*.db"))
    for words in (
        [base, new],
        [base / "*.db", new / "?.db"],
        ["--base", *olds, "--new", *news],
        [base, "--new", *news],
        ["baseline.json", *news],
    ):
        outcome = check(*words)
        assert (outcome["base"]["runs"], outcome["new"]["runs"]) == (2, 2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("base.db", "needs two sides"),
        ("--base base.db", "needs two sides"),
        ("base.db base.db other.db", "cannot tell BASE from NEW"),
        ("base.db missing.db", "missing.db: no such file"),
        ("base.db empty", "holds no \\*.db"),
        ("base.db enclave.edl", "enclave.edl"),
        ("base.db --new other.db ./other.db", "given twice"),
        ("base.db --new other.db baseline.json", "must be alone"),
        ("base.db other.db -o out.txt", "cannot tell which format"),
        ("base.db other.db -o baseline.json", "would overwrite a baseline"),
        ("base.db other.db -o other.db --format json", "would overwrite an input"),
        ("base.db other.db -o missing/out.md", "cannot write the comparison"),
        ("--write-baseline base.db other.db", "would overwrite an input"),
        ("--write-baseline b.json", "takes the traces of one side"),
    ],
)
def test_bad_arguments_lose_nothing(tmp_path, base, edl, words, message):
    service(tmp_path / "other.db")
    baseline(base)
    (tmp_path / "empty").mkdir()
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    with pytest.raises(InputError, match=message):
        run_check(*words.split())
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_the_exit_statuses(base, new):
    assert sgxperf("check", base, base).stdout.startswith("Passed: no regression.")
    failed = sgxperf("check", base, new(writes=12), status=1)
    assert re.search(r"ocall_write +more calls +1,000 -> 1,200", failed.stdout)
    assert sgxperf("check", base, "missing.db", status=2).stdout == ""
