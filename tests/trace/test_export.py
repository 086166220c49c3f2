"""The text formats of `sgxperf export`, and where its output goes."""

import csv
import io
import re

import pytest

from sgxperf.analysis.calls.stacks import own_time_by_stack
from sgxperf.render.export.rows import spreadsheet_safe
from sgxperf.trace.reading import open_trace
from sgxperf.trace.selection import SelectedTrace
from support.paths import sgxperf
from support.traces import SET_OCALL, WAIT_OCALL, TraceBuilder

HOSTILE = '=1+1;@x"\\N&lt;\n\x1b[2J'


def export(path, format_name, *flags):
    return sgxperf("export", path, "--format", format_name, *flags).stdout


@pytest.fixture
def hostile(tmp_path):
    with TraceBuilder(tmp_path / "hostile.db", file="/-x.so") as trace:
        trace.thread(name="+cmd").ecall(HOSTILE, 10, site_id=trace.site("@a.c", 1))
    return trace.path


def test_folded_stacks_hold_own_time(sample):
    assert set(export(sample, "folded").splitlines()) == {
        "ecall_put 420",
        "ecall_put;ocall_seek 100",
        "ecall_put;ocall_write 250",
        "ecall_put;ocall_write;ecall_back 50",
        f"ecall_put;{WAIT_OCALL} 200",
        f"ecall_serve;{SET_OCALL} 30",
    }
    assert export(sample, "folded", "--call", "ocall_write") == "ecall_put;ocall_write 250\n"


@pytest.mark.parametrize("chunk_rows", [1, 2, 3, 5])
def test_stacks_do_not_depend_on_where_chunks_end(tmp_path, chunk_rows):
    with TraceBuilder(tmp_path / "t.db") as builder:
        other = builder.thread()
        for outer in "abcab":
            with builder.ecall(outer, tail_ns=1), other.ecall("z", tail_ns=2):
                for thread in builder.main, other, builder.main:
                    with thread.ocall("o", tail_ns=10):
                        thread.ecall("n", 100)
    with open_trace(builder.path) as trace:
        found = {
            "".join(trace.functions[id_].name for id_ in stack): own_ns
            for stack, own_ns in own_time_by_stack(SelectedTrace(trace), chunk_rows)
        }
    assert found == {
        "a": 2,
        "ao": 40,
        "aon": 400,
        "b": 2,
        "bo": 40,
        "bon": 400,
        "c": 1,
        "co": 20,
        "con": 200,
        "z": 10,
        "zo": 50,
        "zon": 500,
    }


def test_a_name_in_two_enclaves_stays_apart(tmp_path):
    with TraceBuilder(tmp_path / "t.db", file="/a.so") as trace:
        trace.ecall("init", 1)
        trace.ecall("init", 2, enclave=trace.enclave(trace.image("/b.so")))
    assert export(trace.path, "folded") == "init (a.so) 1\ninit (b.so) 2\n"


def test_dot(sample):
    dot = export(sample, "dot")
    nodes = {
        n: rest for n, *rest in re.findall(r'(f\d+) \[label="(\w+)\\n(.*?)", shape=(\w+)', dot)
    }
    assert ["ecall_put", "2 calls", "box"] in nodes.values()
    assert ["ocall_seek", "1 call", "ellipse"] in nodes.values()
    edges = re.findall(r'(f\d+) -> (f\d+) \[label="1", style=(\w+)', dot)
    assert {(nodes[a][0], nodes[b][0], style) for a, b, style in edges} == {
        ("ecall_put", "ocall_seek", "solid"),
        ("ecall_put", "ocall_write", "solid"),
        ("ecall_put", WAIT_OCALL, "solid"),
        ("ocall_write", "ecall_back", "solid"),
        ("ecall_serve", SET_OCALL, "solid"),
        ("ocall_seek", "ocall_write", "dashed"),
        ("ocall_write", WAIT_OCALL, "dashed"),
    }


def test_csv(sample):
    lines = export(sample, "csv", "--call", "ecall_*").splitlines()
    assert lines == [
        "id,kind,name,pid,tid,thread_name,enclave_id,enclave_file,parent_id,depth,offset_ns,"
        "duration_ns,status,aex_count,dispatch,site",
        "1,ecall,ecall_put,100,100,app,1,enclave.signed.so,,0,100,1000,0,1,ordinary,app.c:42",
        "4,ecall,ecall_back,100,100,app,1,enclave.signed.so,3,2,210,50,0,,ordinary,",
        "6,ecall,ecall_put,100,100,app,1,enclave.signed.so,,0,1100,20,4099,,ordinary,",
        "7,ecall,ecall_serve,100,101,worker,1,enclave.signed.so,,0,200,,,,ordinary,",
    ]


def test_hostile_names_stay_text(hostile):
    (row,) = csv.DictReader(io.StringIO(export(hostile, "csv")))
    assert row["name"] == "'=1+1;'@x\"\\N&lt;\\n\\x1b[2J"
    assert (row["thread_name"], row["enclave_file"], row["site"]) == ("'+cmd", "'-x.so", "'@a.c:1")
    assert export(hostile, "folded") == '=1+1:@x"\\N&lt:\\n\\x1b[2J 10\n'
    assert r'label="=1+1;@x\"\\N&amp;lt;\\n\\x1b[2J\n1 call"' in export(hostile, "dot")


def test_only_formulas_are_guarded():
    texts = ["a-b=c", " =1", "\t=1", "é; x"]
    assert [spreadsheet_safe(text) for text in texts] == ["a-b=c", "' =1", "\\t=1", "é; x"]


def test_defaults(sample):
    sgxperf("export", cwd=sample.parent)
    assert (sample.parent / "trace.pftrace").stat().st_size > 100


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-o out.txt", "cannot tell which format"),
        ("-o trace.db --format csv", "would overwrite an input"),
        ("-o absent/out.csv", "absent/out.csv: cannot write the export: No such file"),
        ("-o old.csv --from 1h", "no call is selected"),
        ("--format csv --from 1h", "no call is selected"),
    ],
)
def test_a_failed_export_changes_nothing(sample, flags, cause):
    (sample.parent / "old.csv").write_text("earlier")
    before = {file: file.read_bytes() for file in sample.parent.iterdir()}
    result = sgxperf("export", *flags.split(), status=2, cwd=sample.parent)
    assert (cause in result.stderr, result.stdout) == (True, "")
    assert {file: file.read_bytes() for file in sample.parent.iterdir()} == before


@pytest.mark.parametrize("format_name", ["perfetto", "folded", "dot", "csv"])
def test_an_empty_and_incomplete_trace_is_exported_with_notes(tmp_path, format_name):
    path = TraceBuilder(tmp_path / "t.db", lost_events=5).close()
    notes = sgxperf("export", path, "--format", format_name, "-o", tmp_path / "out").stderr
    assert "holds no calls" in notes
    assert "5 events were lost" in notes
