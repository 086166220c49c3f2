"""The paper's rules at their thresholds, and the forecasts that rank them."""

import pytest

from sgxperf.analysis.streaming.roles import role_of
from sgxperf.edl import load_interface
from sgxperf.runtimes import runtime_named
from support.analysis import FAR_NS, analysed, show_transition


@pytest.mark.parametrize(
    ("work_ns", "count", "fires"),
    [
        (999, 35, True),
        (999, 34, False),
        (1_000, 35, False),
        (4_999, 50, True),
        (4_999, 49, False),
        (9_999, 65, True),
        (9_999, 64, False),
        (10_000, 100, False),
    ],
)
def test_short_after_subtracting_the_transition(trace, work_ns, count, fires):
    with trace:
        show_transition(trace, 1_000)
        for index in range(100):
            trace.ecall("ecall_get", 1_000 + (work_ns if index < count else FAR_NS), gap_ns=FAR_NS)
    assert analysed(trace).performance_rules() == ["short-call"] * fires


@pytest.mark.parametrize(("duration_ns", "rules"), [(9_999, ["snc"]), (10_000, [])])
def test_nothing_is_subtracted_from_an_ocall(trace, duration_ns, rules):
    with trace:
        show_transition(trace)
        with trace.ecall("ecall_run", tail_ns=FAR_NS), trace.repeat(20):
            trace.ocall("ocall_poll", duration_ns, gap_ns=FAR_NS)
    assert analysed(trace).performance_rules() == rules


@pytest.mark.parametrize("side", ["gap_ns", "tail_ns"])
@pytest.mark.parametrize(
    ("distance_ns", "count", "fires"),
    [(9_999, 50, True), (9_999, 49, False), (10_000, 67, True), (19_999, 66, False)],
)
def test_at_an_edge(trace, side, distance_ns, count, fires):
    with trace:
        for index in range(100):
            far = {"gap_ns": FAR_NS, "tail_ns": FAR_NS}
            place = {**far, side: distance_ns} if index < count else far
            with trace.ecall("ecall_run", gap_ns=FAR_NS, tail_ns=place["tail_ns"]):
                trace.ocall("ocall_fetch", FAR_NS, gap_ns=place["gap_ns"])
    result = analysed(trace)
    assert result.performance_rules() == ["snc"] * fires
    if fires:
        finding = result.finding("snc")
        assert finding["advice"] == ["reorder", "duplicate"]
        assert ("before" if side == "gap_ns" else "after") in finding["title"]
        assert finding["forecast"]["transitions_removed"] == count
        assert "trusted code" in finding["advice_details"][1]["caveat"]


@pytest.mark.parametrize(
    ("name", "work_before_ns", "work_after_ns", "order"),
    [
        ("ocall_open", 0, 0, "before"),
        ("ocall_open", 700, 0, "before"),
        ("ocall_open", 0, 3_000, "before"),
        ("ocall_open", 3_000, 0, "after"),
        ("ocall_print", 0, 0, "after"),
        ("ocall_malloc", 3_000, 0, "before"),
        ("ocall_malloc", FAR_NS, 0, "before"),
        ("ocall_free", 0, 0, "after"),
    ],
)
def test_at_both_edges_the_work_decides(trace, name, work_before_ns, work_after_ns, order):
    with trace:
        with trace.ecall("ecall_calibrate", tail_ns=1_000):
            trace.ocall("ocall_calibrate", 0, gap_ns=1_600)
        for index in range(100):
            delay_ns = FAR_NS * (index == 0)  # one interrupt must not tip it
            with trace.ecall("ecall_run", gap_ns=FAR_NS, tail_ns=1_000 + work_after_ns):
                trace.ocall(name, 100, gap_ns=1_600 + work_before_ns + delay_ns)
    assert analysed(trace).finding("snc")["title"] == f"Do the work of {name} {order} ecall_run"


@pytest.mark.parametrize(
    ("gap_ns", "count", "fires"),
    [
        (999, 35, True),
        (999, 34, False),
        (1_000, 47, True),
        (1_000, 46, False),
        (5_000, 70, True),
        (5_000, 69, False),
        (19_999, 100, True),
        (10_000, 99, False),
        (20_000, 100, False),
    ],
)
def test_successive_gaps(trace, gap_ns, count, fires):
    with trace:
        trace.ecall("ecall_put", FAR_NS)
        for index in range(100):
            trace.ecall("ecall_put", FAR_NS, gap_ns=gap_ns if index < count else FAR_NS)
    result = analysed(trace)
    assert result.performance_rules() == ["sisc"] * fires
    assert [finding["advice"] for finding in result["findings"]] == [["batch"]] * fires


