"""What docs/trace-format.md and docs/export.md show works as they say."""

import os
import re
import subprocess

import sgxperf
from support.manual import blocks, text_of
from support.paths import BIN
from support.traces import SET_OCALL, WAIT_OCALL

FORMAT, EXPORT = "trace-format.md", "export.md"


def documented(page, heading):
    """The names in the first column of the section's table."""
    section = text_of(page).partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE))))


def test_queries(sample):
    with sgxperf.open(sample) as trace:
        answers = [[tuple(r.values()) for r in trace.query(sql)] for sql in blocks(FORMAT, "sql")]
    in_window, slowest, callees, failed, per_second, asleep, unused = answers
    assert sum(count for _, count in in_window) == 8
    assert slowest[0] == ("ecall_put", 100, 1_000, 1e-7)
    assert {("ecall_put", WAIT_OCALL, 1), ("ecall_serve", SET_OCALL, 1)} < set(callees)
    assert failed == [("ecall_put", "0x1003", 1), ("ecall_serve", "never returned", 1)]
    assert (per_second, asleep, unused) == ([(0, 8)], [("ecall_put", 1, 200)], [("ecall_unused",)])


def test_every_table_and_column_is_documented(sample):
    with sgxperf.open(sample) as trace:
        tables = trace.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        (call,) = trace.query("SELECT * FROM calls LIMIT 1")
    assert documented(FORMAT, "Tables") == {table["name"] for table in tables}
    assert documented(FORMAT, "The view `calls`") == set(call)
    assert documented(EXPORT, "CSV") == set(sgxperf.Call._fields)


def test_commands(sample):
    script = "".join(blocks(FORMAT, "sh") + blocks(EXPORT, "sh"))
    environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
    output = subprocess.check_output(["sh", "-ec", script], cwd=sample.parent, env=environment)
    assert re.search(rb"ecall +ecall_put +2\n", output)
    written = {file.name for file in sample.parent.iterdir() if file.stat().st_size}
    exports = {"trace.pftrace", "stacks.folded", "trace.pprof", "calls.dot", "calls.csv"}
    assert written == {"trace.db", *exports}


def test_python(sample, monkeypatch, capsys):
    monkeypatch.chdir(sample.parent)
    (code,) = blocks(EXPORT, "python")
    exec(code, {})
    total, count, longest = capsys.readouterr().out.splitlines()
    assert (total, count) == ("400", "[{'count': 4}]")
    assert "'ecall_put': 1000" in longest
