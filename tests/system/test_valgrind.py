"""Under Valgrind a program is recorded, and no fault is reported that is not its own."""

import re
import subprocess

import pytest

from support.monitoring import counting_in
from support.programs import build_program
from support.recording import PROGRAMS, assert_whole, run_traced, scenarios


def faults_in(result):
    return sorted(re.findall(r"^(?:==\d+== |sgxperf: )(\S.*)", result.stderr, re.MULTILINE))


def run_checked(folder, *words, env=None):
    """The faults. Intel's simulator has some of its own."""
    command = ["valgrind", "--quiet", *map(str, words)]
    faults = faults_in(run_traced(command, folder, env=env))
    assert faults == faults_in(subprocess.run(command, capture_output=True, text=True, check=True))
    return faults


@pytest.mark.parametrize("fault", ["none", "overflow"])
def test_it_reports_only_the_programs_faults(tmp_path, fault):
    faults = run_checked(tmp_path, build_program(PROGRAMS / "checked").app, fault)
    assert ("Invalid write of size 1" in faults) == (fault == "overflow")
    assert_whole(tmp_path / "trace.db", {"ecall_tick": 1, "ocall_tick": 2})


def test_a_long_run(tmp_path):
    run_checked(tmp_path, scenarios().app, "many", 60_000)
    assert_whole(tmp_path / "trace.db", {"ecall_tick": 60_000, "ocall_tick": 60_000})


def test_metrics_only_mode(tmp_path):
    run_checked(tmp_path, scenarios().app, "fork_after_calls", env=counting_in(tmp_path))
    assert list(tmp_path.glob("sgxperf-metrics-*"))
