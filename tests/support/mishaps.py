"""Records the program whose runs go wrong, and analyses it in this process."""

import contextlib
import os
import time
from types import SimpleNamespace

from support.analysis import analysed
from support.paths import ROOT, sgxperf
from support.programs import build_program
from support.recording import started_scenario, value

# Longer than the rule's threshold.
QUIET_S = 0.6
STACKS = {"SGXPERF_STACKS": "1"}


def program():
    return build_program(ROOT / "tests" / "outcome" / "programs" / "mishaps")


def result_of(trace, **options):
    return analysed(SimpleNamespace(path=trace), **options)


def ran(folder, scenario, *flags, status=0):
    environment = {**os.environ, "LD_PRELOAD": os.environ.get("SGXPERF_TEST_PRELOAD", "")}
    sgxperf("record", *flags, program().app, scenario, cwd=folder, status=status, env=environment)
    return result_of(folder / "trace.db")


@contextlib.contextmanager
def staying(folder, scenario, open_calls, **options):
    """The program, once it has had this many calls open for QUIET_S."""
    with started_scenario(folder, scenario, app=program().app, **options) as running:
        deadline_s = time.monotonic() + 60
        query = "SELECT count(*) FROM call_records WHERE duration_ns IS NULL"
        while value(folder / "trace.db", query) != open_calls:
            assert time.monotonic() < deadline_s
            time.sleep(0.05)
        time.sleep(QUIET_S)
        yield running


def ended_by(running, number, folder):
    running.send_signal(number)
    # An older kernel tells the signal only until the parent has waited for the process.
    deadline_s = time.monotonic() + 60
    while not os.waitid(os.P_PID, running.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
    return result_of(folder / "trace.db")


def urgent_rules(result):
    return [finding["rule"] for finding in result["findings"] if finding["urgent"]]


def rules(result):
    return {finding["rule"] for finding in result["findings"]}
