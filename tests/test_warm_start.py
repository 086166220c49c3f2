"""A command that the suite forks from a warm process behaves as one that starts anew."""

import os
import stat

import pytest

from support.gate import EDL, service
from support.paths import BIN, sgxperf
from support.warm_start import run_warm


@pytest.mark.parametrize(
    "line", ["analyze --edl e.edl", "check trace.db worse.db", "edl absent.edl", "check --help"]
)
def test_both_starts_give_the_same(tmp_path, line):
    service(tmp_path / "trace.db")
    service(tmp_path / "worse.db", writes=20)
    (tmp_path / "e.edl").write_text(EDL)
    cold = sgxperf(*line.split(), cwd=tmp_path, status=None, cold=True)
    warm = run_warm(cold.args, 300, cwd=tmp_path)
    assert vars(warm) == vars(cold)


def test_a_command_gets_the_folder_variables_and_umask_of_the_moment(tmp_path, monkeypatch):
    service(tmp_path / "trace.db")
    wide = [sgxperf("check", "--help").stdout for _ in range(2)]  # so that both servers run
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "50")
    assert sgxperf("check", "--help").stdout not in wide
    umask = os.umask(0o027)
    try:
        sgxperf("export", "-o", "calls.csv")
    finally:
        os.umask(umask)
    assert stat.S_IMODE((tmp_path / "calls.csv").stat().st_mode) == 0o640


def test_what_a_fork_cannot_imitate_starts_anew():
    assert not run_warm([BIN / "sgxperf", "--help"], 300, env={**os.environ, "LC_ALL": "en_XX"})
    assert not run_warm([BIN / "sgxperf", "--help"], 300, input="")
    assert not run_warm([BIN / "sgxperf", "record", "true"], 300)
