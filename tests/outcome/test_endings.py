"""How synthetic runs end, for what a real program shows only by chance or on one runtime."""

import signal

import pytest

from support.analysis import FAR_NS, analysed
from support.mishaps import rules, urgent_rules
from support.traces import NEVER, ORIGIN_NS, TraceBuilder

SECOND = 1_000_000_000
CRASHED, NO_MEMORY, NO_SLOT = 0x1006, 0x3, 0x1003


@pytest.fixture
def trace(tmp_path):
    builder = TraceBuilder(tmp_path / "trace.db", finished=False)
    builder.meta(state="finished")
    return builder


def kill(trace, number, at_ns):
    trace.update("processes", trace.main_process, killed_ns=ORIGIN_NS + at_ns, killed_by=number)


def test_open_calls_count_until_the_kill(trace):
    with trace:
        with trace.ecall("ecall_serve", NEVER, at_ns=SECOND):
            trace.ocall("ocall_read", NEVER, gap_ns=SECOND)
        kill(trace, signal.SIGKILL, 5 * SECOND)
    result = analysed(trace)
    assert (result["run_ns"], result["breakdown"]["ocall_work_ns"]) == (5 * SECOND, 3 * SECOND)
    assert [call["name"] for call in result["calls"]] == ["ocall_read", "ecall_serve"]
    assert not urgent_rules(result)


