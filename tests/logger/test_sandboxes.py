"""A program that shuts itself in before its first ecall is recorded with all its names."""

import shutil

import pytest

from support.confinement import STARTING_PROGRAMS, WAYS, shut_in_by
from support.programs import build_program
from support.recording import (
    PRELOAD,
    PROGRAMS,
    assert_whole,
    rows,
    run_scenario,
    run_traced,
    scenarios,
    usual_calls,
    value,
)


@pytest.mark.parametrize("rolling", [{}, {"SGXPERF_KEEP_LAST": "8M"}])
@pytest.mark.parametrize("way", WAYS)
def test_calls_sites_threads_and_workers_keep_their_names(tmp_path, trace, way, rolling):
    result = run_scenario(tmp_path, "shut_in", 2, env=shut_in_by(way, "recording.md") | rolling)
    assert result.stderr == ""
    assert_whole(trace, {**usual_calls(2), "ecall_empty": 2})
    app = str(scenarios().app)
    assert rows(trace, "SELECT executable, exit_status FROM processes") == [(app, 0)] * 3
    assert rows(trace, "SELECT DISTINCT module, symbol FROM call_sites ORDER BY 2") == [
        (app, "make_usual_calls"),
        (app, "scenario_shut_in"),
    ]
    [(name, routine)] = rows(trace, "SELECT name, start_routine FROM threads WHERE creator_tid")
    assert name == "server"
    if "asan" not in PRELOAD:  # which starts every thread at a routine of its own
        assert routine == "serve"


def test_a_long_run_makes_only_the_documented_calls(tmp_path, trace):
    run_scenario(tmp_path, "shut_in_then_many", 200_000, env=shut_in_by("allow", "recording.md"))
    assert_whole(trace, {"ecall_empty": 200_000})


def test_a_further_enclave_where_no_program_may_be_started(tmp_path, trace):
    second = shutil.copy(scenarios().enclave, tmp_path / "second.so")
    variables = shut_in_by("deny", denied=STARTING_PROGRAMS) | {"SECOND_ENCLAVE": second}
    run_scenario(tmp_path, "shut_in_then_create", env=variables)
    assert_whole(trace, usual_calls(2))


def test_teaclaves_locks_are_known_without_opening_a_file(tmp_path, trace):
    run_traced([build_program(PROGRAMS / "teaclave").app, "without descriptors"], tmp_path)
    assert value(trace, "SELECT count(*) FROM sync_events") == 6
