"""What the verdict makes of a profile, on traces whose samples are known exactly."""

import pytest

from support.analysis import analysed, said, show_transition
from support.paths import sgxperf
from support.profiles import TICK_NS, StackWriter
from support.traces import NEVER, ORIGIN_NS, TraceBuilder


@pytest.fixture
def trace(tmp_path):
    return TraceBuilder(tmp_path / "trace.db")


def job(trace, inside, host=(), entry="ecall_job:1"):
    """One ecall with these numbers of samples, by their stacks; the host works before it ends."""
    with trace:
        stacks = StackWriter(trace)
        show_transition(trace)
        call = trace.ecall("ecall_job", TICK_NS * sum(inside.values()))
        for frames, count in inside.items():
            stacks.samples(call, f"{entry} {frames}", count)
        for frames, count in dict(host).items():
            stacks.samples(None, frames, count, side="host", at_ns=trace.main.now_ns)
            trace.ecall("ecall_end", 4_000, gap_ns=TICK_NS * count)
    return analysed(trace)


@pytest.mark.parametrize(("elsewhere", "is_named"), [(10, True), (60, False)])
def test_the_operation_behind_a_hot_leaf(trace, elsewhere, is_named):
    under = "serve:2 solve:3 "
    result = job(trace, {under + "mul:4": 60, under + "add:5": 30, "parse:6 mul:4": elsewhere})
    assert "mul (enclave.c:4) is the hottest function" in said(result)
    sentence = "solve (enclave.c:1) and what it calls have 90% of the samples inside, reached "
    assert (sentence + "through ecall_job > serve." in said(result)) == is_named
    assert ("and what it calls" in said(result)) == is_named


@pytest.mark.parametrize(
    ("library", "title"),
    [
        ("std::map::insert() memcmp", "Use a cheaper container"),
        ("alloc::collections::btree::map::BTreeMap::insert", "Use a cheaper container"),
        ("std::unordered_map::find()", "Hash less"),
        ("std::basic_string::append() memcpy", "Build fewer strings"),
        ("crypto_box_curve25519 M", "Do less cryptography"),
        ("mbedtls_gcm_update mbedtls_aes_crypt_ecb", "Encrypt or hash faster"),
        ("sgx_rijndael128GCM_encrypt ippsAES_GCMInit", "Do less cryptography"),
        ("RSA_private_decrypt bn_mul_mont", "Do less cryptography"),
        ("sha256_update", "Encrypt or hash faster"),
        ("sgx_rijndael128GCM_encrypt ippsAES_GCMEncrypt", "Encrypt or hash faster"),
        ("sgx_rijndael128GCM_encrypt k1__ippcpDelay", "Encrypt fewer bytes or fewer pieces"),
        ("std::sort() compare", None),
        ("shape_update", None),
    ],
)
def test_library_work_is_a_finding_that_names_its_caller(trace, library, title):
    result = job(trace, {f"put:7 {library}": 70, "get:8": 30})
    titles = [finding["title"] for finding in result.findings("hot-function")]
    assert titles == ([f"{title} in put"] if title else [])
    assert ("called by put (enclave.c:7)" in result["verdict"]["headline"]) == bool(title)


@pytest.mark.parametrize(("count", "is_named"), [(25, True), (5, False)])
def test_a_second_large_piece_is_named(trace, count, is_named):
    result = job(trace, {"put:7 sha256_update": 100 - count, "swap:8": count})
    assert ("Of the work inside, 25% goes to swap." in said(result)) == is_named
    assert ("Of the work inside" in said(result)) == is_named


def test_a_flat_profile_has_no_hottest_function_but_may_have_a_theme(trace):
    inside = {f"step{number}:9": 14 for number in range(11)}
    inside |= {f"make:8 {name}": 15 for name in ("malloc", "free")} | {"grow:7 realloc": 16}
    words = said(job(trace, inside))
    assert "No function stands out: realloc leads with only 8% " in words
    assert "23% goes to allocating memory" in words
    assert "hottest" not in words


