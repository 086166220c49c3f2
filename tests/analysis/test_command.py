"""`sgxperf analyze` and `sgxperf explain`, as a user runs them."""

import os
import re
import subprocess

import jsonschema
import pytest

from sgxperf.diagnosis.config import load_config
from sgxperf.diagnosis.weights import WEIGHTS
from sgxperf.errors import InputError
from sgxperf.rules import RULES
from support.analysis import SCHEMA, analysed, analyze_command
from support.paths import BIN, ROOT, SHARED, needs_shared, sgxperf
from support.traces import NEVER, TraceBuilder


@pytest.fixture
def busy(trace):
    with trace:
        trace.ecall("ecall_once", 90_000)
        with trace.repeat(100):
            trace.ecall("ecall_add", 4_000, gap_ns=500)
    return trace.path


def summary(path, *flags, **environment):
    words = ("analyze", path, "--no-report", *flags)
    return sgxperf(*words, env={**os.environ, "COLUMNS": "80", **environment}).stdout


def test_the_first_screen(busy):
    assert summary(busy).splitlines()[:22] == [
        "app: 101 ecalls and 0 ocalls in 540 µs (hardware). The trace is complete.",
        "",
        "Transitions take at most 75% of the run: ecall_add is called 99 times in quick",
        "succession.",
        "First, batch the calls of ecall_add: that saves about 396 µs, if the calls are",
        "independent.",
        "",
        "Where the time went",
        "  enclave creation    not measured",
        "  work inside        86.0 µs   16%  █████",
        "  transitions         404 µs   75%  ██████████████████████",
        "  ocall work            0 ns    0%",
        "  lock waits            0 ns    0%",
        "  outside            50.0 µs    9%  ███",
        "  A transition costs at most 4.00 µs, estimated from the quickest calls of",
        "  ecall_add.",
        "",
        "What to fix",
        "  1. Batch the calls of ecall_add [sisc]",
        "     Saves 396 µs, 73% of the run: 3.7× as fast, with 99 fewer transitions. At",
        "     stake: 396 µs.",
        "     99 of its 100 calls follow the one before closely, after 500 ns on average.",
    ]


def test_the_report_is_written_unless_json_is_asked_for(busy):
    folder = busy.parent
    analyze_command(busy, cwd=folder)
    assert not (folder / "report.html").exists()
    result = subprocess.run([BIN / "sgxperf-analyze"], cwd=folder, capture_output=True, text=True)
    assert result.stderr.startswith("sgxperf: wrote report.html. Next: sgxperf explain sisc")
    assert "ecall_add" in (folder / "report.html").read_text()


def test_the_report_never_overwrites_the_trace(busy):
    before = busy.read_bytes()
    assert "overwrite" in sgxperf("analyze", busy, "-o", busy, status=2).stderr
    assert busy.read_bytes() == before


def test_only_a_named_report_must_be_written(busy):
    (busy.parent / "report.html").mkdir()  # unlike a read-only folder, this stops root too
    result = sgxperf("analyze", cwd=busy.parent)
    assert "warning: report.html: cannot write" in result.stderr
    assert "What to fix" in result.stdout and "wrote" not in result.stderr
    sgxperf("analyze", "-o", "report.html", cwd=busy.parent, status=2)


def test_several_processes_with_one_name_and_no_time_of_creation(trace):
    with trace:
        process = trace.process(executable="/opt/other/app")
        for thread in (trace.main, trace.thread(process, trace.enclave(process=process))):
            thread.ecall("ecall_add", 4_000)
    text = summary(trace.path, "--all")
    assert text.startswith("app: ")
    assert re.search(r"thread +time +on path +crossing", text)
    assert "enclave creation (the recorder" in " ".join(text.split())


def test_a_projection_is_labelled(busy):
    assert "Projection, not a measurement" in summary(busy, "--target", "i9-9900K")


def test_min_count_hides_calls_and_their_findings(busy):
    assert [c["name"] for c in analyze_command(busy, "--min-count", 2)["calls"]] == ["ecall_add"]
    assert analyze_command(busy, "--min-count", 101)["findings"] == []


def test_gaps_in_the_trace_come_first_and_names_stay_text(tmp_path):
    with TraceBuilder(tmp_path / "trace.db", lost_events=7) as trace:
        trace.mark("phase", "[bold]\x1b[2J")
        trace.ecall("[/red]\x1b[31mé", 100)
        trace.ecall("ecall_hang", NEVER)
    text = summary(trace.path, "--all", PYTHONIOENCODING="ascii")
    assert "incomplete: 7 events lost; 1 call never returned." in " ".join(text.split()[:30])
    assert r"[/red]\x1b[31m\xe9" in text and r"[bold]\x1b[2J" in text and "\x1b" not in text


