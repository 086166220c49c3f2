"""A program that is built with AddressSanitizer is recorded, and is still checked."""

import os
import subprocess

import pytest

from support.paths import sgxperf
from support.programs import build_program
from support.recording import PRELOAD, PROGRAMS, assert_whole, preloaded

pytestmark = pytest.mark.skipif("asan" in PRELOAD, reason="the sanitizer is preloaded already")

CALLS = {"ecall_tick": 1, "ocall_tick": 2}


def checked(flags=""):
    return build_program(PROGRAMS / "checked", APP_CFLAGS=f"-fsanitize=address {flags}").app


@pytest.mark.parametrize(
    ("fault", "report"), [("none", ""), ("overflow", "heap-buffer-overflow"), ("leak", "leaked")]
)
def test_with_a_bare_preload_it_finds_what_it_would_have(tmp_path, trace, fault, report):
    results = [
        subprocess.run([checked(), fault], cwd=tmp_path, env=env, capture_output=True, text=True)
        for env in (os.environ, preloaded())
    ]
    if "does not work under ptrace" in results[0].stderr:
        pytest.skip("LeakSanitizer cannot run under a tracer")
    for result in results:
        assert (result.returncode != 0, result.stderr != "") == (bool(report),) * 2
        assert report in result.stderr
    sgxperf("query", trace, "SELECT 1")
    assert_whole(trace, CALLS)


@pytest.mark.parametrize("flags", ["", "-DOWN_OPTIONS"])
def test_record_runs_it_whatever_its_own_options(tmp_path, trace, flags):
    variables = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    sgxperf("record", checked(flags), "leak", cwd=tmp_path, env=variables)
    assert_whole(trace, CALLS)
