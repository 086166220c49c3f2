"""What a release stored still opens, and what it offered is still there.

format-1/ was written by commit 7776f96: two traces of the examples on the stand-in (dumped as SQL,
with neutral paths), a baseline, its flags and its JSON keys. Never write these files again.
"""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from sgxperf.commands import parser_of
from support.paths import sgxperf
from support.traces import TraceBuilder

STORED = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    for dump in STORED.glob("*.sql"):
        with contextlib.closing(sqlite3.connect(folder / f"{dump.stem}.db")) as database:
            database.executescript(dump.read_text("utf-8"))
    return folder


@pytest.fixture(scope="module")
def analyses(traces):
    def analysed(name):
        words = [f"{name}.db", "--format", "json", "-o", f"{name}.html"]
        return json.loads(sgxperf("analyze", *words, cwd=traces).stdout)

    return {name: analysed(name) for name in ("calls", "functions-and-pages")}


def key_paths(value, prefix=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield prefix + key
            yield from key_paths(inner, f"{prefix}{key}.")
    elif isinstance(value, list):
        for inner in value:
            yield from key_paths(inner, prefix)


def test_its_calls_are_read_whole(traces, analyses):
    calls = {
        call["name"]: (call["count"], call["median_ns"]) for call in analyses["calls"]["calls"]
    }
    assert (calls["ocall_read_page"], calls["ocall_write"]) == ((129, 1513), (20, 5961))
    assert sum(count for count, _ in calls.values()) == 174
    assert "ocall_lseek" in (traces / "calls.html").read_text("utf-8")
    assert len(sgxperf("export", "calls.db", "--format=csv", cwd=traces).stdout.splitlines()) == 175


def test_its_functions_and_pages_are_read_whole(analyses):
    analysis = analyses["functions-and-pages"]
    assert analysis["working_set"]["pages"] == 18
    counts = {each["name"]: each["calls"] for each in analysis["methods"]["functions"]}
    assert (counts["read_block"], counts["write_block"], counts["allocate_request"]) == (10, 2, 12)


def test_its_baseline_still_gates(traces):
    sgxperf("check", STORED / "baseline.json", "calls.db", cwd=traces)
    sgxperf("check", "functions-and-pages.db", STORED / "baseline.json", cwd=traces, status=1)


def test_its_json_keys_remain(analyses):
    present = set(key_paths(list(analyses.values())))
    assert set((STORED / "json-keys.txt").read_text().split()) - present == set()


def test_its_flags_remain():
    for command, *flags in map(str.split, (STORED / "flags.txt").read_text().splitlines()):
        assert set(flags) - set(parser_of(command)._option_string_actions) == set()


def test_its_views_keep_their_columns(traces, tmp_path):
    def columns(trace):
        sql = "SELECT v.name, c.name FROM sqlite_master v, pragma_table_info(v.name) c"
        with contextlib.closing(sqlite3.connect(trace)) as database:
            return set(database.execute(f"{sql} WHERE v.type = 'view'"))

    released = columns(traces / "calls.db")
    assert ("calls", "aex_count") in released
    assert released - columns(TraceBuilder(tmp_path / "new.db").close()) == set()
