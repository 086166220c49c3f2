"""The paper's rules advise only what the user can apply."""

import functools
import os
from pathlib import Path

import pytest

from sgxperf.edl import load_interface
from support.analysis import FAR_NS, analysed, analyze_command, show_transition
from support.paths import sgxperf
from support.programs import build_program, needs_true_timings
from support.traces import TraceBuilder

HABITS = Path(__file__).with_name("programs") / "habits"
MOVES = {"reorder", "duplicate", "move", "merge"}


@pytest.fixture(scope="module")
def habit(tmp_path_factory):
    program, folder = build_program(HABITS), tmp_path_factory.mktemp("habits")

    @functools.cache
    def recorded(name, *flags):
        trace = folder / f"{name}{len(flags)}.db"
        sgxperf("record", *flags, "-o", trace, "--", program.app, name)
        return analyze_command(trace, "--edl", program.edl)

    return recorded


def words_on(result, name):
    return {word for f in result["findings"] if name in f["calls"] for word in f["advice"]}


def verdict(result):
    return " ".join([result["verdict"]["headline"], *result["verdict"]["details"]])


def loop(trace, names, times=100):
    with trace, trace.ecall("ecall_run", tail_ns=FAR_NS), trace.repeat(times):
        for name in names:
            trace.ocall(name, 500, gap_ns=4_000)
    return trace


def test_work_in_another_enclave_stays_there(habit):
    result = habit("order")
    assert not MOVES & (words_on(result, "ocall_ask_shop") | words_on(result, "ecall_price"))
    assert "ecall_price runs in another enclave, reached through ocall_ask_shop" in verdict(result)


@pytest.mark.parametrize("place", ["same enclave", "other enclave", "other process"])
def test_only_a_call_back_into_the_same_enclave_can_be_hoisted(trace, place):
    with trace:
        process = trace.process() if place == "other process" else None
        other = trace.enclave(trace.image("/opt/b.so"), process)
        server = trace.thread(process, other)
        for _ in range(20):
            with trace.ecall("ecall_ask", gap_ns=FAR_NS, tail_ns=1_000):
                if process:
                    ocall = trace.ocall("ocall_relay", 5_000, gap_ns=1_000)
                    server.ecall("ecall_reply", 2_000, at_ns=ocall.start_ns + 1_000)
                    continue
                with trace.ocall("ocall_relay", gap_ns=1_000, tail_ns=100):
                    enclave = other if place == "other enclave" else None
                    trace.ecall("ecall_reply", 2_000, gap_ns=100, enclave=enclave)
    result, is_local = analysed(trace), place == "same enclave"
    assert ("reorder" in words_on(result, "ocall_relay")) == is_local
    assert ("runs in another enclave" in verdict(result)) != is_local


@pytest.mark.parametrize("is_shared", [True, False])
def test_ecalls_of_two_enclaves_are_not_merged(trace, is_shared):
    with trace:
        other = trace.enclave()
        with trace.repeat(100):
            trace.ecall("ecall_seal", 4_000, gap_ns=200)
            trace.ecall("ecall_sign", 4_000, gap_ns=100, enclave=None if is_shared else other)
    finding = analysed(trace).finding("sdsc")
    assert finding["advice"][0] == ("merge" if is_shared else "batch")
    assert not finding["minor"]


@needs_true_timings
def test_a_stopwatch_is_the_cost(habit):
    result = habit("measure")
    assert not MOVES & words_on(result, "ocall_timer_begin")
    first = result["findings"][0]
    assert first["title"].startswith("Time many rounds at once")
    assert first["forecast"]["transitions_removed"] == 10_000
    assert [f["title"] for f in result["findings"] if f["covered_by"]] == [first["title"]] * 2


@pytest.mark.parametrize(
    ("names", "title"),
    [
        (["ocall_tic", "ocall_toc"], "Time many rounds"),
        (["startTimer", "stopTimer"], "Time many rounds"),
        (["ocall_start_time", "ocall_end_time"], "Time many rounds"),
        (["ocall_begin", "ocall_commit"], "Call ocall_begin and ocall_commit once"),
        (["ocall_lock_row", "ocall_unlock_row"], "Call ocall_lock_row and"),
        (["ocall_start_motor", "ocall_stop_alarm"], "Merge"),
    ],
)
def test_a_pair_that_encloses_work_is_not_merged(trace, names, title):
    result = analysed(loop(trace, names))
    (finding,) = (finding for finding in result["findings"] if not finding["minor"])
    assert finding["title"].startswith(title)
    is_timer = title.startswith("Time")
    assert result["verdict"]["headline"].startswith("The stopwatch is the cost") == is_timer


