"""Findings and the verdict name the user's own function, and each main path to it."""

import json

import pytest

from support.analysis import FAR_NS, analysed
from support.paths import sgxperf
from support.profiles import StackWriter, stack_profile
from support.traces import WAIT_OCALL

MS = 1_000_000
ENTRY = "sgx_ecall_run:5 ecall_run:10"
FILES = {
    "sgx_ecall_run": "/build/enclave_t.c",
    "ocall_log": "/build/enclave_t.c",
    "write_node": "/home/a/linux-sgx/sdk/protected_fs/sgx_tprotected_fs/file_flush.cpp",
    "fill": "/opt/intel/sgxsdk/include/libcxx/algorithm",
    "spill": "/rustc/abc/library/std/src/io/mod.rs",
    "in_t_file": "/src/size_t.c",
}


def with_ocalls(trace, counts):
    with trace, trace.ecall("ecall_run"):
        stacks = StackWriter(trace, FILES)
        for frames, count in counts.items():
            for _ in range(count):
                stacks.taken(trace.ocall("ocall_log", 300, gap_ns=1000), frames)
    result = analysed(trace)
    return result, result.finding("sisc")


def evidence(trace, counts):
    stacks = {f"{ENTRY} {frames} ocall_log:9": count for frames, count in counts.items()}
    return with_ocalls(trace, stacks)[1]["evidence"][-1].removeprefix("ocall_log is made by ")


@pytest.mark.parametrize(
    ("inner", "origin"),
    [
        ("", "mine"),
        ("sgx_fwrite protected_fs_file::flush() unknown_helper", "mine"),
        ("write_node:7", "mine"),
        ("prebuilt_helper", "mine"),
        ("sgx_thread_mutex_lock:3 wait_for_owner:4", "mine"),
        ("printf:3", "mine"),
        ("fill+:3", "mine"),
        ("std::vector<int>::push_back(int):3", "mine"),
        ("spill:3", "mine"),
        # The user's own, whatever they look like.
        ("fill+:3 callback:30", "callback"),
        ("qsort compare:30", "compare"),
        ("sgx_wasm_print:30", "sgx_wasm_print"),
        ("in_t_file:30", "in_t_file"),
        ("helper+:30", "helper"),
    ],
)
def test_the_origin_is_the_innermost_function_of_the_users_own(trace, inner, origin):
    result, finding = with_ocalls(trace, {f"{ENTRY} mine:30 {inner} ocall_log:9": 200})
    (found,) = finding["origins"]
    assert (finding["caused_by"], found["lines"][0]["line"], found["share"]) == ([origin], 30, 1)
    assert any(f"is made by {origin} (" in each for each in result["verdict"]["details"])
    assert "--stacks" not in str(result["verdict"])


def test_sarif_points_at_the_origin(trace):
    with_ocalls(trace, {f"{ENTRY} mine:30 ocall_log:9": 200})
    (run,) = json.loads(sgxperf("analyze", trace.path, "--format", "sarif").stdout)["runs"]
    (result,) = (result for result in run["results"] if result["ruleId"] == "sisc")
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": 30}


def test_a_function_that_begins_with_a_headers_code_is_still_the_users(trace):
    trace.database.execute(
        f"""CREATE TEMP TRIGGER first_line AFTER INSERT ON methods WHEN new.name = 'mine' BEGIN
            UPDATE methods SET file = '{FILES["fill"]}' WHERE id = new.id; END"""
    )
    assert evidence(trace, {"mine:30": 200}).startswith("mine (enclave.c:30)")


@pytest.mark.parametrize("quality", ["guessed", "complete"])
def test_an_origin_is_guessed_only_if_the_ocalls_own_stacks_are(trace, quality):
    with trace, trace.ecall("ecall_run") as ecall:
        stacks = StackWriter(trace, FILES)
        stacks.samples(ecall, f"{ENTRY} mine:30 ocall_log:9 memcpy", 50, quality="guessed")
        for _ in range(200):
            ocall = trace.ocall("ocall_log", 300, gap_ns=1000)
            stacks.taken(ocall, f"{ENTRY} mine:30 ocall_log:9", quality=quality)
    assert ("guessed" in analysed(trace).finding("sisc")["evidence"][-1]) == (quality == "guessed")


def test_without_debug_information_names_decide(trace):
    stack = "sgx_ecall_run ecall_run mine sgx_fflush lru_cache::get() ocall_log"
    assert with_ocalls(trace, {stack: 200})[1]["caused_by"] == ["mine"]


