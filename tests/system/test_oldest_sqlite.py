"""Everything works on SQLite 3.34, which RHEL 9 and Debian 11 have."""

import os
import subprocess
import sys

from support.paths import ROOT
from support.programs import compile_c
from support.tools import sqlite_library

OLDEST_VERSION = "3.34.0"
# Between them, these record every kind of data and read it back.
TESTS = [
    "tests/logger/test_calls.py",
    "tests/logger/test_aex.py",
    "tests/logger/test_storing.py",
    "tests/logger/test_threads.py",
    "tests/methods/test_enclave.py",
    "tests/paging/test_rule.py",
    "tests/released/test_crashed.py",
    "tests/trace/test_live.py",
    "tests/trace/test_original.py",
    "tests/trace/test_recorded.py",
    "tests/wse/test_summary.py",
]
# Python refers to these if it was built for a later SQLite. We call neither.
LATER_FUNCTIONS = """
#include <stdlib.h>
void sqlite3_serialize(void) { abort(); }
void sqlite3_deserialize(void) { abort(); }
"""


def test_recording_and_reading(tmp_path):
    library = sqlite_library(OLDEST_VERSION)
    (tmp_path / library.name).symlink_to(library)
    (tmp_path / "later.c").write_text(LATER_FUNCTIONS)
    compile_c("-shared", tmp_path / "later.c", "-o", tmp_path / "later.so")
    search_path = ":".join(filter(None, [str(tmp_path), os.environ.get("LD_LIBRARY_PATH")]))
    variables = {"LD_LIBRARY_PATH": search_path, "LD_PRELOAD": str(tmp_path / "later.so")}

    def python(*words):
        result = subprocess.run(
            [sys.executable, *words],
            cwd=ROOT,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    assert python("-c", "import sqlite3; print(sqlite3.sqlite_version)") == f"{OLDEST_VERSION}\n"
    python("-m", "pytest", "-q", f"--basetemp={tmp_path / 'tests'}", *TESTS)
