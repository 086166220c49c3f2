"""How samples and the ocalls' stacks become one call tree, on traces with known answers."""

import contextlib
import json
import random
import sqlite3
import tracemalloc
from collections import Counter

import pytest

from sgxperf import InputError
from sgxperf.analysis.calls import stacks as call_stacks
from sgxperf.analysis.functions import sampled
from sgxperf.render.export.folded import render_folded
from sgxperf.trace import stacks as stack_tables
from sgxperf.trace.reading import open_trace
from sgxperf.trace.selection import SelectedTrace
from support.analysis import analysed
from support.methods import by_name, calls_by_path
from support.paths import sgxperf
from support.profiles import TICK_NS, StackWriter, folded, own_times, stack_profile
from support.traces import NEVER, TraceBuilder

MS = 1_000_000
ENTRY = "sgx_ecall_run:5 ecall_run:10"
RUN = "[ecall_run] ecall_run"


@pytest.fixture
def mixed(trace):
    """Samples on both sides, and an ocall that computes and calls back."""
    with trace:
        stacks = StackWriter(trace, {"sgx_ecall_run": "/build/enclave_t.c"})
        stacks.samples(None, "main:3 parse:7", 5, side="host")
        with trace.ecall("ecall_run", 1000 * MS, at_ns=20 * MS) as ecall:
            stacks.samples(ecall, f"{ENTRY} hash:20 mix+:31", 60)
            stacks.samples(ecall, f"{ENTRY} hash:21 mix+:32", 20)
            stacks.samples(ecall, f"{ENTRY} hash:22", 10, at_ns=900 * MS)
            stacks.samples(ecall, "sgx_ecall_run:4 memcpy", 2)
            stacks.samples(ecall, f"{ENTRY} save:40 ocall_write:9 memcpy", 3, quality="guessed")
            stacks.samples(ecall, "hash:22", 1, quality="cut")
            stacks.samples(ecall, "", 2, side="transition")
            stacks.samples(ecall, "", 2, quality="not measured")
            with trace.ocall("ocall_write", 100 * MS, at_ns=500 * MS) as ocall:
                stacks.taken(ocall, f"{ENTRY} save:40 ocall_write:9")
                stacks.samples(ocall, "enclave_ocall_write:2 ocall_write:8 write", 10, side="host")
                stacks.samples(trace.ecall("ecall_back", 30 * MS), "ecall_back:50", 7)
        trace.insert("sampled_threads", thread_id=trace.main.id, cpu_ns=130 * TICK_NS)
    return trace


def test_no_time_is_counted_twice(mixed):
    ocall = "ecall_run [ecall];ecall_run;save;ocall_write [ocall]"
    assert folded(mixed.path) == {
        "main;parse": 20 * MS,
        "ecall_run [ecall];ecall_run;hash;mix": 320 * MS,
        "ecall_run [ecall];ecall_run;hash": 40 * MS,
        "ecall_run [ecall];memcpy": 8 * MS,
        "ecall_run [ecall];[missing-callers];hash": 4 * MS,
        "ecall_run [ecall];[transition]": 8 * MS,
        "ecall_run [ecall];[not-measured]": 8 * MS,
        f"{ocall};[guessed];memcpy": 12 * MS,
        # Its 100 ms, less the ecall inside it and the samples on the host.
        ocall: 30 * MS,
        f"{ocall};ocall_write;write": 40 * MS,
        f"{ocall};ecall_back [ecall];ecall_back": 28 * MS,
    }


@pytest.mark.parametrize("chunk_rows", [1, 2, 100])
def test_json_has_it_however_the_trace_is_read(mixed, monkeypatch, chunk_rows):
    monkeypatch.setattr(stack_tables, "_CHUNK_ROWS", 7)
    result = analysed(mixed, chunk_rows=chunk_rows)
    stacks = result["stacks"]
    assert (result["methods"], stacks["samples"], stacks["total_ns"]) == (None, 122, 518 * MS)
    assert (stacks["unsampled_ns"], stacks["guessed_samples"]) == (8 * TICK_NS, 3)
    mix, functions = stacks["functions"][0], {each["name"]: each for each in stacks["functions"]}
    assert (mix["name"], mix["inlined"], mix["calls"], mix["samples"]) == ("mix", True, None, 80)
    assert [(line["line"], line["own_ns"]) for line in mix["lines"]] == [
        (31, 240 * MS),
        (32, 80 * MS),
    ]
    assert all(each["own_margin_ns"] for each in (mix, *mix["lines"]))
    assert (functions["hash"]["inlined"], functions["hash"]["total_ns"]) == (False, 364 * MS)
    assert (functions["memcpy"]["guessed_ns"], functions["hash"]["guessed_ns"]) == (12 * MS, 0)


