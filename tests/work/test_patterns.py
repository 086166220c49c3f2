"""Each diagnosis of work on a real program, beside a near miss."""

import pytest

from support.analysis import analyze_command, said
from support.paths import ROOT, sgxperf
from support.programs import (
    ON_INTEL_SDK,
    SDK_INCLUDE,
    build_example,
    build_program,
    needs_true_timings,
)

MIB = 1 << 20
# Enough to draw some 50 samples. Intel's bridges also clear the buffer, slowly.
FETCHES = 100 if ON_INTEL_SDK else 400
STEPS_IN_A_MS = 800_000


@pytest.fixture
def run(tmp_path):
    def recorded(*words, stacks=False, **variables):
        program = build_program(ROOT / "tests/work/programs/patterns", SWITCHLESS=1, **variables)
        sgxperf("record", *["--stacks"] * stacks, "--", program.app, *words, cwd=tmp_path)
        return analyze_command(tmp_path / "trace.db", "--edl", program.edl, "-I", SDK_INCLUDE)

    return recorded


@pytest.mark.parametrize("stacks", [False, True])
def test_copying_an_ocalls_buffer(run, stacks):
    result = run("fetch", FETCHES, MIB, 0, stacks=stacks)
    assert said(result).startswith("Copying rows of ocall_fetch across the boundary takes ")
    finding = result.finding("marshalling")
    assert finding["stake_ns"] > 0.5 * result.call("ecall_fetch")["own_ns"]
    assert finding["forecast"] is None
    assert ("--stacks` would measure it" in str(finding["evidence"])) != stacks


@pytest.mark.skipif(not ON_INTEL_SDK, reason="the stand-in's bridges copy in functions of its own")
def test_only_stacks_show_the_copy_of_an_ecalls_buffer_of_any_size(run):
    assert "Copying pages of ecall_take" in said(run("take", 8_000, MIB, stacks=True))
    without = run("take", 1_000, MIB)
    assert not without.findings("marshalling")
    assert "--stacks" in said(without)