@needs_true_timings
def test_small_writes_are_buffered_which_also_saves_their_system_calls(habit):
    result = habit("journal")
    assert not MOVES & words_on(result, "ocall_append")
    finding = result.finding("sisc")
    assert finding["title"] == "Buffer the output of ocall_append"
    assert "inside ecall_journal" in finding["evidence"][0]
    forecast = finding["forecast"]
    each_ns = forecast["processor_ns"] / forecast["transitions_removed"]
    work_ns = each_ns - result["transition"]["ocall_ns"]
    assert work_ns == pytest.approx(result.call("ocall_append")["median_ns"], rel=0.2)
    assert finding["stake_ns"] >= finding["saving_ns"]


def test_batching_other_work_saves_only_transitions_and_needs_independent_calls(trace):
    result = analysed(loop(trace, ["ocall_score"]))
    finding = result.finding("sisc")
    assert (finding["saving_ns"], finding["stake_ns"]) == (99 * 4_000, 99 * 4_500)
    assert finding["headline"].endswith("99 times in quick succession inside ecall_run.")
    assert "independent" in finding["advice_details"][0]["caveat"]
    assert "if the calls are independent" in verdict(result)
    assert "reorder" not in words_on(result, "ocall_score")


@needs_true_timings
def test_a_merge_keeps_the_results_and_warns_of_the_decision(habit, tmp_path):
    merge = habit("admit", "--stacks").finding("sdsc")
    assert "moves into the host" in merge["advice_details"][0]["caveat"]
    (tmp_path / "e.edl").write_text(
        f"enclave {{ trusted {{ public void run(void); }};"
        f" untrusted {{ {merge['change']['after']} }}; }};"
    )
    merged = load_interface(tmp_path / "e.edl").ocalls[0]
    assert merged.declaration() == "int ocall_age_seat(int guest, [out] int *age_result);"
    assert "if the calls differ in guest, pass that for each" in merge["change"]["after"]


@needs_true_timings
def test_ocalls_of_different_functions_are_not_merged_once_stacks_show_that(habit):
    unknown = habit("audit").finding("sdsc")
    assert "needs one place in the code" in unknown["advice_details"][0]["caveat"]
    apart = habit("audit", "--stacks").finding("sdsc")
    assert (apart["advice"][0], apart["minor"], apart["change"]) == ("keep", True, None)
    assert "(count_years and count_rows)" in " ".join(apart["evidence"])


@pytest.mark.parametrize(
    ("makers", "merges"),
    [(["serve", "serve"], True), (["parse", "audit"], False), (["peek", "clear"], True)],
)
def test_ecalls_are_merged_unless_their_sites_are_apart(trace, makers, merges):
    with trace:
        sites = [trace.site("app.c", line, name) for line, name in enumerate(makers, 1)]
        with trace.repeat(100):
            trace.ecall("ecall_peek", 4_000, gap_ns=FAR_NS, site_id=sites[0])
            trace.ecall("ecall_clear", 4_000, gap_ns=100, site_id=sites[1])
    assert ("merge" in analysed(trace).finding("sdsc")["advice"]) == merges


def test_real_ecalls_of_one_function_are_merged_with_no_doubt_about_the_place(habit):
    merges = [f for f in habit("serve").findings("sdsc") if f["advice"][0] == "merge"]
    assert any("ecall_width" in merge["calls"] for merge in merges)
    assert "needs one place" not in str(merges)


def test_a_merge_returns_the_only_result_even_if_it_is_the_first(trace):
    with trace, trace.repeat(100):
        trace.ecall("ecall_peek", 4_000, gap_ns=FAR_NS)
        trace.ecall("ecall_clear", 4_000, gap_ns=100)
    edl = "enclave { trusted { public long ecall_peek(void); public void ecall_clear(void); }; };"
    merge = analysed(trace, edl).finding("sdsc")
    assert merge["change"]["after"] == "public long ecall_peek_clear(void);"
    assert "only reports a state" in merge["advice_details"][1]["text"]


def test_a_seek_and_a_read_become_pread_and_are_not_batched(trace):
    result = analysed(loop(trace, ["ocall_lseek", "ocall_read"]))
    merge = result.finding("sdsc")
    assert "pread" in merge["advice_details"][0]["text"]
    assert "batch" not in merge["advice"]
    assert merge["saving_ns"] == 100 * 4_500
    assert not {"reorder", "duplicate"} & words_on(result, "ocall_read")


