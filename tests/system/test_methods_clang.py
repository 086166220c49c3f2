"""Clang calls no exit hook while an exception unwinds, and can instrument after inlining."""

import pytest

from support.methods import (
    EXCEPTION_PATHS,
    build_process,
    by_name,
    calls_by_path,
    enclave_program,
    jump_paths,
    profile,
    record,
)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_exceptions(tmp_path, level):
    app = build_process(tmp_path, "exceptions.cpp", "clang++", [level])
    assert calls_by_path(profile(record([app], tmp_path)[0])) == EXCEPTION_PATHS


def test_recursion_and_longjmp(tmp_path):
    app = build_process(tmp_path, compiler="clang")
    fib = by_name(profile(record([app, "fibonacci", 20], tmp_path)[0]))["fib"]
    assert (fib.figures.calls, fib.frame.file.endswith("scenarios.c")) == (21891, True)
    assert calls_by_path(profile(record([app, "jumps", 100], tmp_path)[0])) == jump_paths(100)


def test_enclave(tmp_path):
    trace, _ = record([enclave_program(CC="clang").app, "fib"], tmp_path)
    assert by_name(profile(trace))["fib"].figures.calls == 21891
