"""The logger's warning is one plain line, and never stops or kills the program."""

import contextlib
import fcntl
import os
import pty
import resource
import subprocess
import sys
import termios

import pytest

from support.recording import preloaded, run_scenario, scenarios

WARNED = {"SGXPERF_CLOCK": "sundial"}
WARNING = b"sgxperf: ignoring SGXPERF_CLOCK=sundial: use auto|monotonic\n"
FILE_LIMIT_BYTES = 256 << 20


def run_warned(folder, stderr, **options):
    result = subprocess.run(
        [scenarios().app, "usual"],
        cwd=folder,
        env=preloaded(**WARNED),
        stdout=subprocess.PIPE,
        stderr=stderr,
        timeout=60,
        **options,
    )
    assert (result.returncode, result.stdout) == (0, b"done\n")


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("a\x1b[2J\n\t\x7f\x01b", r"a\x1b[2J\n\t\x7f\x01b"),
        ("\x9b \udc9b", r"\x9b \x9b"),
        ("é€ś😀", "é€ś😀"),
    ],
)
def test_control_characters_are_spelled_out(tmp_path, given, shown):
    result = run_scenario(tmp_path, "usual", env={"SGXPERF_CLOCK": given})
    assert result.stderr == WARNING.decode().replace("sundial", shown)


def test_a_long_path_leaves_room_for_the_remedy(tmp_path):
    variables = {"SGXPERF_METRICS_ONLY": 1, "SGXPERF_METRICS_DIR": "/\x01" * 1500}
    [line] = run_scenario(tmp_path, "usual", env=variables).stderr.splitlines()
    assert line.endswith("...: it does not exist; choose another folder with SGXPERF_METRICS_DIR")


@pytest.mark.parametrize(
    ("room_bytes", "is_sought", "written"),
    [(0, False, b""), (10, False, b""), (0, True, b""), (len(WARNING), False, WARNING)],
)
def test_a_file_at_its_size_limit(tmp_path, room_bytes, is_sought, written):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_LIMIT_BYTES, FILE_LIMIT_BYTES))

    with (tmp_path / "log").open("w+b", buffering=0) as log:
        start = log.seek(FILE_LIMIT_BYTES - room_bytes)
        if not is_sought:
            log.truncate()
        run_warned(tmp_path, log, preexec_fn=limit_files)
        log.seek(start)
        assert log.read() == written


@pytest.mark.parametrize("state", ["full", "full and non-blocking", "without a reader"])
def test_a_pipe_that_takes_nothing(tmp_path, state):
    ends = os.pipe2(os.O_NONBLOCK)
    with os.fdopen(ends[0], "rb") as reading, os.fdopen(ends[1], "wb", buffering=0) as writing:
        while writing.write(bytes(4096)):
            pass
        os.set_blocking(writing.fileno(), state != "full and non-blocking")
        if state == "without a reader":
            reading.close()
        run_warned(tmp_path, writing)


def test_a_background_job_is_not_stopped_for_writing_to_its_terminal(tmp_path):
    shell = """if True:
        import os, sys
        if not (job := os.fork()):
            os.setpgid(0, 0)
            os.execv(sys.argv[1], sys.argv[1:])
        status = os.waitpid(job, os.WUNTRACED)[1]
        if os.WIFSTOPPED(status):
            os.kill(job, 9)
        sys.exit(status != 0)"""
    with contextlib.ExitStack() as stack:
        screen, terminal = (stack.enter_context(os.fdopen(end, "r+b", 0)) for end in pty.openpty())
        modes = termios.tcgetattr(terminal)
        modes[3] |= termios.TOSTOP
        termios.tcsetattr(terminal, termios.TCSANOW, modes)
        subprocess.run(
            [sys.executable, "-c", shell, scenarios().app, "usual"],
            cwd=tmp_path,
            env=preloaded(**WARNED),
            stderr=terminal,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
            check=True,
        )
        assert screen.read(4096).startswith(WARNING.strip())
