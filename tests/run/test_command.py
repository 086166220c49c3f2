"""`sgxperf run` on real programs, however they end and wherever their output goes."""

import json
import os
import shlex
import signal
import subprocess

import pytest

from support.mishaps import program
from support.paths import BIN, sgxperf
from support.programs import SDK_INCLUDE
from support.recording import scenarios, value

STACKS = "SELECT count(method) FROM measurements WHERE topic = 'stacks'"
IMPORTS = ("-I", SDK_INCLUDE)


def pasted(line):
    return shlex.split(line.partition(": sgxperf ")[2], comments=True)


def test_one_command_finds_the_files_and_gives_steps_that_work(tmp_path):
    result = sgxperf("run", *IMPORTS, "--", program().app, "large_blob", cwd=tmp_path)
    assert "ecall_store ran out of enclave memory in its only call." in result.stdout
    assert value(tmp_path / "trace.db", STACKS)
    assert "ecall_store" in (tmp_path / "report.html").read_text()
    *_, found, again, last = result.stderr.splitlines()
    config = program().edl.with_name("enclave.config.xml")
    assert found == f"sgxperf: enclave.signed.so matches {program().edl} and {config}"
    assert last.startswith("sgxperf: wrote trace.db and report.html. Next: ")
    assert "+  <HeapMaxSize>" in sgxperf(*pasted(last), cwd=tmp_path).stdout
    assert sgxperf(*pasted(again), "-o", "-", cwd=tmp_path).stdout.strip() == result.stdout.strip()


def test_the_next_step_makes_the_trace_that_it_compares_with(tmp_path):
    flags = ["--clock", "monotonic", "--max-size", "64M", "--no-report"]
    command = [str(scenarios().app), "usual"]
    result = sgxperf("run", *IMPORTS, *flags, "--", *command, cwd=tmp_path)
    step = result.stderr.splitlines()[-1].partition("# after the fix: ")[2]
    recording, comparing = (shlex.split(each)[1:] for each in step.split("; "))
    assert recording == [
        *("record", "-o", "new.db", "--stacks", "--clock", "monotonic"),
        *("--max-size", str(64 << 20), "--", *command),
    ]
    sgxperf(*recording, cwd=tmp_path)
    assert value(tmp_path / "new.db", STACKS)
    compared = sgxperf(*comparing, cwd=tmp_path, status=None).stdout
    assert "Compared new.db (1 run) with trace.db" in compared


def test_a_crash_is_diagnosed_and_ends_the_command_too(tmp_path):
    words = ["-o", "a.db", "-o", "a.json", "--edl", program().edl, *IMPORTS, "--no-stacks"]
    result = sgxperf("run", *words, program().app, "ocall_aborts", cwd=tmp_path, status=-6)
    assert "The program crashed in ocall_report, with SIGABRT." in result.stdout
    assert result.stderr.endswith("wrote a.db and a.json. Next: sgxperf explain crash\n")
    assert json.loads((tmp_path / "a.json").read_text())["findings"][0]["rule"] == "crash"
    assert not value(tmp_path / "a.db", STACKS)
    assert not (tmp_path / "report.html").exists()


def test_ctrl_c_ends_a_server_and_its_pipe_but_not_the_diagnosis(tmp_path):
    command = [BIN / "sgxperf", "run", "-o", "-", "--", program().app, "idle_listener"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes) as running:
        assert running.stdout.readline() == "ready\n"
        running.stdout.close()
        os.killpg(running.pid, signal.SIGINT)
        said = running.stderr.read()
    assert running.returncode == -signal.SIGINT
    assert "\napp: " in said and "wrote trace.db. Next: " in said


def test_a_file_on_stdout_is_left_to_the_program_and_its_status_comes_first(tmp_path):
    script = f"{shlex.quote(str(program().app))} large_blob; printf data; exit 7"
    command = [BIN / "sgxperf", "run", "--no-report", "--fail-on", "any", "sh", "-c", script]
    with (tmp_path / "out").open("w") as out:
        result = subprocess.run(
            command, cwd=tmp_path, stdout=out, stderr=subprocess.PIPE, text=True
        )
    assert (result.returncode, (tmp_path / "out").read_text()) == (7, "data")
    assert "ran out of enclave memory" in result.stderr and "sgxperf: failed: " in result.stderr


