"""Runs each page's shell, SQL and Python examples, in order, beside a real program called ./app."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from support.manual import PAGES, blocks, examples_in
from support.paths import BIN, ROOT

# The lines that are only checked for their syntax, and why.
NOT_RUN = {
    r"^make *$|make (demo|test|benchmark)\b|pytest": ".ci/run and this suite are those commands",
    r"pip |python3 -m venv|/activate|make wheel": "test_installing.py and test_wheel.py do these",
    r"apt-get|dnf |dkms|insmod": "it would change this machine; test_paging.py uses a guest",
    r"docker |helm install": "it needs a daemon; test_monitor_deploy.py checks the files",
}
# What the reader is assumed to have, before the example that holds these words.
PREPARATIONS = {
    "login.db": "cp trace.db login.db; cp trace.db search.db",
    "Enclave.config.xml": "install -D examples/default.config.xml Enclave/Enclave.config.xml",
    "enclave.conf ": "cp examples/default.config.xml enclave.conf",
    "--source-dir src": "mkdir src",
    "baseline.json runs/": "mkdir -p runs; cp trace.db runs/1.db",
    " app.c ": "echo 'int main(void) { return 0; }' > app.c",
    "$OLD_SDK": 'OLD_SDK="${SGX_SDK-}" NEW_SDK="${SGX_SDK-}"',
    "sgxperf snapshot": """rm trace.db; sgxperf record --keep-last 1M -- ./app 100000 &
        until sgxperf query trace.db "SELECT name FROM calls" | grep ecall; do kill -0 $!; done""",
    "sgxperf mark": """rm trace.db; sgxperf record -- ./app 100000 &
        until sgxperf query trace.db "SELECT name FROM calls" | grep ecall; do kill -0 $!; done""",
}
REWRITES = {
    r"^([^#\n]*?) +# exits (\d).*": r"status=0; \1 || status=$?; [ $status = \2 ]",
    # It would serve for ever, on a port that may be taken.
    r"^(sudo .* monitor) +#.*": r""": > served; \1 --listen 127.0.0.1:0 > served &
        until grep -q Serving served; do kill -0 $!; sleep 0.1; done""",
    # Open Enclave is not installed, so the same commands get our program; tests/openenclave has it.
    r"\./host\b( enclave.signed)?( --simulate)?": "./app",
    # Timings, which a busy machine may fail.
    r"^sgxperf check before.json after.json": r"\g<0> || [ $? = 1 ]",
}
RUNNERS = {"sql": "sgxperf query trace.db", "python": f"{shlex.quote(sys.executable)} -c"}
# Nothing but our own command may follow sudo, and it gets no more privilege than the test has.
PRELUDE = 'set -euxo pipefail\nsudo() { [[ $1 == */sgxperf ]] && "$@"; }\n'


def is_run(line):
    return not any(re.search(pattern, line.partition(" #")[0]) for pattern in NOT_RUN)


def script_of(page):
    parts = []
    for language, text in examples_in(page):
        if language in RUNNERS:
            parts.append(f"{RUNNERS[language]} {shlex.quote(text)}")
        elif language == "sh":
            parts += [commands for words, commands in PREPARATIONS.items() if words in text]
            script = "\n".join(filter(is_run, text.replace("\\\n", "").splitlines()))
            for pattern, replacement in REWRITES.items():
                script = re.sub(pattern, replacement, script, flags=re.MULTILINE)
            parts.append(script)
    return "\n".join(parts)


def run_script(script, folder):
    environment = {
        **os.environ,
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(folder / "cache"),
    }
    environment.pop("MAKEFLAGS", None)
    log = folder / "log"
    with log.open("w") as file:
        shell = subprocess.Popen(
            ["bash", "-c", PRELUDE + script],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        status = shell.wait(timeout=1200)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    return status, log.read_text("utf-8")


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """Enough of one to build the examples, with the `permissive` example built and recorded."""
    folder = tmp_path_factory.mktemp("manual")
    for name in ("examples", "standin"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / ".venv").symlink_to(BIN.parent)
    script = """make -s -C examples/permissive OUT=../../build/app
        cp build/app/{app,enclave.signed.so} examples/permissive/enclave.edl .
        sgxperf record -- ./app"""
    status, log = run_script(script, folder)
    assert status == 0, log
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page).strip()])
def test_the_examples_work(checkout, tmp_path, page):
    folder = shutil.copytree(checkout, tmp_path / "checkout", symlinks=True)
    status, log = run_script(script_of(page), folder)
    assert status == 0, log
    assert "Traceback" not in log and "no trace was written" not in log, log


def test_a_stale_example_would_fail(tmp_path):
    assert run_script("sgxperf analyze --gone | cat\ntrue", tmp_path)[0] == 2


def test_the_rest_is_valid_shell_and_every_exception_is_needed():
    shell = "".join(text for page in PAGES for text in blocks(page, "sh"))
    subprocess.run(["bash", "-n"], input=shell, text=True, check=True)
    patterns = [*NOT_RUN, *REWRITES, *map(re.escape, PREPARATIONS)]
    assert [pattern for pattern in patterns if not re.search(pattern, shell, re.MULTILINE)] == []
