"""What the analysis, the report and the gate make of a working set."""

import contextlib
import html
import re
import shutil
import sqlite3
import subprocess
from types import SimpleNamespace

import pytest

from sgxperf.errors import InputError
from support.analysis import Result, analysed
from support.gate import Outcome, run_check
from support.paths import sgxperf
from support.programs import build_example
from support.recording import run_traced
from support.traces import ORIGIN_NS, TraceBuilder
from support.working_set import (
    pages_app,
    pages_by_enclave,
    record_pages,
    run_estimated,
    windows,
)

KIB, MIB = 1 << 10, 1 << 20


def analyze(trace, *words, status=0):
    result = sgxperf("analyze", trace, *words, status=status, cwd=trace.parent)
    return result.stdout + result.stderr


def as_json(trace, **options):
    return analysed(SimpleNamespace(path=trace), **options)


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return record_pages(tmp_path_factory.mktemp("phases"), "phases")


@pytest.fixture(scope="module")
def working_set(phases):
    return Result(analyze(phases, "--format", "json", "--epc-size", "64M"))["working_set"]


def synthetic(path, *enclaves, lost_events=0, mode="simulation", **facts):
    """Each enclave is a list of windows: start, cause and pages. It has 100 pages of heap."""
    with TraceBuilder(path, lost_events=lost_events, mode=mode) as trace:
        trace.meta(**facts)
        trace.ecall("ecall_work", 1_000_000)
        trace.measurement("working_set", "page faults")
        region = {"first_page": 0, "page_count": 100, "kind": "heap", "is_dynamic": 0}
        trace.insert("image_regions", image_id=trace.main_image.id, **region)
        for own_windows in enclaves:
            id_ = trace.enclave(size_bytes=100 * 4096).id
            for start_ns, cause, pages in own_windows:
                start_ns += ORIGIN_NS
                reason = "no mappings" if cause == "failure" else None
                trace.insert(
                    "page_windows", enclave_id=id_, start_ns=start_ns, cause=cause, reason=reason
                )
                for page in pages:
                    trace.insert("page_touches", enclave_id=id_, time_ns=start_ns + 1, page=page)
    return trace


def test_pages_are_classed_and_named(phases, working_set):
    (enclave,) = working_set["enclaves"]
    assert [working_set["pages"]] == pages_by_enclave(phases)
    classes = {use["name"]: use["pages"] for use in enclave["classes"]}
    assert sum(classes.values()) == working_set["pages"]
    assert (classes["guard"], classes["padding"]) == (0, 0)
    assert 1000 <= classes["heap"] <= 1004
    assert 40 <= classes["stack"] <= 43
    assert enclave["symbols"][0] == {"name": "lookup_table", "size_pages": 50, "pages": 50}
    assert enclave["untouched"][0]["region"] == "heap"
    assert 5000 <= enclave["untouched"][0]["size_pages"] <= 5003
    (heap,) = (strip for strip in enclave["page_map"] if strip["kind"] == "heap")
    assert (sum(heap["touched"]), sum(heap["touched_last"])) == (classes["heap"], 300)


