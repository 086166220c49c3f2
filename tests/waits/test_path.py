"""The critical path and the forecasts along it, on traces whose answers are exact."""

import random

import numpy as np
import pytest

from sgxperf.analysis.streaming import longest
from sgxperf.analysis.streaming.thread_periods import ThreadPeriods
from support.analysis import analysed
from support.paths import sgxperf
from support.profiles import StackWriter
from support.traces import NEVER, ORIGIN_NS, TraceBuilder

MS = 1_000_000
TICK_NS = 4_000


def worker(trace, at_ns=0):
    return trace.thread(at_ns=at_ns, creator_tid=100)


def end(trace, thread):
    trace.update("threads", thread.id, end_ns=ORIGIN_NS + thread.now_ns)


def tick(thread, milliseconds):
    with thread.repeat(milliseconds * MS // TICK_NS):
        thread.ecall("ecall_tick", TICK_NS)


def block(trace, thread, duration_ns, off_cpu_ns=None, cause=2):
    trace.meta(long_stretch_ns=100_000)
    trace.insert(
        "host_stretches",
        thread_id=thread.id,
        start_ns=ORIGIN_NS + thread.now_ns,
        duration_ns=duration_ns,
        off_cpu_ns=duration_ns if off_cpu_ns is None else off_cpu_ns,
        cause=cause,
    )
    thread.now_ns += duration_ns


def saving_ms(trace, **options):
    return pytest.approx(analysed(trace, **options).finding("sisc")["saving_ns"] / MS, abs=0.1)


def path_ms(trace):
    threads = analysed(trace)["critical_path"]["threads"]
    return {thread["thread_id"]: round(thread["time_ns"] / MS) for thread in threads}


@pytest.mark.parametrize("is_measured", [True, False])
@pytest.mark.parametrize(("other_ms", "saved_ms"), [(1, 19), (15, 5), (30, 0)])
def test_a_fix_gains_until_another_thread_ends_last(trace, other_ms, saved_ms, is_measured):
    with trace:
        ticking, other = worker(trace), worker(trace)
        tick(ticking, 20)
        other.ecall("ecall_sort", other_ms * MS)
        for thread in (ticking, other):
            end(trace, thread)
        if is_measured:
            block(trace, trace.main, max(20, other_ms) * MS)
    assert saving_ms(trace) == saved_ms
    assert analysed(trace).finding("sisc")["forecast"]["processor_ns"] == 20 * MS - TICK_NS


@pytest.mark.parametrize(("own_ms", "saved_ms"), [(2, 18), (12, 8)])
def test_a_waiter_with_work_of_its_own_limits_the_gain(trace, own_ms, saved_ms):
    with trace:
        tick(ticking := worker(trace), 20)
        end(trace, ticking)
        trace.ecall("ecall_sort", own_ms * MS + 50_000)
        block(trace, trace.main, 20 * MS - trace.main.now_ns)
    assert path_ms(trace) == {ticking.id: 20}
    assert saving_ms(trace) == saved_ms


def test_equal_workers_gain_once(trace):
    with trace:
        for _ in range(4):
            tick(thread := worker(trace), 10)
            end(trace, thread)
        block(trace, trace.main, 10 * MS)
    assert saving_ms(trace) == 10


@pytest.mark.parametrize(("stopping_ms", "saved_ms"), [(1, 1), (10, 10)])
def test_only_the_awaited_part_of_a_background_thread_is_on_the_path(trace, stopping_ms, saved_ms):
    with trace:
        tick(background := worker(trace), 30 + stopping_ms)
        end(trace, background)
        trace.ecall("ecall_sort", 30 * MS)
        block(trace, trace.main, stopping_ms * MS)
    assert saving_ms(trace) == saved_ms


def test_the_path_follows_a_wake_and_then_the_waker_s_creation(trace):
    with trace:
        trace.ecall("ecall_prepare", 5 * MS)
        producer = worker(trace, at_ns=5 * MS)
        tick(producer, 20)
        with producer.ecall("ecall_put"):
            producer.wake(trace.main, 50_000)
        with trace.ecall("ecall_get", tail_ns=3 * MS):
            trace.main.sleep(20 * MS + 60_000)
    assert path_ms(trace) == {producer.id: 20, trace.main.id: 8}
    assert analysed(trace)["critical_path"]["breakdown"]["lock_waits_ns"] == 60_000


@pytest.mark.parametrize(
    ("off_cpu_ms", "cause", "idle_ms"),
    [(90, 2, 90), (30, 2, 30), (90, 1, 0), (90, 3, 90), (30, 3, 0)],
)
def test_the_host_is_idle_as_long_as_it_is_blocked(trace, off_cpu_ms, cause, idle_ms):
    with trace:
        tick(trace.main, 5)
        block(trace, trace.main, 100 * MS, off_cpu_ms * MS, cause)
        tick(trace.main, 5)
    result = analysed(trace)
    assert result["critical_path"]["idle_ns"] == idle_ms * MS
    share = result.finding("sisc")["forecast"]["share"]
    assert share == pytest.approx(10 / (110 - idle_ms), rel=0.01)


def test_idle_time_is_exact_beyond_the_waits_that_are_kept(trace, monkeypatch):
    monkeypatch.setattr(longest, "MOST_ROWS", 4)
    with trace:
        server = worker(trace)
        for _ in range(50):
            block(trace, server, MS)
            server.ecall("ecall_handle", MS)
        end(trace, server)
        block(trace, trace.main, 100 * MS)
    assert analysed(trace, chunk_rows=7)["critical_path"]["idle_ns"] == 50 * MS


@pytest.mark.parametrize(("name", "idle_ms"), [("ocall_epoll_wait", 90), ("ocall_fsync", 0)])
def test_a_server_that_is_stopped_while_it_listens_was_idle(trace, name, idle_ms):
    with trace:
        with trace.ecall("ecall_main", NEVER):
            trace.ocall(name, NEVER, gap_ns=10 * MS)
        trace.main.now_ns = 100 * MS
    assert analysed(trace)["critical_path"]["idle_ns"] == idle_ms * MS


@pytest.mark.parametrize(("leaves_ms", "waited_ms"), [(50, 40), (9, 0)])
def test_waiting_to_destroy_is_not_destroying(trace, leaves_ms, waited_ms):
    with trace:
        worker(trace).ecall("ecall_long", leaves_ms * MS)
        trace.ecall("ecall_short", 10 * MS)
        trace.main.now_ns = 52 * MS
        destruction = {"destroy_start_ns": ORIGIN_NS + 10 * MS, "destroy_duration_ns": 42 * MS}
        trace.update("enclaves", 1, destroy_thread_id=trace.main.id, **destruction)
    result = analysed(trace)
    path = result["critical_path"]
    assert round(path["destroy_wait_ns"] / MS) == waited_ms
    assert round(path["destruction_ns"] / MS) == 42 - waited_ms
    assert ("Destroying the enclave waited 40.0 ms" in str(result["verdict"])) == bool(waited_ms)


def test_starting_and_joining_threads_is_no_lock_contention(trace):
    with trace:
        for _ in range(30):
            with trace.ecall("ecall_fork_join", tail_ns=1_000):
                trace.ocall("pthread_create_ocall", 20_000, gap_ns=1_000)
                new = worker(trace, at_ns=trace.main.now_ns)
                new.ocall("pthread_wakeup_ocall", 2_000, gap_ns=9_000).sync(True, 0x1000)
                trace.ocall("pthread_wait_timeout_ocall", 20_000).sync(False, 0x1000)
                trace.ocall("pthread_wait_timeout_ocall", 30_000).sync(False, 0x1000)
                end(trace, new)
    result = analysed(trace)
    kinds = {g["kind"]: (g["count"], g["slept_ns"]) for g in result["critical_path"]["sleeps"]}
    assert kinds == {"thread-start": (30, 600_000), "join": (30, 900_000)}
    assert not result.findings("ssc") + result.findings("long-lock")


def test_a_speed_up_allows_for_the_hooks(tmp_path):
    def speedup(name, **facts):
        with TraceBuilder(tmp_path / name) as trace:
            trace.meta(**facts)
            with trace.repeat(10_000):
                trace.ecall("ecall_tick", 1_600, gap_ns=400)
        return analysed(trace).finding("sisc")["forecast"]["speedup"]

    assert speedup("earlier.db") == pytest.approx(5, rel=0.01)
    assert speedup("measured.db", clock_read_ns=25) == pytest.approx(1850 / 250, rel=0.01)


@pytest.mark.parametrize("seed", range(15))
def test_any_run_is_split_without_remainder(trace, seed):
    chance = random.Random(seed)
    with trace:
        threads = [trace.main, *(worker(trace, chance.randrange(5 * MS)) for _ in range(4))]
        for thread in threads:
            for _ in range(chance.randrange(12)):
                if chance.random() < 0.4:
                    block(trace, thread, chance.randrange(100_000, 3 * MS))
                    continue
                with thread.ecall("ecall_work", tail_ns=chance.randrange(5_000, MS)):
                    if chance.random() < 0.5:
                        thread.sleep(chance.randrange(3 * MS), gap_ns=5_000)
                    else:
                        thread.wake(chance.choice(threads), 3_000, gap_ns=5_000)
            if thread is not trace.main and chance.random() < 0.7:
                end(trace, thread)
    result = analysed(trace, chunk_rows=16)
    path = result["critical_path"]
    assert path["breakdown"]["total_ns"] + path["idle_ns"] == result["run_ns"]
    assert analysed(trace)["critical_path"] == path


@pytest.mark.parametrize("seed", range(5))
def test_overlaps_by_thread_equal_a_count_of_moments(seed):
    chance = np.random.default_rng(seed)
    owned = chance.random((4, 60)) < 0.5
    threads, moments = np.nonzero(owned)
    periods = ThreadPeriods(threads, moments, moments + 1)
    asked, (starts, ends) = chance.integers(0, 4, 200), np.sort(chance.integers(0, 60, (2, 200)), 0)
    expected = [owned[row, a:b].sum() for row, a, b in zip(asked, starts, ends, strict=True)]
    assert periods.overlap_ns(asked, starts, ends).tolist() == expected
    assert (periods.holds(asked, starts) == owned[asked, starts]).all()


@pytest.mark.parametrize("damage", ["thread_id = 99", "cause = 9", "off_cpu_ns = duration_ns + 1"])
def test_a_damaged_host_stretch_is_refused(trace, damage):
    with trace:
        tick(trace.main, 1)
        block(trace, trace.main, MS)
        trace.database.execute(f"UPDATE host_stretches SET {damage}")
    assert "host_stretches" in sgxperf("analyze", trace.path, "--no-report", status=2).stderr


def test_the_summary_of_a_wide_interface_fits_one_screen(trace):
    with trace:
        for index in range(30):
            with trace.ecall(f"ecall_number_{index}", tail_ns=1_000), trace.repeat(100):
                trace.ocall(f"ocall_number_{index}", 100, gap_ns=1_000)
    lines = sgxperf("analyze", trace.path, "--no-report").stdout.splitlines()
    assert 30 < len(lines) <= 40
    assert any(line.lstrip().startswith("Fix:") for line in lines)
    assert len(sgxperf("analyze", trace.path, "--no-report", "--all").stdout.splitlines()) > 200


@pytest.mark.parametrize(
    ("ocall", "idle_ns"),
    [("u_thread_wait_event_ocall", 9 * MS), ("sgx_thread_wait_untrusted_event_ocall", 0)],
)
def test_a_sleep_with_no_wake_is_idle_only_if_it_can_time_out(trace, ocall, idle_ns):
    with trace, trace.ecall("ecall_run", tail_ns=MS):
        trace.ocall(ocall, 9 * MS).sync(False, trace.main.tcs_address)
    assert analysed(trace)["critical_path"]["idle_ns"] == idle_ns


@pytest.mark.parametrize(("leaves_ms", "waited_ms"), [(52.1, 42), (70, 0)])
def test_the_destroyer_may_finish_before_the_last_call_is_timed(trace, leaves_ms, waited_ms):
    with trace:
        worker(trace).ecall("ecall_long", int(leaves_ms * MS))
        trace.ecall("ecall_short", 10 * MS)
        trace.main.now_ns = 70 * MS
        destruction = {"destroy_start_ns": ORIGIN_NS + 10 * MS, "destroy_duration_ns": 42 * MS}
        trace.update("enclaves", 1, destroy_thread_id=trace.main.id, **destruction)
    assert round(analysed(trace)["critical_path"]["destroy_wait_ns"] / MS) == waited_ms


def test_destroying_waits_for_a_thread_that_the_enclave_started(trace):
    with trace:
        (started := worker(trace)).ocall("pthread_wakeup_ocall", 10_000)
        started.now_ns = 50 * MS
        end(trace, started)
        trace.ecall("ecall_short", 10 * MS)
        trace.main.now_ns = 52 * MS
        destruction = {"destroy_start_ns": ORIGIN_NS + 10 * MS, "destroy_duration_ns": 42 * MS}
        trace.update("enclaves", 1, destroy_thread_id=trace.main.id, **destruction)
    assert round(analysed(trace)["critical_path"]["destroy_wait_ns"] / MS) == 40


@pytest.mark.parametrize(("off_cpu_ms", "cause", "idle_ms"), [(10, 2, 1_000), (0, 0, 0)])
def test_the_time_before_a_kill_is_like_the_earlier_gaps(tmp_path, off_cpu_ms, cause, idle_ms):
    with TraceBuilder(tmp_path / "trace.db", finished=False) as trace:
        trace.meta(state="finished")
        for _ in range(10):
            block(trace, trace.main, 10 * MS, off_cpu_ms * MS, cause)
            trace.ecall("ecall_answer", MS)
        killed_ns = ORIGIN_NS + trace.main.now_ns + 900 * MS
        trace.update("processes", trace.main_process, killed_ns=killed_ns, killed_by=15)
    assert round(analysed(trace)["critical_path"]["idle_ns"] / MS) == idle_ms


@pytest.mark.parametrize("waited_ms", [20, 0])
def test_a_busy_machine_does_not_belittle_the_best_fix(trace, waited_ms):
    with trace:
        with trace.repeat(250):
            trace.ecall("ecall_add", 4_000)
        trace.ecall("ecall_sort", (30 - waited_ms) * MS, gap_ns=50_000)
        if waited_ms:
            block(trace, trace.main, waited_ms * MS, cause=1)
        trace.ecall("ecall_end", 4_000)
    words = str(analysed(trace)["verdict"])
    assert "batch the calls of ecall_add" in words
    assert ("little to give" in words) != bool(waited_ms)


def test_waiting_for_a_cpu_between_calls_is_not_the_host_s_work(trace):
    with trace:
        for _ in range(10):
            trace.ecall("ecall_sort", 4 * MS)
            block(trace, trace.main, 6 * MS, cause=1)
    result = analysed(trace)
    assert result["critical_path"]["outside_waiting_ns"] == 60 * MS
    assert "goes to work inside the enclave" in result["verdict"]["headline"]
    assert "For 60% of the time the work waits for a CPU" in str(result["verdict"])


@pytest.mark.parametrize(
    ("opening", "wait_ms", "is_idle"),
    [("ocall_accept", 2, True), ("ocall_open", 2, False), ("ocall_open", 40, False)],
)
def test_a_read_waits_for_a_client_only_in_a_loop_that_accepts(tmp_path, opening, wait_ms, is_idle):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        trace.meta(long_stretch_ns=100_000)
        with trace.ecall("ecall_serve", tail_ns=MS):
            for _ in range(20):
                trace.ocall(opening, 5_000, gap_ns=MS)
                read = trace.ocall("ocall_read", wait_ms * MS, gap_ns=1_000)
                trace.insert(
                    "long_stretches",
                    call_id=read.id,
                    start_ns=ORIGIN_NS + read.start_ns,
                    duration_ns=wait_ms * MS,
                    off_cpu_ns=wait_ms * MS,
                    cause=2,
                )
    findings = analysed(trace).findings("blocking-ocall")
    assert len(findings) == (not is_idle)
    assert ("TCP_NODELAY" in str(findings)) == (wait_ms == 40)


@pytest.mark.parametrize(("samples", "is_named"), [(8, True), (2, False)])
def test_a_blocking_ocall_names_the_hosts_function(tmp_path, samples, is_named):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        stacks = StackWriter(trace)
        trace.meta(long_stretch_ns=100_000)
        for number in range(20):
            with trace.ecall("ecall_commit", tail_ns=MS):
                save = trace.ocall("ocall_save", 20 * MS, gap_ns=1_000)
            asleep = {"duration_ns": 20 * MS, "off_cpu_ns": 18 * MS, "cause": 2}
            trace.insert(
                "long_stretches", call_id=save.id, start_ns=ORIGIN_NS + save.start_ns, **asleep
            )
            stacks.samples(save, "write_log:7 fsync", int(number < samples), side="host")
    evidence = str(analysed(trace).finding("blocking-ocall")["evidence"])
    assert ("runs mainly in fsync, called by write_log (enclave.c:7)" in evidence) == is_named


@pytest.mark.parametrize("is_even", [True, False])
def test_even_pauses_between_calls_are_pointed_out(tmp_path, is_even):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        for number in range(41):
            trace.ecall("ecall_send", 50_000)
            block(trace, trace.main, (20 if is_even else 1 + number) * MS)
    sentence = "pauses for 20.0 ms before each of 40 calls"
    assert (sentence in str(analysed(trace)["verdict"])) == is_even
    assert ("sets the pace" in str(analysed(trace)["verdict"])) == is_even
