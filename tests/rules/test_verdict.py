"""What is said first."""

import pytest

from support.analysis import FAR_NS, analysed, show_transition
from support.paths import sgxperf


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
        "Transitions take at most 98% of the time after the first ecall.",
        "Most of the run, >99%, passes before the first ecall.",
        "First, batch the calls of ecall_add.",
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
@pytest.mark.parametrize(("failures", "lead"), [(20, True), (1, False)])
def test_many_failures_lead_and_a_single_one_does_not(trace, status, failures, lead):
    with trace:
        for index in range(100):
            trace.ecall("ecall_add", 4_000, status=status * (index < failures))
    assert verdict(trace)[0].startswith(f"{failures} of 100 calls failed: ") == lead
    text = sgxperf("analyze", trace.path, "--no-report", "--weight", "findings.min_calls=1").stdout
    assert ("1. Batch the calls" in text) != lead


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


@pytest.mark.parametrize(("name", "is_aside"), [("ecall_serve", True), ("ecall_add", False)])
def test_a_saving_on_some_of_the_threads_is_called_thread_time(trace, name, is_aside):
    with trace:
        trace.thread().ecall(name, 10**6)
        with trace.repeat(100):
            trace.ecall("ecall_add", 4_000)
    assert ("thread time" in analysed(trace).finding("sisc")["evidence"][-1]) == is_aside


@pytest.mark.parametrize(("size", "hints"), [("size", True), ("8", False)])
def test_the_slowest_ecall_may_be_copying(trace, size, hints):
    with trace:
        trace.ecall("ecall_load", 10**7)
    declaration = f"public void ecall_load([in, size={size}] char *data, size_t size);"
    said = verdict(trace, f"enclave {{ trusted {{ {declaration} }}; }};")
    assert ("copying data" in said[-1]) == hints