def test_windows_set_start_up_apart(phases, working_set):
    (enclave,) = working_set["enclaves"]
    start, steady, peak = (count for _, count in windows(phases))
    assert [(w["label"], w["pages"]) for w in enclave["windows"]] == [
        *(("start", start), ("steady", steady), ("peak", peak))
    ]
    assert (enclave["fitting"], enclave["fitting_last"]) == (16384 // start, 16384 // peak)
    assert enclave["fitting_whole"] == 1
    assert max(sample["window_pages"] for sample in enclave["over_time"]) == start
    assert enclave["over_time"][-1]["window_pages"] == peak
    assert enclave["over_time"][-1]["total_pages"] == working_set["pages"]

    selected = as_json(phases, select={"phases": ["steady"]})["working_set"]
    assert (selected["pages"], selected["sizing"]) == (steady, working_set["sizing"])


def test_the_program_runs_with_the_suggested_configuration(tmp_path, phases, working_set):
    heap, stack, slots = working_set["sizing"][0]["suggestions"]
    assert (heap["current"], stack["current"], slots["current"]) == (32 * MIB, MIB, 8)
    assert 6003 * 4096 <= heap["peak"] <= 6020 * 4096
    assert 1.5 * heap["peak"] <= heap["suggested"] <= 1.5 * heap["peak"] + 64 * KIB
    assert 160 * KIB < stack["peak"] <= stack["suggested"] / 2 <= 180 * KIB
    assert (slots["peak"], slots["suggested"]) == (1, 2)

    elements = "".join(re.findall(r"<\w+>\w+</\w+>", analyze(phases, "--no-report")))
    assert elements.count("</") == 3
    config = tmp_path / "suggested.xml"
    config.write_text(f"<EnclaveConfiguration>{elements}</EnclaveConfiguration>")
    subprocess.run([pages_app(CONFIG=config), "phases"], check=True)


def test_thread_slots_follow_the_threads(tmp_path):
    working_set = as_json(record_pages(tmp_path, "threads"))["working_set"]
    slots = working_set["sizing"][0]["suggestions"][2]
    # A runtime keeps the main thread's slot for it while others are free.
    assert (len(working_set["enclaves"]), slots["peak"], slots["suggested"]) == (2, 5, 7)


def test_the_report_and_the_summary(phases, working_set):
    summary = analyze(phases, "--epc-size", "1.5 GiB")
    page = phases.with_name("report.html").read_text()
    for text in (summary, page):
        assert f"The working set is {working_set['pages']:,} pages" in text
        assert "lookup_table" in text
        assert "EPC of 1.5 GiB" in text
        assert "Where the time went" not in text
    for heading in ("Page map", "Working set over time", "Never touched", "Heap and stack peaks"):
        assert f"<h2>{heading}</h2>" in page
    assert "not an EPC size" in analyze(phases, "--epc-size", "93", status=2)


def test_distorted_timings_give_no_advice_and_are_not_compared(tmp_path):
    timed, watched = tmp_path / "timed.db", tmp_path / "watched.db"
    command = [build_example("store").app, 200]
    run_traced(command, tmp_path, env={"SGXPERF_OUTPUT": timed})
    run_estimated(command, tmp_path, env={"SGXPERF_OUTPUT": watched})
    ordinary = as_json(timed)
    assert ordinary.performance_rules()
    assert ordinary["working_set"] is None
    assert as_json(watched).performance_rules() == []

    status, text = run_check(watched, timed, "--format", "json")
    outcome = Outcome(text)
    assert (status, outcome["checks"]) == (0, [])
    assert any("distorts its timings" in note for note in outcome["notes"])
    assert {(call["base_median_ns"], call["new_median_ns"]) for call in outcome["calls"]} == {
        (None, None)
    }


@pytest.mark.parametrize(("epc_pages", "fires"), [(49, True), (50, False)])
def test_a_working_set_beyond_the_epc_is_an_estimate(tmp_path, epc_pages, fires):
    """Only windows that are open together add up."""
    first = [(0, "start", range(30)), (500, "period", range(30, 60)), (900, "end", [])]
    trace = synthetic(
        tmp_path / "t.db", first, [(100, "start", range(20))], [(900, "start", range(30))]
    )
    result = analysed(trace, epc_bytes=epc_pages * 4096)
    assert (result["working_set"]["pages"], result["working_set"]["peak_pages"]) == (110, 50)
    assert [f["title"][:8] for f in result.findings("paging")] == ["Estimate"] * fires


@pytest.mark.parametrize(
    ("mode", "recorded_pages", "given_pages", "source", "pages", "words"),
    [
        ("hardware", 1 << 24, None, "recorded", 1 << 24, "the machine's EPC of 64 GiB"),
        ("hardware", 29, None, "recorded", 29, "the machine's EPC of 116 KiB"),
        ("hardware", 1 << 24, 29, "given", 29, "an EPC of 116 KiB"),
        ("hardware", None, None, "unrecorded", 23_936, "does not hold the size"),
        ("simulation", 29, None, "simulated", 23_936, "not on SGX hardware. 93.5 MiB holds for"),
    ],
)
def test_which_epc_is_used(tmp_path, mode, recorded_pages, given_pages, source, pages, words):
    facts = {"epc_bytes": recorded_pages * 4096} if recorded_pages else {}
    trace = synthetic(tmp_path / "t.db", [(0, "start", range(30))], mode=mode, **facts)
    flags = ["--epc-size", f"{given_pages * 4}K"] if given_pages else []
    result = analysed(trace, epc_bytes=given_pages and given_pages * 4096)
    found, is_assumed = result["working_set"], pages == 23_936
    assert (found["epc_source"], found["epc_bytes"]) == (source, pages * 4096)
    assert (found["epc_is_assumed"], found["enclaves"][0]["fitting"]) == (is_assumed, pages // 30)
    assert len(result.findings("paging")) == (pages < 30)
    summary = " ".join(analyze(trace.path, *flags).split())
    for text in (summary, html.unescape((tmp_path / "report.html").read_text())):
        assert words in text
        assert ("before Ice Lake" in text) == is_assumed


def test_a_gap_rules_suggestions_out(tmp_path):
    whole = [(0, "start", range(30))]
    assert analysed(synthetic(tmp_path / "whole.db", whole))["working_set"]["sizing"]
    assert not analysed(synthetic(tmp_path / "lost.db", whole, lost_events=1))["working_set"][
        "sizing"
    ]
    failed = analysed(synthetic(tmp_path / "failed.db", [*whole, (50, "failure", [])]))
    assert not failed["working_set"]["sizing"]
    assert "at least 30 pages" in failed["verdict"]["headline"]


def test_a_range_without_metadata_or_calls(tmp_path, phases):
    trace = shutil.copy(phases, tmp_path / "trace.db")
    with contextlib.closing(sqlite3.connect(trace)) as database:
        for table in ("image_regions", "call_records", "long_stretches"):
            database.execute(f"DELETE FROM {table}")
        database.commit()
    assert "of range" in analyze(trace)
    assert "<h2>Page map</h2>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("page", [100, -1, "text", 1.5])
def test_an_impossible_page_is_refused(tmp_path, page):
    with pytest.raises(InputError, match="corrupt"):
        analysed(synthetic(tmp_path / "trace.db", [(0, "start", [page])]))
