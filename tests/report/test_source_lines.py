"""Findings show the source around their cause, when asked to."""

import html
import os
import re
import shutil

import pytest

from support.paths import ROOT, sgxperf
from support.profiles import StackWriter, stack_profile
from support.programs import build_example
from support.reports import write_report
from support.traces import TraceBuilder

LINES = [f"line_{number}();" for number in range(1, 31)]
LINES[11] = "\tif (a < b && c) /* </pre><script> é */"


def hot_trace(folder, file):
    with TraceBuilder(folder / "trace.db") as trace:
        stacks = StackWriter(trace, {"parse": str(file)})
        for _ in range(50):
            stacks.samples(trace.ecall("ecall_run", 8_000_000), "ecall_run:1 parse:12", 2)
    return trace.path


def marked(page):
    return [
        (int(number), html.unescape(text))
        for number, text in re.findall(r'<mark data-line="(\d+)">(.*?)</mark>', page.read_text())
    ]


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "src" / "parser.c"
    path.parent.mkdir()
    path.write_text("\n".join(LINES) + "\n")
    os.utime(path, (0, 0))
    return path


def test_source_enters_the_page_only_on_request(tmp_path, source):
    trace = hot_trace(tmp_path, source)
    assert "line_11" not in write_report(trace).read_text()
    page = write_report(trace, "--source")
    assert marked(page) == [(12, LINES[11])]
    assert re.findall(r"line_(\d+)", page.read_text()) == ["9", "10", "11", "13", "14", "15"]
    assert "newer than the trace" not in page.read_text()


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_as_windows_saves_it_gives_the_same_lines(tmp_path, source, encoding, ending):
    source.write_bytes(ending.join(["\f", *LINES[1:]]).encode(encoding))
    assert marked(write_report(hot_trace(tmp_path, source), "--source")) == [(12, LINES[11])]


def test_moved_source_is_found_by_the_longest_end_of_its_path(tmp_path, source):
    (tmp_path / "parser.c").write_text("other();\n" * 30)
    trace = hot_trace(tmp_path, "/build/gone/src/parser.c")
    assert "was not found" in write_report(trace, "--source").read_text()
    assert marked(write_report(trace, "--source-dir", tmp_path)) == [(12, LINES[11])]


def test_a_recorded_path_of_any_depth_is_searched_by_its_end(tmp_path, source):
    trace = hot_trace(tmp_path, "/gone" * 20_000 + "/src/parser.c")
    assert marked(write_report(trace, "--source-dir", tmp_path)) == [(12, LINES[11])]


def test_a_file_that_changed_since_is_marked(tmp_path, source):
    trace = hot_trace(tmp_path, source)
    os.utime(source, (0, trace.stat().st_mtime + 60))
    assert "newer than the trace" in write_report(trace, "--source").read_text()


@pytest.mark.parametrize("name", ["key.pem", "link.c"])
def test_a_trace_cannot_have_other_files_copied(tmp_path, source, name):
    (tmp_path / "link.c").symlink_to(source.rename(tmp_path / "key.pem"))
    page = write_report(hot_trace(tmp_path, tmp_path / name), "--source").read_text()
    assert "was not found" in page
    assert "line_11" not in page


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--source-dir", "nowhere"], "not a folder"), (["--source", "--no-report"], "only into")],
)
def test_a_request_that_cannot_be_met_is_refused(tmp_path, source, flags, words):
    result = sgxperf("analyze", hot_trace(tmp_path, source), *flags, cwd=tmp_path, status=2)
    assert words in result.stderr


def test_a_real_finding_shows_the_line_that_makes_its_ocall_and_its_declaration(tmp_path):
    example, trace = ROOT / "examples" / "allocation", tmp_path / "trace.db"
    sgxperf("record", "--stacks", "-o", trace, "--", build_example("allocation").app)
    moved = shutil.copytree(example, tmp_path / "moved")
    page = write_report(trace, "--edl", example / "enclave.edl", "--source-dir", moved)
    call, declared = (line for line in marked(page) if "ocall_malloc" in line[1])
    for name, (number, text) in {"enclave.c": call, "enclave.edl": declared}.items():
        assert (example / name).read_text().splitlines()[number - 1] == text


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    files = {"a": "/p/net/util.c", "b": "/p/db/util.c", "c": "/p/x/../db/util.c", "d": "/p/one.c"}
    with TraceBuilder(tmp_path / "trace.db") as trace:
        stacks, ecall = StackWriter(trace, files), trace.ecall("ecall_run", 10**9)
        for name in files:
            stacks.samples(ecall, f"{name}:7", 20)
    methods = stack_profile(trace.path).methods
    assert {method.frame.name: method.lines[0].source.short for method in methods} == {
        "a": "net/util.c:7",
        "b": "db/util.c:7",
        "c": "db/util.c:7",
        "d": "one.c:7",
    }
    assert '"a","net/util.c:1"' in write_report(trace.path).read_text()
