"""A program ends as it would without us, though its exit waits for the collector."""

import os
import signal
import subprocess

import pytest

from support.programs import build_program
from support.recording import (
    PROGRAMS,
    assert_whole,
    collector_pid,
    counts,
    meta,
    preloaded,
    scenarios,
    started_scenario,
    usual_calls,
    value,
)

LONGER_THAN_THE_THREADS_WAIT_S = 0.4


@pytest.mark.parametrize("ending", ["return", "exit", "_exit", "quick_exit"])
def test_other_threads_do_nothing_while_the_exit_waits(tmp_path, trace, ending):
    app = build_program(PROGRAMS / "exiting", SWITCHLESS=1).app
    with started_scenario(tmp_path, ending, app=app) as program:
        collector = collector_pid(trace)
        os.kill(collector, signal.SIGSTOP)
        try:
            with pytest.raises(subprocess.TimeoutExpired):
                program.communicate("\n", timeout=LONGER_THAN_THE_THREADS_WAIT_S)
        finally:
            os.kill(collector, signal.SIGCONT)
        assert (*program.communicate(timeout=60), program.returncode) == ("", "", 5)
    own_calls = {name: count for name, count in counts(trace).items() if "call_" in name}
    assert own_calls == {
        "ecall_quick": 2,
        "ecall_wait": 1,
        "ocall_wait": 1,
        "ecall_spin": 1,
        "ecall_from_destructor": 1,
    }
    assert (meta(trace)["state"], meta(trace)["lost_events"]) == ("finished", 0)
    assert value(trace, "SELECT exit_status FROM processes") == 5


def test_the_last_flush_may_still_raise_sigpipe(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        statuses = [
            subprocess.run(
                [scenarios().app, "usual"], cwd=tmp_path, env=env, stdout=pipe
            ).returncode
            for env in (os.environ, preloaded())
        ]
    assert statuses == [-signal.SIGPIPE] * 2


def test_a_stopped_thread_that_holds_a_stream_does_not_hang_the_exit(tmp_path, trace):
    with started_scenario(tmp_path, "exit_while_flushing") as program:
        assert program.communicate("\n", timeout=60) == ("done\n", "")
        assert program.returncode == 0
    assert_whole(trace, usual_calls())
