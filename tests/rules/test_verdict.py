"""What is said first."""

import pytest

from support.analysis import FAR_NS, analysed, show_transition
from support.paths import sgxperf
from support.traces import ORIGIN_NS, TraceBuilder

ON_HARDWARE = "such events happen only on SGX hardware"


def verdict(trace, edl=None, **options):
    said = analysed(trace, edl, **options)["verdict"]
    return [said["headline"], *said["details"]]


def test_after_a_long_set_up_findings_are_judged_by_the_rest(trace):
    with trace:
        trace.main.now_ns = 10**9
        with trace.repeat(1_000):
            trace.ecall("ecall_add", 4_000, gap_ns=100)
    assert not analysed(trace).finding("sisc")["minor"]
    assert verdict(trace) == [
        "Transitions take at most 98% of the time after the first ecall: ecall_add is called 999 "
        "times in quick succession.",
        "First, batch the calls of ecall_add: that saves about 4.00 ms, if the calls are "
        "independent.",
        "Most of the run, >99%, passes before the first ecall.",
    ]


@pytest.mark.parametrize(("work_ns", "is_minor"), [(10**9, True), (10**7, False)])
def test_transitions_are_no_problem_only_without_a_major_finding(trace, work_ns, is_minor):
    with trace:
        with trace.repeat(101):
            trace.ecall("ecall_add", 4_000)
        trace.ecall("ecall_sort", work_ns, gap_ns=FAR_NS)
    said = verdict(trace)
    assert ("not the problem" in said[0]) == is_minor
    best = "The best of the minor findings saves 400 µs: batch the calls of ecall_add."
    assert (best in said) == is_minor


def test_a_selection_says_which_nested_calls_it_leaves_out(trace):
    with trace, trace.ecall("ecall_put", tail_ns=4_000), trace.repeat(1_000):
        trace.ocall("ocall_write", 100, gap_ns=4_000)
    headline, left_out = verdict(trace, select={"calls": ["ecall_put"]})
    assert headline == "The transitions of the selected calls take <1% of the run."
    assert left_out == (
        "That leaves out 1,000 calls made inside them, with 4.00 ms of transitions: "
        "add ocall_write to --call."
    )
    assert "leaves out" not in str(verdict(trace, select={"calls": ["*"]}))


@pytest.mark.parametrize("status", [0x1003, 0x1007])
@pytest.mark.parametrize("failures", [20, 1])
def test_even_a_single_failure_leads(trace, status, failures):
    with trace:
        for index in range(100):
            trace.ecall("ecall_add", 4_000, status=status * (index < failures))
    assert f"{failures} of 100 calls" in verdict(trace)[0].replace(" its ", " ")
    text = sgxperf("analyze", trace.path, "--no-report", "--weight", "findings.min_calls=1").stdout
    assert "2. Batch the calls" in text


@pytest.mark.parametrize(
    ("usual_ns", "rare_ns", "fallbacks", "loses"),
    [
        (3_000, 3_000, 0, True),
        (600, 10**6, 1, True),
        (600, 10**6, 0, False),  # work that varies
        (1_500, 1_500, 1, False),
        (FAR_NS, FAR_NS, 1, False),  # long work
    ],
)
def test_switchless_calls_that_lose(trace, usual_ns, rare_ns, fallbacks, loses):
    with trace:
        show_transition(trace, 1_000)
        with trace.repeat(20):
            trace.ecall("ecall_plain", 1_000)
        for duration_ns in [500, rare_ns] + [usual_ns] * 100:
            trace.ecall("ecall_fast", duration_ns, dispatch=1)
        for _ in range(fallbacks):
            trace.ecall("ecall_fast", 9_000, dispatch=2)
    result = analysed(trace)
    assert len(result.findings("switchless-wait")) == loses
    assert ("waiting for switchless workers" in result["verdict"]["headline"]) == loses
    assert ("switchless" in result.finding("sisc")["advice"]) != loses


