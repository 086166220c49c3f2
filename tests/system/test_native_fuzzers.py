"""A few rounds of the libFuzzer programs, under ASan and UBSan."""

import os
import subprocess

import pytest

from fuzz.native import TARGETS, run_libfuzzer
from support.paths import ROOT


@pytest.mark.parametrize("name", TARGETS)
def test_rounds(tmp_path, name):
    environment = {key: value for key, value in os.environ.items() if key != "MAKEFLAGS"}
    subprocess.run(["make", "-s", "fuzz-programs"], cwd=ROOT, env=environment, check=True)
    options = ["-seed=1", "-runs=300"]
    result = run_libfuzzer(ROOT / "build/fuzz", name, tmp_path, *options, capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    assert b"number_of_executed_units: 300" in result.stderr