@pytest.mark.parametrize(
    ("usual_ns", "number", "hangs"),
    [
        (FAR_NS, signal.SIGKILL, True),
        (SECOND // 10, signal.SIGKILL, False),
        (FAR_NS, signal.SIGINT, False),
    ],
)
def test_an_ecall_that_spins(trace, usual_ns, number, hangs):
    with trace:
        with trace.repeat(20):
            trace.ecall("ecall_find", usual_ns, gap_ns=FAR_NS)
        trace.ecall("ecall_find", NEVER)
        kill(trace, number, trace.main.now_ns + 3 * SECOND)
    headline = (
        "The program hung: 1 thread is stuck in ecall_find, for 3.00 s until SIGKILL ended it."
    )
    assert (analysed(trace)["verdict"]["headline"] == headline) == hangs


@pytest.mark.parametrize(("slept_ns", "hangs"), [(SECOND // 2, True), (SECOND // 2 - 1, False)])
def test_a_short_sleep_is_no_hang(trace, slept_ns, hangs):
    with trace:
        with trace.ecall("ecall_lock", NEVER):
            trace.main.sleep(NEVER)
        kill(trace, signal.SIGKILL, slept_ns)
    assert urgent_rules(analysed(trace)) == ["hang"] * hangs


def test_a_worker_that_stays_in_a_dispatcher_is_idle(trace):
    with trace:
        worker = trace.thread()
        with worker.ecall("ecall_command", NEVER):
            for _ in range(20):
                trace.main.now_ns = worker.now_ns + FAR_NS
                with trace.ecall("ecall_command"):
                    trace.main.wake(worker, 1_000)
                worker.sleep(2 * FAR_NS)
            worker.sleep(NEVER)
        kill(trace, signal.SIGKILL, SECOND)
    assert not urgent_rules(analysed(trace))


@pytest.mark.parametrize("chunk_rows", [1, 100])
def test_a_call_that_longjmp_has_left_is_not_the_place_of_a_crash(trace, chunk_rows):
    with trace:
        with trace.ecall("ecall_left", NEVER):
            trace.ocall("ocall_jump", NEVER)
        trace.ecall("ecall_last", NEVER, gap_ns=FAR_NS)
        trace.signal(signal.SIGSEGV, 2 * FAR_NS)
        kill(trace, signal.SIGSEGV, 3 * FAR_NS)
    assert analysed(trace, chunk_rows=chunk_rows).finding("crash")["calls"] == ["ecall_last"]


def test_a_handled_fault_is_not_blamed_for_a_later_kill(trace):
    with trace:
        trace.ecall("ecall_emulate", NEVER)
        trace.signal(signal.SIGILL, FAR_NS)
        kill(trace, signal.SIGKILL, 2 * FAR_NS)
    assert not urgent_rules(analysed(trace))


def test_only_the_first_call_of_a_crashed_enclave_is_blamed(tmp_path):
    with TraceBuilder(tmp_path / "trace.db", ecalls=["ecall_get", "ecall_put", "ecall_x"]) as trace:
        with trace.repeat(1_000):
            trace.ecall("ecall_get", 2_000)
        trace.ecall("ecall_put", 9_000, status=CRASHED)
        with trace.repeat(50):
            trace.ecall("ecall_get", 300, status=CRASHED)
    result = analysed(trace)
    headline = "The enclave crashed in ecall_put, with SGX_ERROR_ENCLAVE_CRASHED."
    assert result["verdict"]["headline"] == headline
    assert [(f["calls"], f["minor"]) for f in result["findings"]] == [
        (["ecall_put"], False),
        (["ecall_get"], True),
    ]


def test_a_run_whose_only_ecall_fails_says_nothing_of_transitions(tmp_path):
    with TraceBuilder(tmp_path / "trace.db", ecalls=["ecall_load", "ecall_query"]) as trace:
        trace.ecall("ecall_load", 9_000, status=NO_MEMORY)
    result = analysed(trace)
    assert result["verdict"]["headline"] == "The only ecall, ecall_load, ran out of enclave memory."
    assert "ransition" not in " ".join(result["verdict"]["details"])
    assert rules(result) == {"failed-call"}


@pytest.mark.parametrize("failures", [0, 2])
def test_threads_that_could_not_start(tmp_path, failures):
    with TraceBuilder(tmp_path / "trace.db", tcs_count=2) as trace, trace.ecall("ecall_map"):
        for number in range(3):
            call = trace.ocall("pthread_create_ocall", FAR_NS, gap_ns=FAR_NS)
            if number < failures:
                trace.insert("failed_thread_starts", call_id=call.id, status=NO_SLOT)
    result = analysed(trace)
    assert urgent_rules(result) == ["thread-refused"] * bool(failures)
    headline = "pthread_create failed 2 of 3 times in ecall_map, for lack of thread slots."
    assert (result["verdict"] == {"headline": headline, "details": []}) == bool(failures)


def test_an_enclave_that_could_not_be_created_beside_one_that_works(tmp_path):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        trace.enclave(trace.image("/opt/demo/large.so"), status=0x2005)
        trace.ecall("ecall_get", FAR_NS)
    headline = "Creating large.so failed with SGX_ERROR_OUT_OF_EPC."
    assert analysed(trace)["verdict"]["headline"] == headline


@pytest.mark.parametrize(("has_run", "is_alone"), [(True, True), (False, True), (True, False)])
def test_a_single_sleeper_at_a_stop_hangs_if_nobody_can_give_it_more_work(trace, has_run, is_alone):
    with trace:
        if has_run:
            trace.ecall("ecall_lock", FAR_NS)
        if not is_alone:
            trace.thread().ecall("ecall_give", FAR_NS)
        with trace.ecall("ecall_lock", NEVER):
            trace.main.sleep(NEVER)
        kill(trace, signal.SIGTERM, SECOND)
    assert urgent_rules(analysed(trace)) == ["hang"] * (has_run and is_alone)


@pytest.mark.parametrize(
    ("ocall", "opening"),
    [
        (None, "When SIGTERM came, ecall_last had been running for 3.00 s: it is stuck, or"),
        ("ocall_load", "When SIGTERM came, ecall_last had been in ocall_load for 3.00 s: it is"),
        ("ocall_next_request", "Transitions"),
    ],
)
def test_a_call_that_holds_the_run_and_never_returns_leads_unless_it_is_idle(trace, ocall, opening):
    with trace:
        with trace.repeat(100):
            trace.ecall("ecall_first", 4_000)
        with trace.ecall("ecall_last", NEVER):
            if ocall:
                trace.ocall(ocall, NEVER)
        kill(trace, signal.SIGTERM, trace.main.now_ns + 3 * SECOND)
    verdict = analysed(trace)["verdict"]
    assert verdict["headline"].startswith(opening)
    assert "Look at ecall_first" not in str(verdict)


@pytest.mark.parametrize("status", [0, 3])
def test_an_exit_with_an_error_in_the_middle_of_a_call(trace, status):
    with trace:
        with trace.ecall("ecall_load", NEVER):
            trace.ocall("ocall_fail", NEVER, gap_ns=FAR_NS)
        end_ns = ORIGIN_NS + 2 * FAR_NS
        trace.update("processes", trace.main_process, end_ns=end_ns, exit_status=status)
    sentence = f"The program exited with status {status} during ocall_fail."
    assert (sentence in analysed(trace)["verdict"]["details"]) == bool(status)


@pytest.mark.parametrize("status", [0, 3])
def test_an_exit_with_an_error_after_the_calls(trace, status):
    with trace:
        trace.ecall("ecall_load", FAR_NS)
        end_ns = ORIGIN_NS + 2 * FAR_NS
        trace.update("processes", trace.main_process, end_ns=end_ns, exit_status=status)
    sentence = f"The program exited with status {status}."
    assert (sentence in analysed(trace)["verdict"]["details"]) == bool(status)


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        (["operator new(unsigned long)", "__cxa_throw"], "an uncaught std::bad_alloc"),
        (["__cxa_throw", "_Unwind_RaiseException"], "an uncaught exception"),
        ([], "SIGILL"),
    ],
)
def test_the_stack_tells_an_exception_from_another_abort(trace, inner, cause):
    with trace:
        trace.ecall("ecall_grow", NEVER)
        for id_, name in enumerate(["resize.cold", *inner, "abort"], 1):
            trace.insert("methods", id=id_, image_id=1, module="enclave.so", address=id_, name=name)
            trace.insert("stack_frames", id=id_, method_id=id_, is_inlined=0)
            trace.insert("stacks", id=id_, parent_id=id_ - 1 or None, frame_id=id_)
        fault = {"time_ns": ORIGIN_NS + FAR_NS, "number": signal.SIGILL, "stack_id": id_}
        trace.insert("faults", process_id=trace.main_process, tid=100, **fault)
        kill(trace, signal.SIGILL, 2 * FAR_NS)
    headline = f"The enclave aborted in ecall_grow, at resize, with {cause}."
    assert analysed(trace)["verdict"]["headline"] == headline


def test_a_consumer_that_hangs_has_more_likely_lost_its_signal_than_a_lock(trace):
    with trace:
        producer = trace.thread()
        with producer.ecall("ecall_give", at_ns=FAR_NS):
            producer.wake(trace.main, 1_000)
        trace.update("threads", producer.id, end_ns=ORIGIN_NS + producer.now_ns)
        for slept_ns in (2 * FAR_NS, NEVER):
            with trace.ecall("ecall_take", NEVER if slept_ns is NEVER else None):
                trace.main.sleep(slept_ns)
        kill(trace, signal.SIGTERM, SECOND)
    assert analysed(trace).finding("hang")["advice"] == ["signal", "release"]


@pytest.mark.parametrize(("name", "is_search"), [("enclave.signed.so", True), ("other.so", False)])
def test_an_enclave_file_that_is_then_found_in_another_folder(tmp_path, name, is_search):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        trace.update("enclaves", 1, status=0x200F)
        trace.ecall("ecall_add", 4_000, enclave=trace.enclave(trace.image(f"/opt/other/{name}")))
    result = analysed(trace)
    assert result.finding("failed-call")["minor"] == is_search
    assert result["verdict"]["headline"].startswith("Creating ") != is_search