@pytest.mark.parametrize(("serving_ns", "is_aside"), [(10**6, True), (10**4, False)])
def test_a_saving_beside_a_longer_thread_is_processor_time(trace, serving_ns, is_aside):
    with trace:
        trace.ecall("ecall_serve", serving_ns)
        beside = trace.thread()
        for _ in range(100):
            beside.ecall("ecall_add", 4_000)
    forecast = analysed(trace).finding("sisc")["forecast"]
    assert forecast["processor_ns"] > 300_000
    assert forecast["saving_ns"] == pytest.approx(forecast["processor_ns"] * (not is_aside), 0.05)


@pytest.mark.parametrize(("size", "hints"), [("size", True), ("8", False)])
def test_the_slowest_ecall_may_be_copying(trace, size, hints):
    with trace:
        trace.ecall("ecall_load", 10**7)
    declaration = f"public void ecall_load([in, size={size}] char *data, size_t size);"
    said = verdict(trace, f"enclave {{ trusted {{ {declaration} }}; }};")
    assert ("copying data" in said[-1]) == hints


@pytest.mark.parametrize(("size_mib", "hints"), [(512, True), (8, False)])
def test_a_slow_creation_of_a_large_enclave_points_to_its_size(trace, size_mib, hints):
    with trace:
        trace.update(
            "enclaves",
            1,
            size_bytes=size_mib << 20,
            create_thread_id=trace.main.id,
            create_start_ns=ORIGIN_NS,
            create_duration_ns=10**9,
        )
        trace.ecall("ecall_add", 4_000, at_ns=10**9)
    said = verdict(trace)
    assert ("mainly in creating the enclave" in str(said)) != hints
    assert said[0].startswith("Creating and destroying the enclave takes >99%") == hints
    assert ("--working-set" in str(analysed(trace).findings("enclave-creation"))) == hints


@pytest.mark.parametrize(("work_ns", "is_larger"), [(10**6, True), (10**5, False)])
def test_the_best_fix_is_named_and_so_is_a_larger_part_than_transitions(trace, work_ns, is_larger):
    with trace:
        with trace.repeat(101):
            trace.ecall("ecall_add", 4_000)
        trace.ecall("ecall_sort", work_ns, gap_ns=FAR_NS)
    _, first, *rest = verdict(trace)
    assert first.startswith("First, batch the calls of ecall_add: that saves about 400 µs, if")
    larger = "ecall_sort has the most of it; `sgxperf record --stacks` shows which functions."
    assert rest[1:] == [larger] * is_larger


def test_a_part_that_dwarfs_the_best_fix_is_told_first(trace):
    with trace:
        with trace.repeat(101):
            trace.ecall("ecall_add", 4_000)
        trace.ecall("ecall_sort", 2 * 10**6, gap_ns=FAR_NS)
    headline, larger, fix = verdict(trace)
    assert "goes to work inside the enclave" in headline
    assert larger.startswith("ecall_sort has the most of it")
    assert fix.startswith("Then batch the calls of ecall_add: that saves about 400 µs")


@pytest.mark.parametrize(
    ("cores", "fallbacks", "loses"), [(2, 10, True), (3, 10, False), (2, 9, False)]
)
def test_switchless_ocalls_whose_workers_lack_cores(trace, cores, fallbacks, loses):
    with trace:
        trace.meta(cpu_count=cores)
        for worker in (trace.thread(), trace.thread()):
            with worker.repeat(500):
                worker.ocall("ocall_fast", 100, gap_ns=FAR_NS, dispatch=1)
        with trace.ecall("ecall_loop", tail_ns=1_000), trace.repeat(fallbacks):
            trace.ocall("ocall_fast", 100, gap_ns=10**6)
        with trace.repeat(1_000):
            trace.ecall("ecall_add", 4_000)
    result = analysed(trace)
    found = [(f["title"], f["forecast"]) for f in result.findings("switchless-wait")]
    assert found == [("Make ocall_fast an ordinary ocall", None)] * loses
    assert not loses or "of ecall_loop" in result.finding("switchless-wait")["evidence"][1]
    assert "thread time" not in str(result.finding("sisc")["evidence"])  # workers are no callers