def test_the_summary_and_the_report_state_what_is_uncertain(mixed, tmp_path):
    words = " ".join(sgxperf("analyze", mixed.path, cwd=tmp_path).stdout.split())
    assert "mix (enclave.c:31) is the hottest function, with 76% ±8% of the samples inside" in words
    words = " ".join(sgxperf("analyze", mixed.path, "--all", cwd=tmp_path).stdout.split())
    assert "mix is hottest at enclave.c:31 (46% ±8%), enclave.c:32 (15% ±6%)" in words
    page = (tmp_path / "report.html").read_text()
    for text in (words, page):
        assert "32.0 ms of the threads" in text and "was not sampled" in text
        assert "guessed callers" in text and "inlined" in text
        assert "2% of the samples have no stack" in text


def test_the_views_agree(mixed):
    def query(sql):
        rows = json.loads(sgxperf("query", mixed.path, sql, "--format", "json").stdout)
        return [tuple(row.values()) for row in rows]

    totals = query("SELECT samples, own_ns, total_ns FROM sample_totals WHERE name = 'hash'")
    assert totals == [(11, 44 * MS, 364 * MS)]
    lines = query("SELECT line, samples FROM sample_lines WHERE name = 'mix' ORDER BY 1")
    assert lines == [(31, 60), (32, 20)]
    assert query("SELECT name, path, calls, total_ns FROM ocall_paths") == [
        ("ocall_write", "sgx_ecall_run;ecall_run;save;ocall_write", 1, 100 * MS)
    ]


def test_selections_apply(mixed):
    def times(**selection):
        return own_times(stack_profile(mixed.path, **selection))

    ocall = f"{RUN} save [ocall_write]"
    # No call starts in this period.
    assert times(from_ns=580 * MS) == {f"{RUN} hash": 40 * MS, ocall: 20 * MS}
    assert times(to_ns=10 * MS) == {"main parse": 20 * MS}
    assert times(calls="ecall_back") == {f"{ocall} [ecall_back] ecall_back": 28 * MS}
    assert sum(times(calls="ocall_write").values()) == 98 * MS
    assert sum(times(enclaves=1).values()) == 498 * MS
    assert (
        "no call is selected"
        in sgxperf("export", mixed.path, "--format", "folded", "--from", "9s", status=2).stderr
    )


def test_threads_and_phases_are_told_apart(trace):
    with trace:
        stacks, worker = StackWriter(trace), trace.thread(name="worker")
        stacks.samples(trace.ecall("ecall_a", 40 * MS), "ecall_a:1", 2)
        trace.mark("phase", "late")
        stacks.samples(worker.ecall("ecall_a", 40 * MS, at_ns=50 * MS), "ecall_a:1 late:2", 3)
    late = {"ecall_a [ecall];ecall_a;late": 12 * MS}
    assert folded(trace.path, "--thread", "worker") == folded(trace.path, "--phase", "late") == late
    by_thread = by_name(stack_profile(trace.path))["ecall_a"].by_thread
    assert {id_: each.total_ns for id_, each in by_thread.items()} == {1: 8 * MS, 2: 12 * MS}


def test_a_subset_is_scaled_to_the_measured_calls_and_time(trace):
    with trace, trace.ecall("ecall_run"):
        stacks, chance = StackWriter(trace), random.Random(1)
        for index in range(8000):
            caller, duration_ns = ("often", 1000) if index % 4 else ("seldom", 9000)
            ocall = trace.ocall("ocall_log", duration_ns)
            if chance.random() < 1 / 8:
                stacks.taken(ocall, f"{ENTRY} {caller}:20 ocall_log:9", weight=8)
        stacks.taken(trace.ocall("ocall_log", 50 * MS), f"{ENTRY} slow:30 ocall_log:9")
        trace.ocall("ocall_never_taken", 700)
    profile = stack_profile(trace.path)
    causes = {cause.frame.name: cause for cause in next(iter(profile.causes.values()))}
    assert sum(cause.calls for cause in causes.values()) == 8001
    assert sum(cause.total_ns for cause in causes.values()) == 74 * MS
    assert (causes["slow"].calls, causes["slow"].total_ns) == (1, 50 * MS)
    assert abs(causes["often"].share - 0.75) < causes["often"].share_margin < 0.03
    assert causes["seldom"].total_ns == pytest.approx(18 * MS, rel=0.05)
    assert own_times(profile)["[ecall_run] [not-taken] [ocall_never_taken]"] == 700


