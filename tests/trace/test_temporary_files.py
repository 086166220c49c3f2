"""A signal leaves no temporary file behind, and still ends the command as it would have."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from support.original import Original
from support.paths import BIN
from support.recording import started_scenario

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
STATUSES = {signal.SIGTERM: -signal.SIGTERM, signal.SIGHUP: -signal.SIGHUP, signal.SIGINT: 130}


@pytest.fixture
def temporary(tmp_path):
    (tmp_path / "tmp").mkdir()
    return tmp_path / "tmp"


@contextlib.contextmanager
def running_until(folder, pattern, *command):
    """A command that has made such a file in `folder`, which is its $TMPDIR."""

    def use_default_signals():
        for number in STATUSES:
            signal.signal(number, signal.SIG_DFL)

    variables = {**os.environ, "TMPDIR": str(folder)}
    with subprocess.Popen(command, env=variables, preexec_fn=use_default_signals) as process:
        try:
            while not list(folder.glob(pattern)):
                assert process.poll() is None
                time.sleep(0.002)
            yield process
        finally:
            process.kill()


@pytest.fixture
def old_trace(tmp_path):
    original = Original(tmp_path / "out-1.db")
    original.database.close()
    return original.path


@pytest.fixture
def rolling_trace(tmp_path):
    with started_scenario(tmp_path, "many_then_meet", 0, env={"SGXPERF_KEEP_LAST": "1M"}):
        yield tmp_path / "trace.db"


@pytest.mark.parametrize("number", STATUSES, ids=lambda number: number.name)
@pytest.mark.parametrize(
    ("kind", "made"),
    [("old_trace", "*/trace.db"), ("rolling_trace", "*/trace.db"), ("rolling_trace", "sgxperf-*")],
)
def test_a_signal_removes_the_copy(request, temporary, kind, made, number):
    trace = request.getfixturevalue(kind)
    with running_until(temporary, made, BIN / "sgxperf", "query", trace, ENDLESS) as query:
        query.send_signal(number)
        assert query.wait(timeout=60) == STATUSES[number]
    assert list(temporary.iterdir()) == []


def test_a_signal_removes_a_half_written_result(temporary, old_trace):
    rows = ENDLESS.replace("max(i)", "i")
    command = [BIN / "sgxperf", "query", old_trace, rows, "-o", temporary / "rows.csv"]
    with running_until(temporary, ".sgxperf-*", *command) as query:
        query.terminate()
        assert query.wait(timeout=60) == -signal.SIGTERM
    assert list(temporary.iterdir()) == []


def test_a_script_keeps_its_own_handlers_and_its_children_remove_nothing(temporary, old_trace):
    code = """import os, signal, sys, sgxperf
signal.signal(signal.SIGHUP, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_DFL)
with sgxperf.open(sys.argv[1]) as trace:
    signal.raise_signal(signal.SIGHUP)
    if not os.fork():
        signal.raise_signal(signal.SIGTERM)
    assert os.wait()[1] == signal.SIGTERM
    assert trace.query("SELECT 1 AS one FROM processes") == [{"one": 1}]
assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL"""
    variables = {**os.environ, "TMPDIR": str(temporary)}
    subprocess.run([sys.executable, "-c", code, old_trace], env=variables, check=True)
    assert list(temporary.iterdir()) == []
