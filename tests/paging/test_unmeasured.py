"""Asking for paging never costs the calls. tests/system/test_paging.py has the kernel's side."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.analysis import analyze_command
from support.paths import NATIVE, ROOT, sgxperf
from support.recording import (
    PRELOAD,
    assert_whole,
    meta,
    run_scenario,
    scenarios,
    usual_calls,
    value,
)

pytestmark = pytest.mark.skipif(any(Path("/dev").glob("*sgx*")), reason="this machine has SGX")


def reason(folder):
    assert_whole(folder / "trace.db", usual_calls())
    query = "SELECT reason FROM measurements WHERE topic = 'paging' AND method IS NULL"
    return value(folder / "trace.db", query)


@pytest.mark.parametrize(
    ("variable", "file", "is_asked_for"),
    [("1", "", True), ("", "TracePaging=true", True), ("0", "TracePaging=true", False)],
)
def test_under_a_plain_preload(tmp_path, variable, file, is_asked_for):
    (tmp_path / ".sgxperf").write_text(file)
    result = run_scenario(tmp_path, "usual", env={"SGXPERF_PAGING": variable})
    assert ("no SGX device" if is_asked_for else "record --paging") in reason(tmp_path)
    assert ("paging is not measured" in result.stderr) == is_asked_for
    facts = meta(tmp_path / "trace.db")
    assert (facts["paging_requested"], facts["aex_requested"]) == (is_asked_for, 0)


def test_the_report_says_why(tmp_path):
    sgxperf("record", "--paging", "--user", os.geteuid(), scenarios().app, "usual", cwd=tmp_path)
    report = analyze_command(tmp_path / "trace.db")
    assert report["paging"] is None
    assert {"topic": "paging", "reason": reason(tmp_path)} in report["not_measured"]


def test_without_the_recorder(tmp_path):
    for name in ("liblogger.so", "sgxperf-collector"):
        shutil.copy(NATIVE / name, tmp_path)
    preload = PRELOAD.replace(str(NATIVE), str(tmp_path))
    run_scenario(tmp_path, "usual", env={"SGXPERF_PAGING": 1, "LD_PRELOAD": preload})
    assert "sgxperf-paging does not answer" in reason(tmp_path)


def test_an_unknown_user(tmp_path):
    result = sgxperf("record", "--user", "no one", "true", cwd=tmp_path, status=2)
    assert "there is no user 'no one'" in result.stderr


def test_it_builds_without_clang(tmp_path):
    recorder = tmp_path / "sgxperf-paging"
    command = ["make", "-s", "BPF_CC=false", "CFLAGS=-O0", f"BUILD={tmp_path}", recorder]
    subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, check=True)
    assert b"this build has no eBPF" in recorder.read_bytes()
    assert b"libbpf.so" not in recorder.read_bytes()
