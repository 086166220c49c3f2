"""The manual's example of a rule, dropped into a copy of the package, needs no other change."""

import json
import os
import shutil

import pytest

from support.manual import blocks
from support.paths import NATIVE, ROOT, sgxperf
from support.traces import TraceBuilder


def with_rule(folder, source):
    shutil.copytree(ROOT / "analyzer" / "sgxperf", folder / "sgxperf")
    (folder / "sgxperf" / "rules" / "reliability" / "deep_nesting.py").write_text(source)
    environment = dict(os.environ, PYTHONPATH=str(folder), SGXPERF_NATIVE_DIR=str(NATIVE))
    return lambda *words, **options: sgxperf(*words, env=environment, cwd=folder, **options)


def nested_trace(path, depth):
    def descend(levels):
        with trace.ecall("ecall_down"), trace.ocall("ocall_down"):
            if levels > 1:
                descend(levels - 1)

    with TraceBuilder(path) as trace:
        descend(depth // 2)
    return path


@pytest.fixture(scope="module")
def source():
    (example,) = blocks("architecture.md", "python")
    return example


def test_every_command_knows_it(tmp_path, source):
    run = with_rule(tmp_path, source)
    deep, shallow = nested_trace(tmp_path / "deep.db", 102), nested_trace(tmp_path / "few.db", 100)

    def evidence(*words):
        findings = json.loads(run("analyze", *words, "--format", "json").stdout)["findings"]
        return [(f["category"], *f["evidence"]) for f in findings if f["rule"] == "deep-nesting"]

    assert evidence(deep) == [("reliability", "It ran inside 101 calls.")]
    assert evidence(shallow) == []
    assert evidence(shallow, "--weight", "deep-nesting.depth=99") != []
    assert "deep-nesting.depth = 100" in run("explain", "deep-nesting").stdout
    assert "Nest ocall_down" in run("analyze", deep, "--fail-on", "deep-nesting", status=1).stdout
    assert "Turn the recursion into a loop" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("is_scheduled", "status"), [(False, "fail"), (True, "warn")])
def test_the_gate_goes_by_what_it_declares(tmp_path, source, is_scheduled, status):
    declared = source.replace("scheduling=False", f"scheduling={is_scheduled}")
    run = with_rule(tmp_path, declared)
    sides = nested_trace(tmp_path / "few.db", 100), nested_trace(tmp_path / "deep.db", 102)
    checks = json.loads(run("check", *sides, "--format", "json", status=None).stdout)["checks"]
    assert [check["status"] for check in checks if check["rule"] == "deep-nesting"] == [status]


def test_an_urgent_finding_leads_without_claiming_that_calls_failed(tmp_path, source):
    run = with_rule(tmp_path, source.replace("advice=advice", "advice=advice, urgent=True"))
    report = run("analyze", nested_trace(tmp_path / "deep.db", 102), "--format", "json")
    assert json.loads(report.stdout)["verdict"]["headline"] == "Nest ocall_down less."


def test_the_analysis_needs_no_other_rule(tmp_path, source):
    run = with_rule(tmp_path, source)
    for rule in (tmp_path / "sgxperf" / "rules").glob("*/[a-z]*.py"):
        if rule.stem != "deep_nesting":
            rule.unlink()
    report = run("analyze", nested_trace(tmp_path / "deep.db", 102), "--format", "json")
    assert [each["rule"] for each in json.loads(report.stdout)["findings"]] == ["deep-nesting"]
