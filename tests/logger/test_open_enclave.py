"""Recording on Open Enclave itself, in simulation mode."""

import re
import shutil
import signal
import subprocess
from collections import Counter

import pytest

from sgxperf.monitor.counter_file import counts_since, labels_of
from sgxperf.trace.recording import bring_up_to_date
from support.analysis import analyze_command
from support.monitoring import counter_slots, counting_in
from support.open_enclave import SDK, build_open_enclave_program, needs_open_enclave
from support.recorded_stacks import WITH_STACKS, frames_by_stack, gaps, ocall_stacks, samples
from support.recording import PRELOAD, PROGRAMS, assert_whole, counts, meta, rows, run_traced, value

pytestmark = needs_open_enclave

USUAL_CALLS = {
    "oe_ecall_init_enclave": 1,
    "oe_sgx_get_cpuid_table_ocall": 1,
    "chat": 100,
    "note": 301,  # one is a constructor's
    "send_large": 1,
    "take": 2,
    "oe_ocall_malloc": 1,
    "oe_ocall_free": 1,
    "hold_lock": 1,
    "want_lock": 2,
    "await_flag": 1,
    "raise_flag": 1,
    "start_other_thread": 2,
    "oe_ocall_thread_wait": 2,
    "oe_ocall_thread_wake": 2,
    "oe_sgx_thread_wake_wait_ocall": 1,
    "reenter": 1,
    "call_back": 1,
    "oe_ecall_call_at_exit_functions": 1,
    "oe_ecall_destructor": 1,
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_open_enclave_program(PROGRAMS / "openenclave", tmp_path_factory.mktemp("known"))


@pytest.fixture(scope="module")
def usual(program, tmp_path_factory):
    """The trace, and the runtime's own log of each entry and exit."""
    folder = tmp_path_factory.mktemp("usual")
    result = run_traced(program, folder, env={"OE_LOG_LEVEL": "VERBOSE"})
    assert result.stderr == ""
    return folder / "trace.db", result.stdout


def record(program, trace, scenario, status=0, **variables):
    assert run_traced([*program, scenario], trace.parent, status, env=variables).stderr == ""
    return trace


def test_counts_equal_the_programs_and_the_runtimes_own(usual):
    trace, log = usual
    assert_whole(trace, USUAL_CALLS)
    logged = Counter(kind.lower() for kind in re.findall(r" (?:EDL|OE)_([EO]CALL): ", log))
    assert dict(rows(trace, "SELECT kind, count(*) FROM calls GROUP BY kind")) == logged


def test_an_ecall_from_an_ocall_fails_inside_it(usual):
    failed = "SELECT c.name, c.status, p.name FROM calls c JOIN calls p ON p.id = c.parent_id"
    assert rows(usual[0], f"{failed} WHERE c.status") == [("want_lock", 4, "call_back")]


def test_the_layout_is_the_running_enclaves(usual):
    trace, _ = usual
    assert rows(trace, "SELECT interface, tcs_count FROM images") == [("known", 3)]
    pages = dict(rows(trace, "SELECT kind, sum(page_count) FROM image_regions GROUP BY kind"))
    assert (pages["heap"], pages["stack"], pages["tcs"]) == (256, 3 * 32, 3)
    assert sum(pages.values()) * 4096 == value(trace, "SELECT size_bytes FROM enclaves")
    # Both sleeps on the lock are in the second slot, and that on the condition in the first.
    slots = """SELECT is_wake, slot, count(*) FROM sync_events, enclaves, image_regions
        WHERE kind = 'tcs' AND tcs_address = base_address + first_page * 4096 GROUP BY 1, 2"""
    assert rows(trace, slots) == [(0, 0, 1), (0, 1, 2), (1, 0, 1), (1, 1, 2)]


def test_the_measurement_is_the_signers(program, usual):
    command = [SDK / "bin" / "oesign", "dump", "-e", program[1]]
    [measurement] = re.findall(r"mrenclave=(\w+)", subprocess.check_output(command, text=True))
    assert value(usual[0], "SELECT digest FROM images") == f"mrenclave:{measurement}"


def test_only_a_large_ocall_takes_its_buffer_from_the_host(usual):
    calls = rows(
        usual[0],
        """SELECT name, marshalled_bytes / 1000 FROM call_costs
           WHERE name IN ('take', 'oe_ocall_malloc', 'oe_ocall_free') ORDER BY 1, 2""",
    )
    assert calls == [("oe_ocall_free", 0), ("oe_ocall_malloc", 0), ("take", 1), ("take", 20)]


def test_switchless_calls_and_their_workers(program, trace):
    record(program, trace, "switchless")
    assert (counts(trace)["quick"], counts(trace)["quick_note"]) == (20, 30)
    assert (
        value(trace, "SELECT count(*) FROM calls WHERE name = 'quick' AND dispatch = 'served'")
        == 20
    )
    # The worker may still hold the last one when the next comes, which then falls back.
    ways = "SELECT DISTINCT dispatch, parent_id IS NULL FROM calls WHERE name = 'quick_note'"
    assert set(rows(trace, ways)) - {("ordinary", 0)} == {("served", 1)}
    worker = "SELECT status FROM calls WHERE name = 'oe_sgx_switchless_enclave_worker_thread_ecall'"
    assert rows(trace, worker) == [(0,)]


def test_stacks_are_taken_under_the_enclaves_thread_pointer(program, trace):
    record(program, trace, "compute", **WITH_STACKS)
    inside = Counter(each.path for each in samples(trace) if each.side == "enclave")
    [(path, count)] = inside.most_common(1)
    assert (path, count > 10) == (("ecall_compute", "compute", "grind"), True)
    paths = {(each.call, each.path) for each in ocall_stacks(trace)}
    assert {path[:4] for call, path in paths if call == "note" and path[0] == "ecall_chat"} == {
        ("ecall_chat", "chat", "say_each", "note")
    }
    assert {path[1] for call, path in paths if call == "oe_ocall_thread_wait"} == {
        "want_lock",
        "raise_flag",
    }
    assert {each.quality for each in ocall_stacks(trace)} == {"complete"}


def test_a_fault_has_its_stack(program, trace):
    record(program, trace, "fault", -signal.SIGSEGV, **WITH_STACKS)
    bring_up_to_date(trace)
    [stack_id] = {stack_id for (stack_id,) in rows(trace, "SELECT stack_id FROM faults")} - {None}
    assert frames_by_stack(trace)[stack_id][-2:] == ("fault", "read_nowhere")


def test_an_abort_is_the_ecalls_status(program, trace):
    record(program, trace, "abort", 19)
    assert value(trace, "SELECT status FROM calls WHERE name = 'give_up'") == 19


def test_an_abort_is_traced_to_its_line(program, trace):
    record(program, trace, "abort", 19, **WITH_STACKS)
    headline = analyze_command(trace)["verdict"]["headline"]
    assert re.match(r"The enclave aborted in give_up, at enclave.c:\d+, ", headline)


@pytest.mark.skipif("asan" in PRELOAD, reason="the sanitizer needs the host's thread pointer")
def test_a_handler_can_exit_under_the_enclaves_thread_pointer(program, trace):
    record(program, trace, "exit_in_handler", 7)
    assert (meta(trace)["state"], value(trace, "SELECT exit_status FROM processes")) == (
        "finished",
        7,
    )


def test_a_rolling_recording_keeps_the_names(program, trace):
    record(program, trace, "long", SGXPERF_KEEP_LAST="4M")
    kept = counts(trace)
    assert 10_000 < kept["note"] < 300_000
    assert kept["oe_ecall_destructor"] == 1
    assert rows(trace, "SELECT status, destroy_start_ns > 0 FROM enclaves") == [(0, 1)]


def test_metrics_only(program, tmp_path):
    assert run_traced(program, tmp_path, env=counting_in(tmp_path)).stderr == ""
    counted, sleeps = Counter(), 0
    for slot in counter_slots(tmp_path):
        call_count, _, sleep_count, *_ = counts_since(slot, b"")
        counted[labels_of(slot).name, labels_of(slot).status] += call_count
        sleeps += sleep_count
    expected = {(name, 0): count for name, count in USUAL_CALLS.items()}
    assert (counted, sleeps) == ({**expected, ("want_lock", 4): 1}, 3)


def test_a_stripped_enclave_keeps_its_names(program, trace):
    stripped = shutil.copy(program[1], trace.parent)
    subprocess.run(["strip", stripped], check=True)
    assert_whole(record([program[0], stripped], trace, "usual"), USUAL_CALLS)


@pytest.mark.parametrize(
    ("option", "is_stripped"), [("--strip-all", True), ("--strip-symbol=say_each", False)]
)
def test_one_nameless_function_does_not_make_an_enclave_stripped(
    program, trace, option, is_stripped
):
    enclave = shutil.copy(program[1], trace.parent)
    subprocess.run(["strip", option, enclave], check=True)
    record([program[0], enclave], trace, "usual", **WITH_STACKS)
    assert any(None in each.path for each in ocall_stacks(trace))
    assert any("is stripped" in reason for reason in gaps(trace)) == is_stripped


def test_a_stripped_host_runs_untraced(program, tmp_path):
    subprocess.run(["strip", program[0], "-o", tmp_path / "host"], check=True)
    said = run_traced([tmp_path / "host", program[1]], tmp_path).stderr
    assert re.fullmatch(r"sgxperf: Open Enclave's calls .* it is stripped; .*\n", said)


def test_a_missing_enclave_is_a_failed_creation(program, trace):
    run_traced([program[0], "missing.signed"], trace.parent, status=1)
    assert rows(trace, "SELECT status != 0, sgx_id FROM enclaves") == [(1, None)]