def test_io_that_only_sometimes_comes_together_is_not_merged(trace):
    with trace, trace.repeat(20), trace.ecall("ecall_run", gap_ns=FAR_NS, tail_ns=FAR_NS):
        for names in (["read", "exists", "open"], ["read"], ["exists"]):
            for index, name in enumerate(names):
                trace.ocall(f"ocall_{name}", 500, gap_ns=4_000 if index else FAR_NS)
    result = analysed(trace)
    assert result.findings("sdsc")
    assert "merge" not in words_on(result, "ocall_exists")


def test_neighbours_in_a_series_of_io_are_neither_merged_nor_hoisted(trace):
    steps = ["exists", "file_size", "open", "fsync", "exists", "fsync", "close", "unlink"]
    with trace, trace.repeat(20), trace.ecall("ecall_run", gap_ns=FAR_NS, tail_ns=4_000):
        for name in steps:
            trace.ocall(f"ocall_{name}", 500, gap_ns=4_000)
    result = analysed(trace)
    assert {"sdsc", "snc"} <= set(result.performance_rules())
    assert not any(MOVES & words_on(result, f"ocall_{name}") for name in steps)


def test_a_reply_is_merged_with_the_next_request_and_not_with_its_own(trace):
    merge = analysed(loop(trace, ["ocall_recv", "ocall_send"])).finding("sdsc")
    assert merge["title"] == "Merge ocall_send and ocall_recv"


def test_the_site_is_that_of_the_dispatchers_call_which_makes_the_ocalls(trace):
    with trace:
        load, run = trace.site("app.c", 10, "load"), trace.site("app.c", 20, "run")
        with trace.repeat(3):
            trace.ecall("ecall_command", 4_000, gap_ns=FAR_NS, site_id=load)
        with trace.ecall("ecall_command", gap_ns=FAR_NS, site_id=run), trace.repeat(5_000):
            trace.ocall("ocall_score", 500, gap_ns=4_000)
    assert analysed(trace).finding("sisc")["site"]["source"]["line"] == 20


def test_the_sdks_own_ocalls_are_never_merged(trace):
    names = ["u_sgxprotectedfs_fwrite_node", "u_sgxprotectedfs_fflush"]
    result = analysed(loop(trace, names))
    assert result.findings("sdsc")
    assert not MOVES & words_on(result, names[0])
    assert not any(finding["change"] for finding in result["findings"])


@pytest.mark.parametrize(("name", "order"), [("ocall_send", "after"), ("ocall_recv", "before")])
def test_data_is_not_written_before_it_exists(trace, name, order):
    with trace, trace.repeat(20), trace.ecall("ecall_run", gap_ns=FAR_NS, tail_ns=FAR_NS):
        trace.ocall(name, 500, gap_ns=4_000)
    finding = analysed(trace).finding("snc")
    assert finding["title"] == f"Do the work of {name} {order} ecall_run"
    assert "duplicate" not in finding["advice"]


def test_the_parent_is_the_one_under_which_the_evidence_lies(trace):
    with trace:
        show_transition(trace)
        with trace.repeat(50), trace.ecall("ecall_greet", gap_ns=FAR_NS, tail_ns=FAR_NS):
            trace.ocall("ocall_fetch", FAR_NS, gap_ns=1_000)
        for index in range(60):
            with trace.ecall("ecall_haggle", gap_ns=FAR_NS, tail_ns=FAR_NS):
                trace.ocall("ocall_fetch", FAR_NS, gap_ns=1_000 if index < 10 else FAR_NS)
    finding = analysed(trace).finding("snc")
    assert finding["title"] == "Do the work of ocall_fetch before ecall_greet"
    assert "50 of them inside ecall_greet" in finding["evidence"][0]


def test_a_wide_interface_gives_way_to_the_best_fix(trace, tmp_path):
    with (
        trace,
        trace.repeat(5_000),
        trace.ecall("ecall_0", gap_ns=100, tail_ns=1_000),
        trace.ocall("ocall_0", gap_ns=1_000),
    ):
        trace.ecall("ecall_1", 2_000)
    names = [f"ecall_{n}" for n in range(2)] + [f"ecall_with_a_long_name_{n}" for n in range(9)]
    ecalls = "".join(f"public void {name}([user_check] char *p);" for name in names)
    ocall = f"void ocall_0(void) allow({', '.join(names)});"
    (edl := tmp_path / "e.edl").write_text(
        f"enclave {{ trusted {{ {ecalls} }}; untrusted {{ {ocall} }}; }};"
    )
    narrow = {**os.environ, "COLUMNS": "60"}
    text = sgxperf("analyze", trace.path, "--edl", edl, "--no-report", env=narrow).stdout
    assert "Fix: " in text
    assert "11 user-check" in " ".join(text.split())


