"""Pausing, resuming and marking phases; the record command."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from support.paths import BIN, NATIVE, sgxperf
from support.recording import (
    assert_whole,
    let_continue,
    meta,
    rows,
    run_scenario,
    run_traced,
    scenarios,
    started_scenario,
    usual_calls,
)

MARKS = "SELECT kind, name FROM marks ORDER BY time_ns"


def test_the_header_pauses_and_marks(tmp_path, trace):
    run_scenario(tmp_path, "phases")
    assert_whole(trace, usual_calls(2))
    assert rows(trace, MARKS) == [
        ("phase", "before the enclave"),
        ("pause", None),
        ("resume", None),
        ("phase", "it's <steady>"),
    ]


def test_the_header_does_nothing_without_the_logger(tmp_path):
    assert scenarios().run("phases", cwd=tmp_path).stderr == ""
    assert list(tmp_path.iterdir()) == []


def test_calls_open_at_a_resume_are_recorded_as_parents(tmp_path, trace):
    run_scenario(tmp_path, "resume_inside_call")
    assert_whole(trace, {"ecall_act": 1, "ocall_act": 1, "ecall_tick": 1, "ocall_tick": 1})
    assert rows(trace, "SELECT parent_id FROM calls") == [(None,), (1,), (2,), (3,)]


def test_calls_open_at_a_pause_still_end(tmp_path, trace):
    run_scenario(tmp_path, "pause_inside_call")
    assert rows(trace, "SELECT name, duration_ns > 0 FROM calls") == [
        ("ecall_act", 1),
        ("ocall_act", 1),
    ]


def test_deep_nesting_in_a_pause_loses_nothing(tmp_path, trace):
    run_scenario(tmp_path, "nest", 100, env={"SGXPERF_PAUSED": 1})
    assert meta(trace)["lost_events"] == 0
    assert not rows(trace, "SELECT id FROM calls WHERE duration_ns IS NULL")


def test_a_mark_before_a_fork_is_one_mark(tmp_path, trace):
    run_scenario(tmp_path, "mark_then_fork")
    assert rows(trace, MARKS) == [("phase", "start-up")]


def test_a_pause_holds_for_a_scripts_next_program(tmp_path, trace):
    run_traced(["sh", "-c", '"$0" pause_at_end; "$0" usual', scenarios().app], tmp_path)
    assert_whole(trace, usual_calls())
    assert rows(trace, MARKS) == [("pause", None)]


def test_steering_from_outside(tmp_path, trace):
    with started_scenario(tmp_path, "three_rounds", env={"SGXPERF_PAUSED": 1}) as program:
        sgxperf("resume", cwd=tmp_path)
        sgxperf("mark", "second round", "--trace", trace)
        let_continue(program)
        sgxperf("pause", cwd=tmp_path)
        let_continue(program)
        let_continue(program)
    assert_whole(trace, usual_calls())
    assert rows(trace, MARKS) == [
        ("pause", None),
        ("resume", None),
        ("phase", "second round"),
        ("pause", None),
    ]
    assert "no program is recording" in sgxperf("pause", cwd=tmp_path, status=2).stderr


def test_a_trace_can_be_analysed_while_it_grows(tmp_path, trace):
    with started_scenario(tmp_path, "three_rounds") as program:
        for rounds in (1, 2, 3):
            summary = json.loads(sgxperf("analyze", trace, "--format", "json").stdout)
            called = {call["name"]: call["count"] for call in summary["calls"] if call["count"]}
            assert called == usual_calls(rounds)
            let_continue(program)
    assert_whole(trace, usual_calls(3))


def record(folder, *words, status=0):
    variables = {**os.environ, "LD_PRELOAD": os.environ.get("SGXPERF_TEST_PRELOAD", "")}
    return sgxperf("record", *words, cwd=folder, status=status, env=variables)


@pytest.mark.parametrize(
    ("ending", "status"), [("exit", 7), ("kill", -signal.SIGKILL), ("abort", -signal.SIGABRT)]
)
def test_record_exits_as_the_program_did(tmp_path, ending, status):
    result = record(tmp_path, "-o", "my run.db", "--", scenarios().app, ending, status=status)
    assert_whole(tmp_path / "my run.db", usual_calls())
    assert "wrote 'my run.db'. Next: sgxperf analyze 'my run.db'" in result.stderr


def test_record_passes_on_its_flags(tmp_path, trace):
    result = record(tmp_path, "--paused", "--clock", "monotonic", scenarios().app, "usual")
    assert result.stdout == "done\n"
    assert_whole(trace, {})
    assert meta(trace)["clock"] == "monotonic"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_record_reaches_the_program_once(tmp_path, send, number):
    script = f"""if True:
        import signal
        watched = [{number:d}, signal.SIGUSR1]
        signal.pthread_sigmask(signal.SIG_BLOCK, watched)
        print(flush=True)
        print(signal.sigwait(watched[:1]).name, flush=True)
        signal.sigwait(watched[1:])
        print(len(signal.sigpending()))"""
    command = [BIN / "sgxperf", "record", "--", sys.executable, "-c", script]
    variables = {**os.environ, "LD_PRELOAD": os.environ.get("SGXPERF_TEST_PRELOAD", "")}
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=variables,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as recorder:
        recorder.stdout.readline()
        send(recorder.pid, number)
        assert recorder.stdout.readline() == f"{number.name}\n"
        time.sleep(0.1)  # a second copy would arrive now
        recorder.send_signal(signal.SIGUSR1)
        assert recorder.stdout.read() == "0\n"
    assert recorder.returncode == 0


def test_record_adds_only_its_own_variables(tmp_path):
    given = {key: value for key, value in os.environ.items() if "SAN_" in key or "SGXPERF" in key}
    given["LD_PRELOAD"] = os.environ.get("SGXPERF_TEST_PRELOAD", "")
    lines = sgxperf("record", "/usr/bin/env", cwd=tmp_path, env=given).stdout.splitlines()
    assert {line.partition("=")[0] for line in lines} == {*given, "SGXPERF_SESSION"}


def test_record_does_not_take_an_old_trace_for_its_own(tmp_path):
    record(tmp_path, scenarios().app, "usual")
    assert "no trace was written" in record(tmp_path, scenarios().app, "no_enclave").stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no program to record"),
        (["./missing"], "cannot run ./missing: No such file"),
        (["-o", "missing/trace.db", "true"], "its folder does not exist"),
    ],
)
def test_record_refuses_before_running(tmp_path, words, message):
    assert message in record(tmp_path, *words, status=2).stderr


def test_record_says_where_its_files_are():
    assert sgxperf("record", "--print-path", "logger").stdout == f"{NATIVE}/liblogger.so\n"
    assert sgxperf("record", "--print-path", "include").stdout == f"{NATIVE}/include\n"
    assert (NATIVE / "include" / "sgxperf.h").is_file()