def test_an_option_that_excludes_stacks_wins_and_a_gate_fails(tmp_path):
    words = ["--methods", "--no-report", "--fail-on", "failed-call", program().app, "large_blob"]
    result = sgxperf("run", *words, cwd=tmp_path, status=1)
    assert "note: no stacks are taken with --methods" in result.stderr
    assert not value(tmp_path / "trace.db", STACKS)


def test_an_edl_given_by_hand_must_match_and_the_trace_is_kept(tmp_path):
    (tmp_path / "e.edl").write_text("enclave { trusted { public void ecall_other(void); }; };")
    result = sgxperf("run", "--edl", "e.edl", program().app, "large_blob", cwd=tmp_path, status=2)
    assert "e.edl:1: does not match enclave.signed.so" in result.stderr
    assert result.stderr.endswith("wrote trace.db. Next: sgxperf analyze trace.db\n")


@pytest.mark.parametrize(
    ("flags", "script", "status"),
    [
        ("", "true", 0),
        ("--fail-on any --allow-incomplete", "true", 1),
        ("--fail-on any", "exit 7", 7),
    ],
)
def test_a_gate_fails_if_nothing_was_recorded(tmp_path, flags, script, status):
    result = sgxperf("run", *flags.split(), "--", "sh", "-c", script, cwd=tmp_path, status=status)
    assert ("failed: Nothing was recorded" in result.stderr) == bool(flags)
    assert "did not start" not in result.stderr


def test_a_gate_says_what_it_cannot_check_without_the_edl(tmp_path):
    words = ["--no-report", "--fail-on", "security", "--methods", "--", program().app, "large_blob"]
    (tmp_path / "broken" / "sgx_tstdc.edl").parent.mkdir()
    (tmp_path / "broken" / "sgx_tstdc.edl").write_text("enclave {")
    result = sgxperf("run", "-I", "broken", *words, cwd=tmp_path, status=None)
    assert "no EDL is used" in result.stderr
    assert "warning: user-check was not checked: it needs the EDL" in result.stderr


@pytest.mark.parametrize("command", ["run", "record"])
def test_a_program_that_does_not_start_is_not_called_static(tmp_path, command):
    result = sgxperf(command, "--", "env", "./absent", cwd=tmp_path, status=127)
    assert "the program did not start" in result.stderr and "static" not in result.stderr


def test_the_doctor_is_sent_to_the_program_that_was_given(tmp_path):
    result = sgxperf("run", "--", "env", "-u", "LD_PRELOAD", "A=1", "true", cwd=tmp_path)
    assert result.stderr.endswith("Next: sgxperf doctor true\n")


def test_a_folder_in_the_reports_place_is_refused_before_the_program_starts(tmp_path):
    (tmp_path / "a.html").mkdir()
    result = sgxperf("run", "-o", "a.html", "--", "touch", "started", cwd=tmp_path, status=2)
    assert "cannot write a.html: it is not a regular file" in result.stderr
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--edl absent.edl", "--edl absent.edl: there is no such file"),
        ("--weight nothing=1", "nothing"),
        ("--fail-on nothing", "no rule or category 'nothing'"),
        ("-o absent/a.html", "its folder does not exist"),
        ("-o a.db -o b.db", "-o names 2 traces"),
        ("-o a.txt", "End its name in .db or"),
        ("--stacks --no-stacks", "contradict each other"),
        ("--stacks --working-set", "--stacks does not work with --working-set"),
        ("--keep-lats 1M", "Did you mean --keep-last?"),
        ("--format json", "as in -o FILE.json"),
        ("--fix-edl", "Give it to `sgxperf analyze`"),
    ],
)
def test_a_mistake_is_refused_before_the_program_starts(tmp_path, words, message):
    result = sgxperf("run", *words.split(), "--", "touch", "started", cwd=tmp_path, status=2)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())
