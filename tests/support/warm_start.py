"""Runs the `sgxperf` script in a fork of a process that has already imported its modules.

Importing takes most of a short command's time. Each command still has a process of its own, with
its own folder, variables, umask, pipes and exit status.
"""

import atexit
import ctypes
import itertools
import multiprocessing
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.reduction import send_handle
from pathlib import Path

# These hand their own process's state to a program, and read the variables that it began with.
_LAUNCHERS = {"record", "run"}
# Any other variable might be read by the loader, by Python or during an import.
_READ_LATE = {"COLUMNS", "LINES", "PYTEST_CURRENT_TEST"}


def _read_early(environment):
    return {name: value for name, value in environment.items() if name not in _READ_LATE}


_ENVIRONMENT = _read_early(os.environ)
# A preloaded AddressSanitizer aborts at the C++ exception that importing matplotlib throws.
_CAN_START_WARM = not _ENVIRONMENT.get("LD_PRELOAD")


class _Server:
    def __init__(self):
        self.lock, self._connection = threading.Lock(), None

    def _start(self, script):
        ours, theirs = multiprocessing.Pipe()
        program = Path(__file__).with_name("warm_server.py")
        with theirs:
            process = subprocess.Popen(
                [sys.executable, program, str(theirs.fileno()), script],
                env=_ENVIRONMENT,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        atexit.register(process.wait)
        atexit.register(ours.close)
        with process.stdout:
            printed = process.stdout.read()
        assert not printed, f"importing sgxperf printed:\n{printed}"
        return ours

    def run(self, command, folder, environment, timeout_s):
        # It is put back only after a whole exchange, so no command can get another's answer.
        connection, self._connection = self._connection or self._start(command[0]), None
        connection.send((command[1:], folder, environment, _umask(), timeout_s))
        with _stream(connection) as out, _stream(connection) as err, ThreadPoolExecutor(1) as pool:
            errors = pool.submit(err.read)
            stdout, stderr = out.read(), errors.result()
        result = subprocess.CompletedProcess(command, connection.recv(), stdout, stderr)
        self._connection = connection
        return result


def _umask():
    """os.umask cannot read it without changing it for the other threads."""
    return int(re.search(r"^Umask:\s*(\d+)", Path("/proc/self/status").read_text(), re.M)[1], 8)


def _inherited_environment():
    """readline, which pytest loads, sets COLUMNS and LINES without telling os.environ."""
    entries = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    return dict(os.fsdecode(entry).split("=", 1) for entry in itertools.takewhile(bool, entries))


def _stream(connection):
    reading, writing = os.pipe()
    send_handle(connection, writing, None)
    os.close(writing)
    return os.fdopen(reading)


# Forks share a hash seed. With two servers in turn, output that depends on the order of a set
# still differs from one command to the next.
_SERVERS = itertools.cycle([_Server(), _Server()])


def run_warm(command, timeout_s, cwd=None, env=None, **other_options):
    """The finished command, or None if only a new process would do."""
    environment = _inherited_environment() if env is None else dict(env)
    is_usual = not other_options and _read_early(environment) == _ENVIRONMENT
    if not (_CAN_START_WARM and is_usual) or _LAUNCHERS & {*command[1:2]}:
        return None
    server = next(_SERVERS)
    with server.lock:
        return server.run(command, Path(cwd or "").resolve(strict=True), environment, timeout_s)
