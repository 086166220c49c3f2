"""Threads, sleeps and wakes, and switchless calls."""

import signal

import pytest

from support.paths import sgxperf
from support.programs import build_program
from support.recording import PRELOAD, PROGRAMS, meta, rows, run_scenario, run_traced, value


def test_threads_have_creators_routines_and_their_last_names(tmp_path, trace):
    run_scenario(tmp_path, "thread_names", status=-signal.SIGKILL)
    sgxperf("query", trace, "SELECT 1")
    threads = "FROM threads t, processes ORDER BY t.start_ns"
    assert rows(trace, f"SELECT name, creator_tid = pid, t.end_ns > t.start_ns {threads}") == [
        ("app", None, None),
        ("by <prctl>", 1, 1),
        ('it\'s "named"', 1, None),
    ]
    if "asan" not in PRELOAD:  # which starts every thread at a routine of its own
        assert rows(trace, f"SELECT start_routine {threads}")[1:] == [("name_itself",), ("stay",)]


def test_a_broadcast_wakes_the_slots_that_sleep(tmp_path, trace):
    run_scenario(tmp_path, "broadcast")
    events = "SELECT DISTINCT tcs_address FROM sync_events JOIN calls ON id = call_id"
    woken = rows(trace, f"{events} WHERE is_wake AND name LIKE '%set_multiple%' AND tid = pid")
    asleep = rows(trace, f"{events} WHERE NOT is_wake AND tid != pid")
    [(base, size)] = rows(trace, "SELECT base_address, size_bytes FROM enclaves")
    assert len(woken) == 3
    assert sorted(woken) == sorted(asleep)
    assert all(0 < tcs - base < size for (tcs,) in woken)
    assert value(trace, "SELECT sum(2 * is_wake - 1) FROM sync_events") == 0


def test_teaclaves_ocalls_become_sleeps_and_wakes(tmp_path, trace):
    run_traced([build_program(PROGRAMS / "teaclave").app], tmp_path)
    assert rows(
        trace, "SELECT name, is_wake, tcs_address FROM sync_events JOIN calls ON id = call_id"
    ) == [
        ("u_thread_wait_event_ocall", 0, 0x1000),
        ("u_thread_set_event_ocall", 1, 0x2000),
        ("u_thread_setwait_events_ocall", 1, 0x3000),
        ("u_thread_setwait_events_ocall", 0, 0x4000),
        ("u_thread_set_multiple_events_ocall", 1, 0x5000),
        ("u_thread_set_multiple_events_ocall", 1, 0x7F0000006000),
    ]


@pytest.mark.parametrize("workers", ["on", "off"])
def test_switchless_calls_are_served_or_fall_back(tmp_path, trace, workers):
    result = run_traced(
        [build_program(PROGRAMS / "switchless", SWITCHLESS=1).app, workers], tmp_path
    )
    total, served_ecalls, served_ocalls = map(int, result.stdout.split())
    expected = [
        ("ecall_quick", "fallback", total - served_ecalls),
        ("ecall_quick", "served", served_ecalls),
        ("ocall_quick", "ordinary", total - served_ocalls),
        ("ocall_quick", "served", served_ocalls),
    ]
    assert rows(
        trace,
        "SELECT name, dispatch, count(*) FROM calls WHERE name LIKE '_call_quick' GROUP BY 1, 2",
    ) == [row for row in expected if row[2]]
    assert meta(trace)["lost_events"] == 0