def test_a_stripped_enclave_has_no_origin(trace):
    assert with_ocalls(trace, {"? ?": 200})[1]["origins"] == []


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ({"a:20 log:40": 200}, "log (enclave.c:40), reached through ecall_run > a."),
        (
            {"a:20 log:40": 100, "b:30 log:40": 100, "other:50": 1},
            "log (enclave.c:40): 50% of the calls through ecall_run > a, "
            "50% through ecall_run > b.",
        ),
        (
            {"a:20 log:40": 150, "a:20 log:41": 50},
            "log (enclave.c:40 and enclave.c:41), reached through ecall_run > a.",
        ),
        (
            {"a:20": 150, "b:30": 50},
            "a (enclave.c:20) for 75% of the calls, reached through ecall_run; "
            "and by b (enclave.c:30) for 25% of the calls, reached through ecall_run.",
        ),
        (
            {"top:1 a:2 p:3 q:4 r:5 s:6 log:40": 150, "top:1 b:2 p:3 q:4 r:5 s:6 log:40": 50},
            "log (enclave.c:40): 75% of the calls through … > a > … > s, "
            "25% through … > b > … > s.",
        ),
        (
            {f"f{n}:2 near:3 log:40": 4 for n in range(50)},
            "log (enclave.c:40), reached through … > near.",
        ),
        (
            {"a:2 log:40": 80, **{f"f{n}:2 log:40": 4 for n in range(30)}},
            "log (enclave.c:40): 40% of the calls through ecall_run > a; 60% come by other paths.",
        ),
    ],
)
def test_each_main_path_has_its_own_share(trace, counts, words):
    assert evidence(trace, counts) == words


def verdict(trace, samples):
    with trace:
        stacks, ecall = StackWriter(trace, FILES), trace.ecall("ecall_run", 900 * MS)
        for frames, count in samples.items():
            stacks.samples(ecall, f"{ENTRY} {frames}", count)
    return analysed(trace)["verdict"]["details"]


def test_time_in_library_code_is_traced_to_its_user(trace):
    printing = {f"seal:30 fprintf k{n}_digits": 20 for n in range(4)}
    assert verdict(trace, {"parse:20": 30, **printing}) == [
        "parse (enclave.c:20) is the hottest function, with 27% ±8% of the samples inside.",
        "seal (enclave.c:30) is behind 73% ±8% of them, through library code, mainly fprintf.",
        "To gain time, speed up seal: up to 655 ms is at stake.",
    ]


def test_time_in_an_ocalls_proxy_is_the_passing_of_its_arguments(trace):
    trace.main_image.function("ocall", "ocall_log")
    sentence = verdict(trace, {"parse:20": 20, "seal:30 ocall_log:9 memcpy": 80})[-1]
    assert sentence.startswith("seal (") and "passing the arguments of ocall_log" in sentence


def test_a_little_library_code_is_not_mentioned(trace):
    sentence, advice = verdict(trace, {"parse:20": 80, "seal:30 memcpy": 20})
    assert advice.startswith("To gain time, speed up parse")
    assert sentence.startswith("parse (enclave.c:20) is the hottest")


@pytest.mark.parametrize(("count", "is_sure"), [(10, True), (9, False)])
def test_a_few_samples_give_only_a_hint(trace, count, is_sure):
    hint, sentence = verdict(trace, {"parse:20": count})
    assert hint == "Look at ecall_run first."
    assert sentence.startswith("parse (enclave.c:20) is the hottest") == is_sure
    assert sentence.endswith("record a longer run. Most are in parse (enclave.c:20).") != is_sure


def test_the_sdks_bytewise_copy_is_named_beside_the_hottest_function(trace):
    sentences = verdict(trace, {"parse:20": 80, "seal:30 __memcpy_verw": 20})
    assert sentences[1].startswith("Next is __memcpy_verw, with 20% ±8%: the SDK's slow copy")


@pytest.mark.parametrize("was_requested", [False, True])
def test_stacks_are_suggested_unless_they_were_tried(trace, was_requested):
    with trace, trace.ecall("ecall_run"), trace.repeat(200):
        trace.measurement("stacks", None, "some reason")
        trace.meta(stacks_requested=int(was_requested))
        trace.ocall("ocall_log", 300, gap_ns=1000)
    hint = "`sgxperf record --stacks` shows which enclave code makes ocall_log."
    assert (hint in analysed(trace)["verdict"]["details"]) != was_requested


def details(trace):
    return " ".join(analysed(trace)["verdict"]["details"])


@pytest.mark.parametrize("has_stacks", [True, False])
@pytest.mark.parametrize(
    ("ocall", "question"),
    [("ocall_sync", "which enclave code makes it"), (WAIT_OCALL, "where it waits")],
)
def test_a_long_wait_has_its_origin_or_the_way_to_it(trace, has_stacks, ocall, question):
    with trace, trace.ecall("ecall_run"):
        call = trace.main.sleep(MS) if ocall == WAIT_OCALL else trace.ocall(ocall, MS)
        if has_stacks:
            StackWriter(trace).taken(call, f"{ENTRY} commit:30 sgx_thread_mutex_lock")
    words = details(trace)
    assert (f"{ocall} is made by commit (enclave.c:30)." in words) == has_stacks
    assert (f"`sgxperf record --stacks` shows {question}." in words) != has_stacks