@pytest.mark.parametrize(("count", "rules"), [(35, ["sdsc"]), (34, [])])
def test_successive_needs_a_share_of_the_calls(trace, count, rules):
    with trace:
        for index in range(100):
            if index < count:
                trace.ecall("ecall_check", FAR_NS, gap_ns=FAR_NS)
            trace.ecall("ecall_put", FAR_NS, gap_ns=100 if index < count else FAR_NS)
    assert analysed(trace).performance_rules() == rules
    assert analysed(trace, weights={"successive.share": 0.3}).performance_rules() == ["sdsc"]


def test_a_few_calls_are_no_problem(trace):
    with trace, trace.repeat(9):
        trace.ecall("ecall_add", 4_000)
    assert analysed(trace)["findings"] == []


def test_a_repeating_chain_is_one_merge_and_nothing_counts_twice(trace):
    with trace, trace.ecall("ecall_run", tail_ns=4_000), trace.repeat(100):
        for name in ("ocall_open", "ocall_seek", "ocall_write"):
            trace.ocall(name, 500, gap_ns=4_000)
    result = analysed(trace)
    merge, *others = result["findings"]
    assert merge == result.finding("sdsc")
    assert merge["calls"] == ["ocall_open", "ocall_seek", "ocall_write"]
    assert merge["advice"][:3] == ["merge", "batch", "switchless"]
    assert (merge["forecast"]["transitions_removed"], merge["saving_ns"]) == (200, 800_000)
    assert merge["forecast"]["speedup"] == pytest.approx(1_354_000 / 554_000)
    assert {(f["rule"], f["saving_ns"], f["minor"], f["covered_by"]) for f in others} == {
        ("snc", 0, True, merge["title"])
    }
    assert result["combined_forecast"] == merge["forecast"]


@pytest.mark.parametrize("lone_pairs", [0, 60])
def test_a_chain_says_when_its_saving_counts_a_part_that_is_commoner(trace, lone_pairs):
    with trace, trace.ecall("ecall_run", tail_ns=50_000):
        for repeats, names in ((100, ["find", "rate", "note"]), (lone_pairs, ["find", "rate"])):
            for _ in range(repeats):
                for name in names:
                    trace.ocall(f"ocall_{name}", 500, gap_ns=50_000 if name == "find" else 4_000)
    merge = analysed(trace).finding("sdsc")
    assert merge["forecast"]["transitions_removed"] == 200 + lone_pairs
    assert "in this order 100 times" in merge["evidence"][0]
    parts = [sentence for sentence in merge["evidence"] if "parts" in sentence]
    said = "The saving also counts parts of it: ocall_rate follows ocall_find 160 times."
    assert parts == [said] * bool(lone_pairs)
    assert "moves into the host" in str(merge)


def test_one_call_can_begin_two_merges(trace):
    with trace, trace.repeat(20):
        for name in ("ecall_write", "ecall_write", "ecall_write", "ecall_read", "ecall_read"):
            trace.ecall("ecall_seek", 4_000, gap_ns=900)
            trace.ecall(name, 4_000, gap_ns=100)
    merges = [(f["calls"], f["saving_ns"]) for f in analysed(trace).findings("sdsc")]
    assert merges == [
        (["ecall_seek", "ecall_write"], 240_000),
        (["ecall_seek", "ecall_read"], 160_000),
    ]


def test_findings_are_ranked_and_small_ones_are_minor(trace):
    with trace:
        for name, count in (("ecall_rare", 20), ("ecall_hot", 5_000), ("ecall_warm", 500)):
            with trace.repeat(count):
                trace.ecall(name, 4_000, gap_ns=100)
    assert [(f["calls"][0], f["minor"]) for f in analysed(trace)["findings"]] == [
        ("ecall_hot", False),
        ("ecall_warm", False),
        ("ecall_rare", True),
    ]