def test_a_trace_without_calls_gives_the_likely_reasons(trace):
    with trace:
        trace.update("enclaves", 1, status=0x2006)
    text = sgxperf("analyze", trace.path, cwd=trace.path.parent).stdout
    assert "holds no calls" in text and "SGX_ERROR_NO_DEVICE" in text and "SGX_MODE=SIM" in text


def test_a_trace_with_no_rows_at_all(trace):
    with trace:
        for table in ("threads", "enclaves", "images", "processes"):
            trace.database.execute(f"DELETE FROM {table}")
    assert "No enclave was created" in analysed(trace)["verdict"]["details"][0]


def test_weights_come_from_the_working_directory_and_flags_override_them(busy):
    (busy.parent / "sgxperf.toml").write_text("[weights]\nsuccessive.share = 1\n")
    assert analyze_command(busy, cwd=busy.parent).performance_rules() == ["short-call"]
    flags = ["--weight", "successive.share=0.5"]
    assert analyze_command(busy, *flags, cwd=busy.parent).performance_rules() == ["sisc"]


@pytest.mark.parametrize(
    "data",
    [
        b'[weights]\n"ssc.share" = 0.5',
        b"\xef\xbb\xbf[weights.ssc]\r\nshare = 0.5\r\n",
        b"# \xb5s\n[weights]\nssc.share = 0.5",
        "[weights]\nssc.share = 0.5".encode("utf-16"),
    ],
)
def test_a_configuration_as_editors_save_it(tmp_path, data):
    (tmp_path / "a.toml").write_bytes(data)
    assert load_config(tmp_path / "a.toml").weights["ssc.share"] == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[weight]", r"unknown key 'weight'.*\[weights\]"),
        ("[weights]\nssc.share = 35", "ssc.share must be a number from 0 to 1,"),
        ("weights = 3", "must be a table"),
        ("[weights]\nssc.shar = 1", "no weight 'ssc.shar'.*ssc.share"),
        ("[weights]\nssc.share = nan", "must be a number"),
        ("[weights]\nssc.share = true", "must be a number"),
        ("[weights]\nssc.share = 0,5", "line 2"),
        ("a = " + "[" * 5000, "nest"),
    ],
    ids=range(8),
)
def test_a_bad_configuration_is_an_error(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=r"a\.toml") as error:
        load_config(tmp_path / "a.toml")
    assert re.search(message, f"{error.value} {error.value.hint}")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--weight", "edge.threshold"], "must be a number"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--transition-ns", "-1"], "whole number"),
        (["--fix-edl"], "--edl"),
        (["--fix-edl", "--edl", "a.edl", "--call", "ecall_add"], "no selection"),
        (["other.db"], "only --fix-edl"),
    ],
)
def test_bad_flags(busy, flags, message):
    assert message in sgxperf("analyze", busy, *flags, status=2).stderr


def test_explain():
    assert "successive.share = 0.35" in sgxperf("explain", "sdsc").stdout
    assert set(RULES) <= set(sgxperf("explain").stdout.split())
    assert set(WEIGHTS) <= set(sgxperf("explain", "weights").stdout.split())
    assert "Did you mean user-check?" in sgxperf("explain", "user_check", status=2).stderr


def test_the_schema_is_valid_and_the_docs_name_every_rule():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    docs = (ROOT / "docs" / "rules.md").read_text()
    assert [rule for rule in RULES if f"| `{rule}` |" not in docs] == []


@needs_shared
def test_the_traces_of_the_original_give_their_findings():
    folder = SHARED / "traces-2018"
    merge = analyze_command(folder / "merge.db").finding("sdsc")
    assert (merge["calls"], merge["advice"][0]) == (["ocall_lseek", "ocall_write"], "merge")
    flags = ["--edl", folder / "probe.edl", "-I", ROOT / "standin" / "include"]
    nested = analyze_command(folder / "nested.db", *flags)
    assert nested.finding("private-ecall")["calls"] == ["ecall_callback"]
    assert nested.finding("unused-allow")["calls"] == ["ocall_notify", "ecall_empty"]
    assert analyze_command(folder / "locks.db").performance_rules() == ["ssc"]