@pytest.mark.parametrize(("samples", "is_named"), [(200, True), (20, False)])
def test_the_hosts_hot_function_is_named_unless_the_host_mainly_waits(trace, samples, is_named):
    with trace:
        trace.ecall("ecall_run", MS)
        StackWriter(trace).samples(None, "main:3 unzip:7", samples, side="host")
        trace.ecall("ecall_run", MS, gap_ns=900 * MS)
    assert ("unzip (enclave.c:7) is the hottest function" in details(trace)) == is_named


@pytest.mark.parametrize("inner", ["", "process_switchless_call", "sgx_is_enclave_crashed"])
def test_a_switchless_workers_spinning_is_no_hot_function(trace, inner):
    with trace:
        stacks, worker = StackWriter(trace), trace.thread(name="worker")
        spinning = worker.ecall("sl_run_switchless_tworker", 900 * MS)
        stacks.samples(spinning, f"sl_run_switchless_tworker {inner}", 200)
        served = f"sl_run_switchless_tworker process_switchless_call {ENTRY} parse:20"
        stacks.samples(spinning, served, 25)
        stacks.samples(trace.ecall("ecall_run", 900 * MS), f"{ENTRY} parse:20", 25)
    spot = stack_profile(trace.path).hot_spots["enclave"]
    assert (spot.hottest.frame.name, spot.hottest.share, spot.samples) == ("parse", 1, 50)


def test_nor_is_that_of_a_worker_on_the_host(trace):
    with trace:
        stacks, loop = StackWriter(trace), "run_worker(void*) uworker_process_calls(sl_workers*)"
        trace.ecall("ecall_run", MS)
        stacks.samples(None, loop, 200, side="host")
        stacks.samples(None, f"{loop} process_switchless_call", 200, side="host")
        stacks.samples(None, "main:3 unzip:7", 50, side="host")
    spot = stack_profile(trace.path).hot_spots["host"]
    assert (spot.hottest.frame.name, spot.hottest.share) == ("unzip", 1)


def test_spinning_for_a_switchless_ocall_is_not_the_passing_of_arguments(trace):
    trace.main_image.function("ocall", "ocall_log")
    sentence = verdict(trace, {"parse:20": 20, "seal:30 ocall_log:9 sgx_ocall_switchless": 80})[-1]
    assert sentence.startswith("seal (") and "waiting for a worker to serve ocall_log" in sentence


def test_without_debug_information_the_unwinder_of_a_throw_is_not_the_users(trace):
    with trace:
        frames = "sgx_ecall_run ecall_run check __cxa_throw throw_exception run_cfi_program"
        StackWriter(trace).samples(trace.ecall("ecall_run", 900 * MS), frames, 50)
    assert stack_profile(trace.path).hot_spots["enclave"].library_user.frame.name == "check"


@pytest.mark.parametrize("has_stacks", [True, False])
def test_a_long_held_lock_names_who_takes_it_and_not_who_else_sleeps(trace, has_stacks):
    with trace:
        owner, waiter, other = trace.main, trace.thread(), trace.thread()
        sleeps = []
        for turn in range(20):
            with waiter.ecall("ecall_run", at_ns=turn * MS + FAR_NS, tail_ns=2_000):
                sleeps.append((waiter.sleep(800_000, gap_ns=2_000), "commit:30"))
            with owner.ecall("ecall_run", at_ns=turn * MS, tail_ns=2_000):
                owner.wake(waiter, 5_000, gap_ns=840_000)
        with other.ecall("ecall_poll", tail_ns=2_000):
            sleeps += [(other.sleep(200_000, gap_ns=2_000), "take:40") for _ in range(30)]
        stacks = StackWriter(trace) if has_stacks else None
        for sleep, maker in sleeps if stacks else ():
            stacks.taken(sleep, f"{ENTRY} {maker} sgx_thread_mutex_lock")
    result = analysed(trace)
    words = " ".join(result["verdict"]["details"])
    assert result.finding("long-lock")["caused_by"] == ["commit"] * has_stacks
    assert ("The lock is taken by commit (enclave.c:30)." in words) == has_stacks
    assert ("--stacks` shows which enclave code takes the lock." in words) != has_stacks


@pytest.mark.parametrize(("inside_ms", "is_named"), [(150, True), (90, False)])
def test_the_hottest_function_is_named_beside_a_larger_part(trace, inside_ms, is_named):
    with trace:
        stacks = StackWriter(trace, FILES)
        with trace.ecall("ecall_run", tail_ns=inside_ms * MS) as ecall:
            trace.ocall("ocall_compress", 870 * MS)
            with trace.repeat(30_000):  # so that a finding on transitions leads
                trace.ocall("ocall_tick", 100, gap_ns=900)
        stacks.samples(ecall, f"{ENTRY} parse:20", 22)
    details = analysed(trace)["verdict"]["details"]
    assert any("parse (enclave.c:20) is the hottest" in each for each in details) == is_named