def test_an_ocall_is_placed_by_its_ecall_and_printing_needs_no_new_ocall(trace):
    with trace:
        site = trace.site("long/" * 40 + "app.c", 7, "main")
        with trace.ecall("ecall_list", tail_ns=1_000, site_id=site), trace.repeat(100):
            trace.ocall("ocall_print", 100, gap_ns=1_000)
    text = sgxperf("analyze", trace.path, "--no-report").stdout
    assert f"ecall_list is called at {'long/' * 40}app.c:7 in main" in text
    assert "ocall_print(buffer)" in text
    assert "ocall_print_batch" not in text


@pytest.mark.parametrize(
    ("mode", "reason"), [("simulation", ON_HARDWARE), ("hardware", "record with --aex")]
)
def test_no_flag_is_suggested_for_what_simulation_lacks(tmp_path, mode, reason):
    with TraceBuilder(tmp_path / "trace.db", mode=mode) as trace:
        trace.measurement("aex", None, "record with --aex")
        trace.ecall("ecall_add", 4_000)
    assert {"topic": "asynchronous exits", "reason": reason} in analysed(trace)["not_measured"]


def test_a_thread_that_had_ended_casts_no_doubt_on_a_saving(trace):
    with trace:
        trace.thread(end_ns=ORIGIN_NS + 10**6).ecall("ecall_serve", 10**6)
        trace.main.now_ns = 2 * 10**6
        with trace.repeat(100):
            trace.ecall("ecall_add", 4_000)
    assert "thread time" not in str(analysed(trace).finding("sisc")["evidence"])


def test_transitions_do_not_count_as_an_ecall_s_work(trace):
    with trace:
        with trace.repeat(100):
            trace.ecall("ecall_add", 4_000)
        for name in ("ecall_sort", "ecall_sum"):
            trace.ecall(name, 390_000 - len(name), gap_ns=FAR_NS)
    assert verdict(trace)[-1].startswith("ecall_sum has the most of it")


@pytest.mark.parametrize(
    ("reason", "was_requested", "shown"),
    [("use a flag", 0, ON_HARDWARE), ("record with care", 1, "record with care")],
)
def test_the_traces_code_says_whether_a_flag_is_missing(tmp_path, reason, was_requested, shown):
    with TraceBuilder(tmp_path / "trace.db", mode="simulation") as trace:
        trace.measurement("paging", None, reason)
        trace.meta(paging_requested=was_requested)
        trace.ecall("ecall_once", 1_000)
    assert {"topic": "paging", "reason": shown} in analysed(trace)["not_measured"]


def test_a_remedy_that_follows_no_other_comes_first(trace):
    with trace:
        with trace.repeat(1_000):
            trace.ecall("ecall_add", 4_000, gap_ns=100)
        timing = {
            "create_start_ns": ORIGIN_NS + trace.main.now_ns,
            "create_duration_ns": 150_000_000,
        }
        other = trace.enclave(trace.image("/opt/demo/other.so"), create_thread_id=1, **timing)
        trace.ecall("ecall_open", 4_000, gap_ns=150_000_000, enclave=other)
    headline, remedy, *_ = verdict(trace)
    assert "creating enclaves" in headline
    assert remedy.startswith("First, batch the calls of ecall_add")


@pytest.mark.parametrize(
    ("module", "has_site"), [("/opt/libstore.so.1", True), ("/usr/lib/libstdc++.so.6.0.30", False)]
)
def test_the_library_that_starts_threads_is_no_call_site(trace, module, has_site):
    with trace:
        site = trace.insert("call_sites", module=module, address=4096)
        with trace.repeat(1_000):
            trace.ecall("ecall_add", 4_000, site_id=site)
    assert bool(analysed(trace).finding("sisc")["site"]) == has_site