def test_a_large_buffer_beside_much_more_work_is_not_reported(run):
    assert not run("fetch", 10, MIB // 16, STEPS_IN_A_MS).findings("marshalling")


@pytest.mark.skipif(not ON_INTEL_SDK, reason="the stand-in has no copy byte by byte")
def test_a_buffer_that_is_not_aligned(run):
    finding = run("send", 150, 4_001, 1, stacks=True).finding("marshalling")
    assert finding["title"] == "Align rows of ocall_send"
    assert finding["saving_ns"] > 0.5 * finding["stake_ns"]
    assert not run("send", 150, 4_000, 0, stacks=True).findings("marshalling")


@needs_true_timings
def test_a_file_that_every_request_opens(run):
    result = run("answer", 5_000, 0)
    finding = result.finding("repeated-setup")
    assert finding["calls"] == ["ocall_open_index", "ocall_close_index"]
    assert finding["forecast"]["transitions_removed"] == 2 * 4_999
    assert finding["stake_ns"] > finding["saving_ns"]
    assert not [f for f in result.findings("sdsc") if not f["covered_by"]]
    assert not run("answer", 5_000, 1).findings("repeated-setup")


def test_a_table_that_every_request_builds(run):
    result = run("encode", 1_500, 0, stacks=True)
    assert said(result).startswith("ecall_encode repeats init_code_table (enclave.c:")
    own_ns = result.call("ecall_encode")["own_ns"]
    assert 0.5 * own_ns < result.finding("repeated-setup")["saving_ns"] < own_ns
    assert not run("encode", 4_000, 1, stacks=True).findings("repeated-setup")


def test_a_hot_function_of_many_requests(run):
    finding = run("digest", 300, STEPS_IN_A_MS, stacks=True).finding("hot-function")
    assert (finding["title"], finding["minor"]) == ("Speed up scramble", False)


def test_the_hot_function_of_one_long_job_is_named_but_no_finding(run):
    result = run("digest", 1, 300 * STEPS_IN_A_MS, stacks=True)
    assert not result.findings("hot-function")
    assert "scramble (enclave.c:21) is the hottest function" in said(result)
    assert "To gain time, speed up scramble: up to " in said(result)


@pytest.mark.parametrize("pauses", [1, 0])
def test_a_loop_around_a_pause_is_a_wait_and_not_work(run, tmp_path, pauses):
    # A pause lasts from 3 to 60 ns, depending on the processor.
    words = said(run("await", 1, 25_000_000, pauses, stacks=True))
    assert ("and mainly spins in a busy wait" in words) == bool(pauses)
    assert ("speed up ecall_await" in words) != bool(pauses)
    summary = sgxperf("analyze", "--no-report", cwd=tmp_path).stdout
    assert ("speed up the code" in summary) != bool(pauses)


def test_an_enclave_that_was_built_without_optimisation(run):
    words = "digest", 1, 100 * STEPS_IN_A_MS
    result = run(*words, stacks=True, ENCLAVE_CFLAGS="-O0 -g0")
    assert said(result).startswith("Enclave code that was compiled without optimisation takes ")
    assert "checksum is the hottest function" in said(result)
    assert result.finding("unoptimised")["stake_ns"] > 0.8 * result.call("ecall_digest")["own_ns"]
    with_frames = run(*words, stacks=True, ENCLAVE_CFLAGS="-Og -fno-omit-frame-pointer")
    assert not with_frames.findings("unoptimised")


def test_the_hosts_work_in_an_ocall(run):
    result = run("ask", 200, STEPS_IN_A_MS, stacks=True)
    assert said(result).startswith("The host's work in ocall_solve takes ")
    assert result.finding("host-work")["title"] == "Speed up search_for_answer, on the host"
    assert not run("ask", 200, -1_000, stacks=True).findings("host-work")


def test_a_hot_function_counts_with_the_helpers_inlined_into_it(run):
    result = run("interpret", 1, 80_000, stacks=True)
    hottest = next(s for s in result["verdict"]["details"] if "hottest function" in s)
    assert hottest.startswith("interpret (enclave.c:")


@needs_true_timings
@pytest.mark.parametrize("stacks", [False, True])
def test_threads_that_spin_on_one_lock(run, stacks):
    result = run("count", 400, 4, 0, stacks=stacks)
    assert said(result).startswith("ecall_count slows down as more run at once")
    finding = result.finding("spinning")
    assert ("sgx_spin_lock, called by ecall_count" in str(finding["evidence"])) == stacks
    assert ("--stacks" in str(finding["evidence"])) != stacks


@needs_true_timings
def test_a_home_made_spin_lock_is_known_by_its_pause(run):
    result = run("own-lock", 400, 4, stacks=True)
    assert "is in the lock, mainly in take_turn" in str(result.finding("spinning")["evidence"])
    assert not [f for f in result.findings("hot-function") if "take_turn" in f["title"]]


def test_threads_that_only_lack_cores_do_not_spin(run):
    assert not run("count", 200, 8, 1).findings("spinning")


@pytest.mark.skipif(not ON_INTEL_SDK, reason="the stand-in's allocator is another")
def test_the_allocator_is_a_lock_only_where_threads_share_it(run):
    shared, alone = run("allocate", 400, 4, stacks=True), run("allocate", 1_500, 0, stacks=True)
    assert "the allocator's lock" in shared.finding("spinning")["title"]
    assert not shared.findings("hot-function")
    assert not alone.findings("spinning")
    assert alone.finding("hot-function")["title"] == "Allocate less often in ecall_allocate"


@needs_true_timings
def test_a_host_thread_for_each_task(run):
    finding = run("spawn", 1_000, 100).finding("thread-per-task")
    assert finding["title"] == "Keep a pool of host threads for ecall_digest"
    assert not run("spawn", 20, 5 * STEPS_IN_A_MS).findings("thread-per-task")


def test_switchless_workers_on_their_callers_core(run):
    result = run("starve", 300)
    assert said(result).startswith("The switchless workers have no core: ecall_ping takes ")
    others = result.findings("switchless-wait") + result.findings("switchless-fallback")
    assert all(finding["covered_by"] for finding in others)


def test_switchless_calls_without_any_worker_are_not_starved(run):
    result = run("ping", 300)
    assert result.findings("switchless-fallback")
    assert not result.findings("starved-workers")


def test_stacks_find_nothing_in_the_well_designed_program(tmp_path):
    sgxperf("record", "--stacks", "--", build_example("well_designed").app, cwd=tmp_path)
    assert analyze_command(tmp_path / "trace.db").performance_rules() == []
