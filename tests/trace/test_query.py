"""`sgxperf query` and the Python API."""

import json
import os
import signal
import subprocess
import sys

import pytest

import sgxperf as package
from support.paths import BIN, sgxperf
from support.traces import TraceBuilder

ODD_VALUES = "SELECT '=a' || char(27) AS x, -5 AS x, NULL AS n, x'00ff' AS b, 1e999 AS big"


@pytest.mark.parametrize(
    ("format_name", "expected"),
    [
        ("text", "x       x:2     n  b     big\n=a\\x1b   -5  NULL  00ff  inf\n"),
        ("csv", "x,x:2,n,b,big\n'=a\\x1b,-5,,00ff,inf\n"),
        ("json", '[\n  {"x": "=a\\u001b", "x:2": -5, "n": null, "b": "00ff", "big": "inf"}\n]\n'),
    ],
)
def test_formats(sample, format_name, expected):
    assert sgxperf("query", sample, ODD_VALUES, "--format", format_name).stdout == expected


@pytest.mark.parametrize("count", [0, 2_500])
def test_no_rows_and_many_from_a_file_saved_on_windows(sample, count):
    sql = f"\ufeffWITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r LIMIT {count})\r\n"
    result = sgxperf("query", sample, "-", "--format", "json", input=sql + "SELECT * FROM r;\r\n")
    assert json.loads(result.stdout) == [{"n": n} for n in range(count)]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("DELETE FROM call_records", "can only read"),
        ("UPDATE calls SET name = 1", "can only read"),
        ("DROP TABLE marks", "can only read"),
        ("CREATE TEMP TABLE t (x)", "can only read"),
        ("ATTACH 'other.db' AS other", "can only read"),
        ("VACUUM INTO 'other.db'", "can only read"),
        ("PRAGMA journal_mode = WAL", "can only read"),
        ("SELECT 1; DELETE FROM marks", "one statement"),
        ("SELECT nothing_ FROM calls", "no such column: nothing_"),
        ("SELECT json('{')", "the query failed: malformed JSON"),
        ("SELECT abs(-9223372036854775807 - (id > 3)) FROM calls", "failed: integer overflow"),
        ("SELECT malformed", "the query failed: no such column"),
        ("-- only a comment", "is empty"),
    ],
)
def test_what_is_refused_changes_nothing(sample, sql, cause, monkeypatch):
    monkeypatch.chdir(sample.parent)
    before = sample.read_bytes()
    with package.open(sample) as trace, pytest.raises(package.InputError, match=cause):
        trace.query(sql)
    assert (list(sample.parent.iterdir()), sample.read_bytes()) == ([sample], before)


@pytest.mark.parametrize(
    "sql", ["PRAGMA table_info(marks)", "SELECT * FROM pragma_table_info('marks')"]
)
def test_tables_can_be_described(sample, sql):
    assert [row["name"] for row in package.open(sample).query(sql)] == ["time_ns", "kind", "name"]


def test_damage_is_not_blamed_on_the_query(sample):
    with package.open(sample) as trace:
        (marks,) = trace.query("SELECT rootpage FROM sqlite_master WHERE name = 'marks'")
    with sample.open("r+b") as file:
        file.seek(4096 * (marks["rootpage"] - 1))
        file.write(bytes(4096))
    assert "trace is corrupt" in sgxperf("query", sample, "SELECT * FROM marks", status=2).stderr


def test_an_endless_query_can_be_interrupted(sample):
    sql = """WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r)
             SELECT n FROM r WHERE n < 1500"""
    with subprocess.Popen(
        [BIN / "sgxperf", "query", sample, sql],
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONUNBUFFERED": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 128 + signal.SIGINT
        finally:
            process.kill()


def test_importing_the_package_loads_nothing():
    code = (
        "import sys, sgxperf; print([m for m in sys.modules if m.startswith(('sgxperf', 'num'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"['sgxperf']\n"


def test_calls(sample):
    with package.open(str(sample)) as trace:
        (call,) = trace.calls(package.Selection(threads=101, calls="ecall_*"))
        assert trace.tables.threads[2].name == "worker"
    assert isinstance(call, package.Call)
    assert (call.name, call.offset_ns, call.duration_ns) == ("ecall_serve", 200, None)
    for use in lambda: list(trace.calls()), lambda: trace.query("SELECT 1"):
        with pytest.raises(ValueError, match="closed"):
            use()


def test_frames_keep_integers_exact_beside_missing_values(sample):
    trace = package.open(sample)
    frame = trace.calls_frame()
    assert list(frame.columns) == list(package.Call._fields)
    assert frame.duration_ns.isna().tolist() == [False] * 6 + [True, False]
    assert (str(frame.duration_ns.dtype), frame.duration_ns.sum()) == ("Int64", 1_700)
    frame = trace.query_frame("SELECT ? AS n UNION ALL SELECT NULL", [2**60 + 1])
    assert (frame.n[0], frame.n.isna()[1]) == (2**60 + 1, True)


def test_only_frames_need_pandas(sample, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    trace = package.open(sample)
    assert len(list(trace.calls())) == 8
    with pytest.raises(ImportError, match="pip install pandas"):
        trace.calls_frame()


def test_an_edl_names_the_calls(tmp_path):
    edl = tmp_path / "e.edl"
    edl.write_text("enclave { trusted { public void put(); }; };")
    with TraceBuilder(tmp_path / "t.db", ecalls=[0]) as builder:
        builder.ecall(0, 10)
    for given in edl, [str(edl)], {"enclave.signed.so": edl}:
        assert [call.name for call in package.open(builder.path, given).calls()] == ["put"]


def test_a_query_never_answers_from_a_newer_recording(sample):
    with package.open(sample) as trace:
        sample.rename(f"{sample}.old")
        TraceBuilder(sample).close()
        with pytest.raises(package.InputError, match="changed"):
            trace.query("SELECT count(*) FROM calls")


def test_one_run_of_the_statement_serves_every_output(sample, tmp_path):
    sql = "SELECT random() AS n, x'00ff' AS b, NULL AS none FROM calls LIMIT 3"
    files = [tmp_path / "a.json", tmp_path / "b.json"]
    printed = sgxperf("query", sample, sql, "-o", files[0], "-o", files[1], "--format", "json")
    assert len(json.loads(printed.stdout)) == 3
    assert {file.read_text() for file in files} == {printed.stdout}