def test_what_runs_in_an_ocall_without_a_stack_follows_those_with_one(trace):
    with trace, trace.ecall("ecall_run"):
        stacks = StackWriter(trace)
        for caller in "aaab":
            stacks.taken(trace.ocall("ocall_out", 10 * MS), f"{ENTRY} {caller}:2", weight=26)
        for _ in range(100):
            with trace.ocall("ocall_out", 10 * MS) as ocall:
                stacks.samples(ocall, "zip:4", side="host")
                stacks.samples(trace.ecall("ecall_back", 4 * MS), "ecall_back:5")
    profile = stack_profile(trace.path)
    for caller, count in (("a", 75), ("b", 25)):
        ocall = f"{RUN} {caller} [ocall_out]"
        assert calls_by_path(profile)[f"{ocall} [ecall_back]"] == count
        assert own_times(profile)[f"{ocall} zip"] == count * TICK_NS
    assert profile.total_ns == 1040 * MS


@pytest.mark.parametrize(("duration_ns", "time_ns"), [(MS, MS), (NEVER, 4 * TICK_NS)])
def test_samples_fill_no_more_than_a_measured_ocall(trace, duration_ns, time_ns):
    with trace, trace.ecall("ecall_run", NEVER):
        stacks = StackWriter(trace)
        ocall = stacks.taken(trace.ocall("ocall_out", duration_ns), ENTRY)
        stacks.samples(ocall, "zip:4", 3, side="host")
        stacks.samples(ocall, "send:4", 1, side="host")
    assert own_times(stack_profile(trace.path)) == {
        f"{RUN} [ocall_out] zip": time_ns * 3 // 4,
        f"{RUN} [ocall_out] send": time_ns // 4,
    }


def test_a_compilers_copies_and_parts_of_a_function_are_that_function(trace):
    with trace:
        stacks, ecall = StackWriter(trace), trace.ecall("ecall_run", MS)
        for frames in ("f:2", "f.constprop.0.isra.0:2", "f+:2 f.part.0:3", "f.cold:4", "f:2 f:2"):
            stacks.samples(ecall, f"{ENTRY} {frames}")
    assert own_times(stack_profile(trace.path)) == {f"{RUN} f": 4 * TICK_NS, f"{RUN} f f": TICK_NS}


@pytest.mark.parametrize(("whole_samples", "is_told"), [(99, True), (100, False)])
def test_the_reason_for_a_stray_broken_sample_is_left_to_json(trace, whole_samples, is_told):
    with trace:
        stacks, ecall = StackWriter(trace), trace.ecall("ecall_run", MS)
        stacks.samples(ecall, ENTRY, whole_samples)
        stacks.samples(ecall, "f:2", quality="cut")
        trace.insert("stack_gaps", image_id=1, reason="one is corrupt")
    profile = stack_profile(trace.path)
    assert (len(profile.gaps), "corrupt" in str(profile.notes)) == (1, is_told)


def test_the_margin_holds_the_truth_19_times_in_20(tmp_path):
    """Each of 200 functions has a true share of 0.5%."""
    chance = random.Random(2)
    with TraceBuilder(tmp_path / "trace.db") as trace:
        stacks, ecall = StackWriter(trace), trace.ecall("ecall_run", MS)
        for _ in range(10_000):
            stacks.samples(ecall, f"f{chance.randrange(200)}:1")
    figures = [method.figures for method in stack_profile(trace.path).methods]
    assert 182 <= sum(abs(f.own_ns - 50 * TICK_NS) <= f.own_margin_ns for f in figures) <= 198


def test_a_full_tree_keeps_the_heavy_paths_and_every_own_time(trace, monkeypatch):
    monkeypatch.setattr(sampled, "MOST_PATHS", 20)
    with trace:
        stacks, ecall = StackWriter(trace), trace.ecall("ecall_run", MS)
        for number in range(100):
            stacks.samples(ecall, f"{ENTRY} f{number}:2 leaf:3", 50 if number == 77 else 1)
    profile = stack_profile(trace.path)
    assert len(profile.paths) < 25 and "[rare-paths]" in " ".join(profile.notes)
    assert own_times(profile)[f"{RUN} f77 leaf"] == 50 * TICK_NS
    assert by_name(profile)["leaf"].figures.own_ns == 149 * TICK_NS


def test_calls_nested_past_the_limit_keep_their_time(trace):
    with trace, contextlib.ExitStack() as open_calls:
        stacks = StackWriter(trace)
        for _ in range(200):
            ecall = open_calls.enter_context(trace.ecall("ecall_run"))
            ocall = open_calls.enter_context(trace.ocall("ocall_out", tail_ns=1000))
            stacks.taken(ocall, ENTRY)
        stacks.samples(ecall, ENTRY)
    assert stack_profile(trace.path).total_ns == 200 * 1000 + TICK_NS


