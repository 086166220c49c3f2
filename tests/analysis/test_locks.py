import pytest

from support.analysis import FAR_NS, analysed
from support.traces import SET_OCALL, WAIT_OCALL


def who_woke_whom(result):
    edges = result["synchronisation"]["edges"]
    return {(e["waker_thread_id"], e["sleeper_thread_id"]): e["count"] for e in edges}


@pytest.mark.parametrize("chunk_rows", [1, 2, 3, 1_000])
def test_wakes_find_their_sleeps_in_either_order(trace, chunk_rows):
    with trace:
        sleeper, first, second = trace.main, trace.thread(), trace.thread()
        with sleeper.ecall("ecall_wait"), first.ecall("ecall_a"), second.ecall("ecall_b"):
            sleeper.sleep(10_000, at_ns=10_000)
            first.wake(sleeper, 100, at_ns=15_000)
            second.wake(sleeper, 100, at_ns=30_000)  # before its sleep
            sleeper.sleep(200, at_ns=31_000)
            sleeper.sleep(5_000, at_ns=40_000)  # times out
            sleeper.sleep(5_000, at_ns=50_000)
            first.wake(sleeper, 100, at_ns=52_000)
    result = analysed(trace, chunk_rows=chunk_rows)
    assert who_woke_whom(result) == {(first.id, sleeper.id): 2, (second.id, sleeper.id): 1}
    keys = ["sleeps", "wakes", "sleeps_without_wake", "wakes_before_sleep", "slept_ns"]
    assert [result["synchronisation"][key] for key in keys] == [4, 3, 1, 1, 20_200]


def test_a_second_wake_ends_the_next_sleep(trace):
    with trace:
        first, second = trace.thread(), trace.thread()
        trace.main.sleep(10_000)
        trace.main.sleep(100, gap_ns=1_000)
        first.wake(trace.main, 100, at_ns=2_000)
        second.wake(trace.main, 100, at_ns=3_000)
    edges = analysed(trace)["synchronisation"]["edges"]
    assert {e["waker_thread_id"]: e["slept_ns"] for e in edges} == {2: 10_000, 3: 100}


def test_a_slot_moves_between_threads_and_belongs_to_one_process(trace):
    with trace:
        process = trace.process()
        stranger = trace.thread(process, trace.enclave(process=process))
        early, late, waker = trace.main, trace.thread(), trace.thread()
        late.tcs_address = stranger.tcs_address = early.tcs_address
        for sleeper, at_ns in ((early, 0), (late, 20_000)):
            sleeper.sleep(10_000, at_ns=at_ns)
            waker.wake(sleeper, 100, at_ns=at_ns + 5_000)
        stranger.sleep(6_000)
    result = analysed(trace)
    assert who_woke_whom(result) == {(waker.id, early.id): 1, (waker.id, late.id): 1}
    assert result["synchronisation"]["sleeps_without_wake"] == 1


def contend(trace, held_ns, latency_ns):
    with trace:
        sleeper, waker = trace.main, trace.thread()
        with sleeper.ecall("ecall_take", tail_ns=FAR_NS), sleeper.repeat(100):
            sleeper.sleep(held_ns + latency_ns, gap_ns=2_000)
        with waker.ecall("ecall_give", tail_ns=FAR_NS), waker.repeat(100):
            waker.wake(sleeper, latency_ns, gap_ns=2_000 + held_ns)
    return analysed(trace)


@pytest.mark.parametrize("latency_ns", [5_000, 3_000_000], ids=["idle", "busy machine"])
def test_short_sleeps_are_contention_and_fire_no_other_rule(trace, latency_ns):
    result = contend(trace, 3_000, latency_ns)
    assert result.performance_rules() == ["ssc"]
    finding = result.finding("ssc")
    assert finding["calls"][0] == "ecall_take"
    assert {WAIT_OCALL, SET_OCALL} < set(finding["calls"])
    assert finding["advice"] == ["spin", "lock-free", "hand-over"]
    assert "condition variable" in finding["evidence"][-1]
    assert result["synchronisation"]["handover_ns"] == 100 * latency_ns
    assert "lock contention" in result["verdict"]["headline"]


@pytest.mark.parametrize(("waits", "advice"), [(3, "hand-over"), (1, "spin")])
def test_sleeps_that_also_wake_show_a_condition_variable(trace, waits, advice):
    with trace, trace.ecall("ecall_take", tail_ns=1_000):
        for name in ["sgx_thread_setwait_untrusted_events_ocall"] * waits + [WAIT_OCALL] * 100:
            trace.ocall(name, 5_000, gap_ns=2_000).sync(False, trace.main.tcs_address)
    finding = analysed(trace).finding("ssc")
    assert finding["advice"][0] == advice
    assert ("trylock" in finding["change"]["after"]) == (advice == "spin")


def test_a_brief_lock_whose_owner_is_sometimes_preempted_is_still_contention(trace):
    with trace:
        threads = [trace.main, trace.thread()]
        for turn, held_ns in enumerate([3_000] * 200 + [400_000] * 20):
            owner, waiter = threads[turn % 2], threads[1 - turn % 2]
            at_ns = max(owner.now_ns, waiter.now_ns)
            with waiter.ecall("ecall_update", at_ns=at_ns, tail_ns=2_000):
                waiter.sleep(held_ns + 9_000, gap_ns=2_000)
            with owner.ecall("ecall_update", at_ns=at_ns, tail_ns=2_000):
                owner.wake(waiter, 1_000, gap_ns=held_ns + 2_000)
    result = analysed(trace)
    assert {"ssc", "long-lock"} <= set(result.performance_rules())
    assert "lock contention" in result["verdict"]["headline"]
    assert result["verdict"]["details"][0].startswith("First, reduce lock contention in ecall_up")


def test_long_sleeps_are_just_waiting(trace):
    assert contend(trace, 50_000, 5_000).performance_rules() == []


@pytest.mark.parametrize(("rest_ns", "fires"), [(4_000, True), (10**9, False)])
def test_threads_that_take_turns_at_a_long_held_lock(trace, rest_ns, fires):
    with trace:
        owner, waiter = trace.main, trace.thread()
        for turn in range(20):
            with waiter.ecall("ecall_update", at_ns=turn * 10**6 + FAR_NS, tail_ns=2_000):
                waiter.sleep(800_000, gap_ns=2_000)
            with owner.ecall("ecall_update", at_ns=turn * 10**6, tail_ns=2_000):
                owner.wake(waiter, 5_000, gap_ns=840_000)
        owner.ecall("ecall_report", rest_ns)
    result = analysed(trace)
    found = [(f["calls"], f["advice"], f["minor"]) for f in result.findings("long-lock")]
    assert found == [(["ecall_update"], ["shorten", "split"], False)] * fires
    assert ("held for long" in result["verdict"]["headline"]) == fires


def test_the_lock_ocalls_of_a_stripped_program_are_known_by_their_events(trace):
    with trace, trace.ecall(0), trace.repeat(50):
        trace.ocall(4, 900, gap_ns=2_000).sync(True, 0x9000)
    result = analysed(trace)
    assert result.call("ocall#4")["role"] == "wake"
    assert result.performance_rules() == []


@pytest.mark.parametrize("name", ["u_thread_set_event_ocall", "pthread_wakeup_ocall"])
def test_other_runtimes_lock_ocalls_are_known_by_name(trace, name):
    with trace, trace.ecall("ecall_run"), trace.repeat(50):
        trace.ocall(name, 900, gap_ns=2_000)
    assert analysed(trace).performance_rules() == []