@pytest.mark.parametrize(("count", "is_named"), [(80, True), (20, False)])
def test_a_host_that_computes_nearly_as_long_is_named(trace, count, is_named):
    result = job(trace, {"mul:4": 100}, host={"main:1 verify:2": count})
    assert ("verify (enclave.c:2) is the hottest function" in said(result)) == is_named


@pytest.mark.parametrize(("bytewise", "fires"), [(30, True), (5, False)])
def test_narrow_arguments_that_are_written_byte_by_byte(trace, bytewise, fires):
    with trace:
        stacks = StackWriter(trace, {"ocall_put": "/src/enclave_t.c"})
        show_transition(trace)
        with trace.ecall("ecall_job", tail_ns=1_000) as call, trace.repeat(10_000):
            trace.ocall("ocall_put", 20_000, gap_ns=40_000)
        stacks.samples(call, "ecall_job:1 ocall_put:5 memcpy_verw __memcpy_verw", bytewise // 3)
        stacks.samples(call, "ecall_job:1 step:2", (100 - bytewise) // 3)
    titles = [finding["title"] for finding in analysed(trace).findings("marshalling")]
    assert titles == ["Widen the arguments of ocall_put to 8 bytes"] * fires


@pytest.mark.parametrize(("one_in", "rule"), [(5, "hot-function"), (40, "slow-requests")])
def test_library_work_in_some_requests_is_the_cause_unless_they_are_few(trace, one_in, rule):
    with trace:
        stacks = StackWriter(trace)
        show_transition(trace)
        for number in range(1, 401):
            if number % one_in:
                trace.ecall("ecall_serve", 20_000)
            else:
                call = trace.ecall("ecall_serve", 3 * TICK_NS)
                stacks.samples(call, "ecall_serve:1 shake:2 RSA_private_decrypt bn_mul_mont", 3)
    assert {"hot-function", "slow-requests"} & set(analysed(trace).performance_rules()) == {rule}


@pytest.mark.parametrize(("crate", "is_users"), [("sgx_libc", False), ("sgx_fst", True)])
def test_teaclaves_crates_are_known_without_debug_information(trace, crate, is_users):
    result = job(trace, {f"app::load {crate}::read malloc": 50}, entry="ecall_job")
    assert (f"called by {crate}::read" in said(result)) == is_users
    assert ("called by app::load" in said(result)) != is_users


@pytest.mark.parametrize(
    ("inside", "pauses", "is_named"), [(100, False, True), (100, True, True), (10, False, False)]
)
def test_a_host_that_may_spin_for_a_worker_inside(trace, inside, pauses, is_named):
    with trace:
        stacks, worker = StackWriter(trace), trace.thread(creator_tid=100)
        trace.ecall("ecall_load", 4_000)
        stacks.samples(worker.ecall("ecall_poll", NEVER), "ecall_poll:1 decrypt:3", inside)
        stacks.samples(None, "main:1 await_reply:2", 100, side="host", at_ns=10_000)
        trace.meta(long_stretch_ns=100_000)
        running = {"start_ns": ORIGIN_NS + 4_000, "duration_ns": 100 * TICK_NS, "off_cpu_ns": 0}
        trace.insert("host_stretches", thread_id=trace.main.id, cause=0, **running)
        trace.ecall("ecall_load", 4_000, gap_ns=100 * TICK_NS)
        flagging = "UPDATE stack_frames SET is_pause = ? WHERE line = 2"
        trace.database.execute(flagging, [pauses or None])
    words = said(analysed(trace))
    assert ("Meanwhile ecall_poll stays inside" in words) == (is_named and not pauses)
    assert ("on the host, and mainly spins" in words) == pauses
    assert ("It probably hands work to ecall_poll" in words) == pauses
    assert ("speed up await_reply" in words) != is_named
    assert ("decrypt (enclave.c:3) is the hottest" in words) == is_named


@pytest.mark.parametrize("is_unoptimised", [True, False])
def test_optimising_comes_before_other_advice_on_the_same_code(trace, is_unoptimised):
    with trace:
        stacks = StackWriter(trace)
        call = trace.ecall("ecall_job", 100 * TICK_NS)
        stacks.samples(call, "ecall_job:1 secp256k1_ecdsa_sign:2 mul:3", 90)
        stacks.samples(call, "ecall_job:1 secp256k1_ecdsa_sign:2 memcpy", 10)
        flagging = "UPDATE methods SET is_unoptimised = ? WHERE name = 'mul'"
        trace.database.execute(flagging, [is_unoptimised or None])
    words = said(analysed(trace))
    assert ("First, build the enclave with optimisation" in words) == is_unoptimised
    assert "secp256k1_ecdsa_sign" in words


@pytest.mark.parametrize(("second", "is_named"), [(35, True), (15, False)])
def test_a_large_runner_up_is_named(trace, second, is_named):
    words = said(job(trace, {"interpret:4": 100 - second, "interpret:4 decode:5": second}))
    assert ("Next is decode, with 35% " in words) == is_named
    assert ("Next is" in words) == is_named
    assert f"speed up interpret: up to {4 * (100 - second)} ms is at stake." in words


def test_a_flat_profile_gives_nothing_to_speed_up(trace):
    assert "speed up" not in said(job(trace, {f"step{number}:9": 10 for number in range(12)}))


@pytest.mark.parametrize(("stray", "is_listed"), [(1, False), (10, True)])
def test_the_summary_lists_no_function_whose_margin_exceeds_its_time(trace, stray, is_listed):
    job(trace, {"mul:4": 100, "tidy:5": stray})
    assert ("tidy" in sgxperf("analyze", trace.path, "--no-report").stdout) == is_listed
    assert "tidy" in sgxperf("analyze", trace.path, "--no-report", "--all").stdout


@pytest.mark.parametrize(("slept_us", "rule"), [(7_800, "long-lock"), (2_500, "hot-function")])
def test_a_lock_leads_if_most_of_the_hot_work_holds_it(trace, slept_us, rule):
    turn_ns, slept_ns = 2 * TICK_NS, slept_us * 1_000
    with trace:
        stacks, waiter = StackWriter(trace), trace.thread()
        for start_ns in range(0, 20 * (turn_ns + 100_000), turn_ns + 100_000):
            with waiter.ecall("ecall_sign", at_ns=start_ns + turn_ns - slept_ns, tail_ns=2_000):
                waiter.sleep(slept_ns + 10_000, gap_ns=2_000)
            with trace.ecall("ecall_sign", at_ns=start_ns, tail_ns=2_000) as call:
                trace.main.wake(waiter, 5_000, gap_ns=turn_ns)
            stacks.samples(call, "ecall_sign:1 secp256k1_ecdsa_sign", 2)
    result = analysed(trace)
    assert {"long-lock", "hot-function"} <= set(result.performance_rules())
    assert f"First, {result.finding(rule)['title'].lower()}" in said(result)


def test_a_call_that_may_be_stuck_is_not_told_to_speed_up(tmp_path):
    with TraceBuilder(tmp_path / "trace.db", finished=False) as trace:
        trace.meta(state="finished")
        StackWriter(trace).samples(trace.ecall("ecall_job", NEVER), "ecall_job:1 mul:4", 250)
        killed_ns = ORIGIN_NS + 250 * TICK_NS
        trace.update("processes", trace.main_process, killed_ns=killed_ns, killed_by=2)
    words = said(analysed(trace))
    assert "it is stuck, or needs longer" in words
    assert "mul (enclave.c:4) is the hottest function" in words
    assert "speed up" not in words