@pytest.mark.parametrize(("stagger_ns", "saving_ns"), [(0, 396_000), (10**6, 4 * 396_000)])
def test_threads_side_by_side_share_their_saving(trace, stagger_ns, saving_ns):
    with trace:
        for index in range(4):
            thread = trace.thread(at_ns=index * stagger_ns)
            with thread.repeat(100):
                thread.ecall("ecall_add", 4_000, gap_ns=1_000)
    assert analysed(trace).finding("sisc")["saving_ns"] == pytest.approx(saving_ns)


@pytest.mark.parametrize(("gap_ns", "pays"), [(FAR_NS, True), (1_000_000, False)])
def test_switchless_is_advised_where_the_rate_makes_it_pay(trace, gap_ns, pays):
    with trace, trace.repeat(100):
        trace.ecall("ecall_get", 4_000, gap_ns=gap_ns)
    finding = analysed(trace).finding("short-call")
    assert finding["advice"] == ["move"] + ["switchless"] * pays
    assert "out of the enclave" in finding["advice_details"][0]["caveat"]
    if pays:
        assert "1 trusted worker" in finding["advice_details"][1]["text"]
        assert "1 CPU core" in finding["advice_details"][1]["caveat"]


@pytest.mark.parametrize(
    ("version", "is_too_old"), [("1.6.100.34922", True), ("2.1.3.44322", True), ("2.11.1", False)]
)
def test_switchless_advice_names_an_sdk_that_lacks_it(trace, version, is_too_old):
    with trace, trace.repeat(100):
        trace.update("processes", 1, runtime_version=version)
        trace.ecall("ecall_get", 4_000, gap_ns=FAR_NS)
    caveat = analysed(trace).finding("short-call")["advice_details"][1]["caveat"]
    assert (f"needs SDK 2.2 or later; this is {version}." in caveat) == is_too_old


@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        ("ocall_malloc", "snc", "pool of host memory"),
        ("u_clock_gettime_ocall", "snc", "Pass the time in"),
        ("ocallPrintString", "sisc", "Collect the output"),
        ("u_sgxprotectedfs_fwrite_node", "sisc", "sgx_fflush"),
    ],
)
def test_known_ocalls_get_their_own_advice(trace, name, rule, words):
    with trace, trace.ecall("ecall_run", tail_ns=FAR_NS), trace.repeat(50):
        trace.ocall(name, 500, gap_ns=4_000)
    best, covered = analysed(trace)["findings"]
    assert (best["rule"], covered["covered_by"]) == (rule, best["title"])
    assert words in best["advice_details"][0]["text"]


@pytest.mark.parametrize("name", ["ocall_login", "ocall_fingerprint", "ocall_set_time", "freeze"])
def test_similar_names_are_not_recognised(name):
    assert role_of("ocall", name, runtime_named("intel")) == "ordinary"


EDL = """enclave {
  trusted {
    public int ecall_put(int key, [in, size=count] const char *value, size_t count);
  };
  untrusted {
    long ocall_read(int fd, [out, size=size] void *data, size_t size);
    long ocall_write(int fd, [in, size=size] const void *data, size_t size);
  };
};"""


def test_before_and_after_are_the_users_declarations_and_valid_edl(trace, tmp_path):
    with trace:
        site = trace.site("app.c", 12, "main")
        with trace.repeat(20), trace.ecall("ecall_put", site_id=site, tail_ns=FAR_NS):
            trace.ocall("ocall_read", FAR_NS, gap_ns=FAR_NS)
            trace.ocall("ocall_write", FAR_NS, gap_ns=4_000)
    result = analysed(trace, EDL)
    batch, merge = result.finding("sisc"), result.finding("sdsc")
    assert (batch["location"]["line"], merge["location"]["line"]) == (3, 6)
    assert batch["site"]["source"] == merge["site"]["source"] == {"file": "app.c", "line": 12}
    assert batch["change"]["before"] in EDL
    assert merge["change"]["after"] == (
        "long ocall_read_write(int fd, [out, size=size] void *data, size_t size, "
        "[in, size=size2] const void *data2, size_t size2, [out] long *read_result);"
    )
    (tmp_path / "after.edl").write_text(
        f"enclave {{ trusted {{ {batch['change']['after']} }};"
        f" untrusted {{ {merge['change']['after']} }}; }};"
    )
    names = [p.name for p in load_interface(tmp_path / "after.edl").ecalls[0].parameters]
    assert names == ["key", "value", "value_bytes", "count", "results", "count2"]
