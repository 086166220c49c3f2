"""Calls that share a name, in two enclaves or through a linker's folding, stay apart."""

import json
import shutil
from pathlib import Path

import pytest

from support.analysis import analysed, analyze_command
from support.paths import sgxperf
from support.programs import build_program
from support.traces import TraceBuilder

HABITS = Path(__file__).with_name("programs") / "habits"


def ping_two(trace, files=("/a/keys.so", "/a/books.so")):
    with trace:
        for file, count in zip(files, (500, 3), strict=True):
            enclave = trace.enclave(trace.image(file))
            with trace.repeat(count):
                trace.ecall("ecall_ping", 4_000, gap_ns=100, enclave=enclave)
    return trace


def test_a_finding_names_its_enclave_and_json_keeps_the_plain_names(trace):
    result = analysed(ping_two(trace))
    finding = result.finding("sisc")
    assert finding["title"] == "Batch the calls of ecall_ping (keys.so)"
    assert (finding["calls"], finding["enclave_files"]) == (["ecall_ping"], ["keys.so"])
    rows = [(call["name"], call["enclave_file"], call["count"]) for call in result["calls"]]
    assert rows == [("ecall_ping", "keys.so", 500), ("ecall_ping", "books.so", 3)]


def test_a_lone_enclave_goes_without_saying(trace):
    with trace, trace.repeat(500):
        trace.ecall("ecall_ping", 4_000, gap_ns=100)
    assert analysed(trace).finding("sisc")["title"] == "Batch the calls of ecall_ping"


def test_files_of_one_name_are_told_apart_by_their_folders(trace):
    result = analysed(ping_two(trace, ("/opt/keys/e.so", "/opt/books/e.so")))
    assert [call["enclave_file"] for call in result["calls"]] == ["keys/e.so", "books/e.so"]


def test_every_output_names_the_enclave(trace, tmp_path):
    path, report = ping_two(trace).path, tmp_path / "report.html"
    rows = [line.split() for line in sgxperf("analyze", path, "-o", report).stdout.splitlines()]
    assert [row[1:3] for row in rows if row[:1] == ["ecall_ping"] and row[1].endswith(".so")] == [
        ["keys.so", "500"],
        ["books.so", "3"],
    ]
    sgxperf("export", path, "--format", "perfetto", "-o", tmp_path / "trace.pftrace")
    for output in (report, tmp_path / "trace.pftrace"):
        assert b"ecall_ping (books.so)" in output.read_bytes()
    assert "(keys.so)" in sgxperf("analyze", path, "--format", "sarif").stdout


@pytest.mark.skipif(not shutil.which("ld.gold"), reason="needs a linker that folds functions")
def test_folded_bridges_lose_their_names_until_the_edl_is_given(tmp_path):
    flags = {"APP_CFLAGS": "-ffunction-sections", "APP_LDFLAGS": "-fuse-ld=gold -Wl,--icf=all"}
    program, trace = build_program(HABITS, **flags), tmp_path / "trace.db"
    sgxperf("record", "-o", trace, "--", program.app, "halves")

    def counts(result):
        return {c["name"]: c["count"] for c in result["calls"] if c["kind"] == "ocall"}

    assert counts(analyze_command(trace)) == {"ocall#6": 2, "ocall#7": 1}
    screen = " ".join(sgxperf("analyze", trace, "--no-report").stdout.split())
    assert "the linker folded 2 identical bridges; --edl tells them apart" in screen
    assert "stripped" not in screen
    query = "SELECT DISTINCT name FROM calls WHERE kind = 'ocall' ORDER BY 1"
    rows = json.loads(sgxperf("query", trace, query, "--format", "json").stdout)
    assert [row["name"] for row in rows] == ["ocall#6", "ocall#7"]

    named = analyze_command(trace, "--edl", program.edl)
    assert counts(named) == {"ocall_left": 2, "ocall_right": 1}
    assert "folded" not in str([named["warnings"], named["not_measured"]])


def test_an_earlier_recorders_shared_name_is_not_believed(tmp_path):
    ocalls = ["ocall_left", "ocall_right", "ocall_up"]
    with TraceBuilder(tmp_path / "t.db", ocalls=ocalls) as trace, trace.ecall("ecall_run"):
        for name in ocalls:
            trace.ocall(name, 100)
        trace.update("functions", 1, name="ocall_right")
    result = analysed(trace)
    assert {c["name"] for c in result["calls"]} == {"ecall_run", "ocall#0", "ocall#1", "ocall_up"}
    assert "bridges of ocall#0 and ocall#1" in result["warnings"][0]