@pytest.mark.parametrize("chunk_rows", [7, 100_000])
def test_a_recursion_that_branches_fills_the_tree_and_loses_no_time(trace, monkeypatch, chunk_rows):
    def visit(levels):
        with trace.ecall("ecall_run", tail_ns=10) as ecall:
            for name in ("left", "right") if levels else ():
                with trace.ocall(name, tail_ns=1000) as ocall:
                    stacks.taken(ocall, ENTRY)
                    visit(levels - 1)
        stacks.samples(ecall, ENTRY)

    def of_calls():
        with open_trace(trace.path) as opened:
            found = call_stacks.own_time_by_stack(SelectedTrace(opened), chunk_rows)
            return b"".join(render_folded(opened, found)).decode().splitlines()

    with trace:
        stacks = StackWriter(trace)
        visit(6)  # 127 ecalls and 126 ocalls, all but 3 of them in two others
    monkeypatch.setattr(sampled, "BATCH_ROWS", chunk_rows)
    monkeypatch.setattr(call_stacks, "MOST_NESTED_STACKS", 250)
    assert len(of_calls()) == 253 and "[rare-paths]" not in str(of_calls())
    assert "[rare-paths]" not in str(stack_profile(trace.path).notes)

    monkeypatch.setattr(call_stacks, "MOST_NESTED_STACKS", 20)
    lines, own_ns = of_calls(), Counter()
    for stack, time_ns in map(str.split, lines):
        own_ns[stack.rpartition(";")[2]] += int(time_ns)
    assert own_ns == {"ecall_run": 127 * 10, "left": 63 * 1000, "right": 63 * 1000}
    assert len(lines) == 3 + 20 + 3 and "ecall_run;[rare-paths];left " in str(lines)
    profile = stack_profile(trace.path)
    assert len(profile.paths) < 50 and "[rare-paths]" in str(profile.notes)
    assert (profile.ocalls, profile.total_ns) == (126, 126 * 1000 + 127 * TICK_NS)


def test_memory_does_not_grow_with_samples_and_ocall_stacks(tmp_path, monkeypatch):
    monkeypatch.setattr(stack_tables, "_CHUNK_ROWS", 4096)
    monkeypatch.setattr(sampled, "BATCH_ROWS", 4096)

    def peak_bytes(count):
        with TraceBuilder(tmp_path / f"{count}.db") as trace, trace.ecall("ecall_run") as ecall:
            stacks = StackWriter(trace)
            with trace.repeat(count):
                trace.ocall("ocall_out", 1000)
            stacks.samples(ecall, ENTRY, count)
            statement = """INSERT INTO ocall_stacks
                           SELECT id, ?, 1, 'complete' FROM call_records WHERE id > 1"""
            trace.database.execute(statement, [stacks.stack(ENTRY)])
        tracemalloc.start()
        try:
            profile = stack_profile(trace.path)
            assert (profile.samples, profile.ocall_stacks) == (count, count)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(60_000) < 1.3 * peak_bytes(15_000)


def test_an_enclave_that_cannot_be_read_is_not_measured(trace):
    with trace:
        stacks = StackWriter(trace)
        stacks.samples(trace.ecall("ecall_run", 400 * MS), "", 100, quality="not measured")
        trace.insert("stack_gaps", image_id=1, reason="it is a production enclave")
    result = analysed(trace)
    assert result["stacks"]["functions"] == []
    assert {"topic": "stacks", "reason": "it is a production enclave"} in result["not_measured"]
    assert (
        result["verdict"]["details"][-1]
        == "Its functions were not measured: it is a production enclave."
    )
    assert (
        "Not measured in enclave.signed.so: it is a production enclave."
        in result["stacks"]["notes"]
    )


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE stacks SET parent_id = id",
        "UPDATE stacks SET frame_id = 999",
        "DELETE FROM methods",
        "UPDATE samples SET call_id = 99 WHERE call_id = 1",
        "UPDATE samples SET call_id = 0 WHERE call_id = 1",
        "UPDATE samples SET stack_id = 999",
        "UPDATE samples SET thread_id = 9",
        "UPDATE samples SET weight_ns = 'long'",
        "UPDATE samples SET weight_ns = -5",
        "UPDATE samples SET quality = 'good'",
        "UPDATE ocall_stacks SET call_id = 99",
        "UPDATE sampled_threads SET thread_id = 9",
        "DROP TABLE stacks",
    ],
)
def test_damage_is_refused(mixed, damage):
    with contextlib.closing(sqlite3.connect(mixed.path)) as database:
        database.executescript(damage)
    with pytest.raises(InputError, match="corrupt"):
        stack_profile(mixed.path)