def test_all_keeps_a_wide_interface_below_the_findings_on_speed(trace, tmp_path):
    with trace:
        for name, count in (("ecall_0", 5_000), ("ecall_1", 20)):
            with trace.repeat(count):
                trace.ecall(name, 4_000, gap_ns=100)
    ecalls = "".join(f"public void ecall_{n}([user_check] char *p);" for n in range(30))
    (tmp_path / "e.edl").write_text(f"enclave {{ trusted {{ {ecalls} }}; }};")
    text = sgxperf(
        "analyze", trace.path, "--edl", tmp_path / "e.edl", "--all", "--no-report"
    ).stdout
    parts = ["calls of ecall_0 [sisc]", "calls of ecall_1 [sisc]", "\nCalls", "[user-check]"]
    assert sorted(parts, key=text.index) == parts


@pytest.mark.parametrize(
    ("declaration", "title"),
    [
        ("long ocall_x(void)", "Ask ocall_x less often"),
        ("void ocall_x([out] long *answer)", "Ask ocall_x less often"),
        ("long ocall_x(int item)", "Batch the calls of ocall_x"),
    ],
)
def test_an_ocall_without_input_has_no_items_to_batch(tmp_path, declaration, title):
    trace = TraceBuilder(tmp_path / "trace.db", ecalls=["ecall_run"], ocalls=["ocall_x"])
    trusted = "trusted { public void ecall_run(void); };"
    edl = f"enclave {{ {trusted} untrusted {{ {declaration}; }}; }};"
    assert analysed(loop(trace, ["ocall_x"]), edl).finding("sisc")["title"] == title


@pytest.mark.parametrize(
    ("name", "cause", "remedy"),
    [
        ("sgx_oc_cpuidex", "The enclave keeps asking", "remember the answer"),
        ("ocall_get_ticks", "Reading the clock is the cost", "read the clock less often"),
    ],
)
def test_a_question_that_is_asked_all_the_time_is_the_diagnosis(trace, name, cause, remedy):
    said = verdict(analysed(loop(trace, [name], 1_000)))
    assert said.startswith(cause) and f"First, {remedy}" in said


@pytest.mark.parametrize(("parameters", "may_enclose"), [("void", True), ("int item", False)])
def test_a_pair_without_parameters_may_be_a_stopwatch(tmp_path, parameters, may_enclose):
    names = ["ocall_a", "ocall_b"]
    trace = TraceBuilder(tmp_path / "trace.db", ecalls=["ecall_run"], ocalls=names)
    edl = f"""enclave {{ trusted {{ public void ecall_run(void); }};
        untrusted {{ void ocall_a({parameters}); void ocall_b({parameters}); }}; }};"""
    assert ("stopwatch" in str(analysed(loop(trace, names), edl).finding("sdsc"))) == may_enclose


@pytest.mark.parametrize(
    ("first", "host_ns", "filters"),
    [("level", 20, True), ("file", 20, False), ("level", 900, False)],
)
def test_a_log_whose_messages_the_host_drops(tmp_path, first, host_ns, filters):
    trace = TraceBuilder(tmp_path / "trace.db")
    with trace, trace.ecall("ecall_run", tail_ns=FAR_NS), trace.repeat(100):
        trace.ocall("ocall_trace", host_ns, gap_ns=4_000)
    ocall = f"void ocall_trace(int {first}, [in, string] const char *text);"
    edl = f"enclave {{ trusted {{ public void ecall_run(void); }}; untrusted {{ {ocall} }}; }};"
    advice = "First, filter the messages of ocall_trace in the enclave: that saves about "
    assert (advice in verdict(analysed(trace, edl))) == filters


@pytest.mark.parametrize(
    ("direction", "text"),
    [
        ("out", "All of page is cleared and copied, however little of it is filled."),
        ("in", "Pass only the length that is used."),
        ("in, out", "Pass only the length that is used, and copy in one direction"),
    ],
)
def test_the_advice_on_a_copy_fits_its_direction(tmp_path, direction, text):
    with TraceBuilder(tmp_path / "trace.db") as trace, trace.repeat(100):
        trace.ecall("ecall_get", 50_000)
    edl = f"enclave {{ trusted {{ public void ecall_get([{direction}] char page[65536]); }}; }};"
    assert analysed(trace, edl).finding("large-copy")["advice_details"][0]["text"].startswith(text)
