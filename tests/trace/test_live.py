"""A live trace is read in place, at one moment."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time

import pytest

import sgxperf as package
from sgxperf.errors import InputError
from sgxperf.trace import live
from sgxperf.trace.columns import NONE, AexEvents, Calls
from sgxperf.trace.reading import open_trace
from sgxperf.trace.recording import bring_up_to_date, send_mark
from support.paths import BIN, sgxperf
from support.recording import assert_whole, let_continue, started_scenario, usual_calls
from support.traces import NEVER, TraceBuilder

COUNT = "SELECT count(*) AS n FROM calls"


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.db"


@pytest.fixture
def writer(trace):
    """Its calls are still in the write-ahead log."""
    writer = TraceBuilder(trace, finished=False)
    writer.database.executescript("PRAGMA journal_mode = WAL")
    writer.ecall("ecall_serve", NEVER)
    writer.database.commit()
    yield writer
    writer.database.close()


def add_call(writer):
    writer.thread().ecall("ecall_new", 10).aex(5)
    writer.database.execute("UPDATE call_records SET duration_ns = 5 WHERE id = 1")
    writer.database.commit()
    writer.database.execute("PRAGMA wal_checkpoint").fetchall()


def test_every_way_of_reading_sees_the_same_moment(writer, trace):
    with package.open(trace) as opened:
        tables = opened.tables
        assert (tables.database, tables.is_finished) == (trace, False)
        for _ in range(2):
            add_call(writer)
            assert Calls.joined(tables.calls()).duration_ns.tolist() == [NONE]
            assert len(AexEvents.joined(tables.aex_events())) == 0
            assert opened.query(COUNT) == [{"n": 1}]
            assert opened.methods() is None
            with pytest.raises(InputError, match="can only read"):
                opened.query("COMMIT")
    with open_trace(trace) as later:
        assert Calls.joined(later.calls()).duration_ns.tolist() == [5, 10, 10]
        assert len(AexEvents.joined(later.aex_events())) == 2


def test_a_commit_between_the_two_connections_does_not_part_them(writer, trace, monkeypatch):
    share_moment, attempts = live.share_moment, []

    def share_amid_commits(connection, begin_other):
        def begin_and_commit():
            attempts.append(begin_other())
            if len(attempts) <= 2:
                add_call(writer)
            return attempts[-1]

        share_moment(connection, begin_and_commit)

    monkeypatch.setattr(live, "share_moment", share_amid_commits)
    with open_trace(trace) as opened:
        assert len(Calls.joined(opened.calls())) == opened.call_count == 3


def test_live_and_finished_calls_are_read_alike(writer, trace):
    with writer.thread().ecall("ecall_put", 900, status=0x1006) as call:
        writer.update("call_records", call.id, aex_count=1 << 40, dispatch=2)
    writer.database.commit()
    with open_trace(trace) as opened:
        while_live = Calls.joined(opened.calls(1))
    with open_trace(writer.close()) as opened:
        assert not opened.snapshot.held
        afterwards = Calls.joined(opened.calls())
    for name in Calls.names():
        assert getattr(while_live, name).tolist() == getattr(afterwards, name).tolist()


def test_an_impossible_call_is_refused_while_live(writer, trace):
    writer.update("call_records", 1, start_ns="soon")
    writer.database.commit()
    with open_trace(trace) as opened, pytest.raises(InputError, match="impossible start_ns"):
        list(opened.calls())


@pytest.mark.parametrize(
    "words", [("query", COUNT), ("analyze", "--no-report"), ("export", "--format=csv")]
)
def test_a_command_writes_no_copy(tmp_path, trace, words):
    with started_scenario(tmp_path, "many_then_meet", 0):
        assert trace.stat().st_size > 100_000
        limited = ["prlimit", "--fsize=100000", BIN / "sgxperf", words[0], trace, *words[1:]]
        result = subprocess.run(limited, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert ("300" if words[0] == "query" else "ecall_tick") in result.stdout


def test_a_recording_may_end_while_it_is_read(tmp_path, trace):
    with started_scenario(tmp_path, "many_then_meet", 20_000) as program:
        with open_trace(trace) as opened:
            shutil.copy(trace, tmp_path / "copy")  # closing it drops the locks that SQLite took
            let_continue(program)
            let_continue(program)
            assert live.has_shared_log(trace)
            assert sgxperf("query", trace, COUNT, "--format=csv").stdout.split() == ["n", "40300"]
            assert len(Calls.joined(opened.calls())) == 300
        assert [path.name for path in tmp_path.glob("trace.db*")] == ["trace.db"]
    assert_whole(trace, {"ecall_tick": 20_100, "ocall_tick": 20_200})


def test_a_held_moment_makes_the_collector_commit_seldom(tmp_path, trace):
    def commit_count(database):
        """Over some of the collector's turns, each of which has a new mark to store."""
        versions = set()
        for number in range(8):
            send_mark(trace, "phase", str(number))
            time.sleep(0.08)
            versions.add(database.execute("PRAGMA data_version").fetchall()[0])
        return len(versions) - 1

    with (
        started_scenario(tmp_path, "many_then_meet", 50_000) as program,
        contextlib.closing(sqlite3.connect(trace)) as database,
        open_trace(trace),
    ):
        let_continue(program)
        assert bring_up_to_date(trace)
        started_s = time.monotonic()
        assert commit_count(database) <= int(time.monotonic() - started_s) + 1
        assert bring_up_to_date(trace)
        assert database.execute("SELECT count(*) FROM marks").fetchall() == [(8,)]


def test_a_running_recording_that_we_may_not_write_is_read_in_place(tmp_path, trace):
    code = """import sys
from sgxperf.trace.reading import open_trace
with open_trace(sys.argv[1]) as trace: print(trace.database, sum(map(len, trace.calls())))"""
    command = [sys.executable, "-c", code, trace]
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
    with started_scenario(tmp_path, "many_then_meet", 0):
        assert bring_up_to_date(trace)
        modes = {path: path.stat().st_mode for path in [tmp_path, *tmp_path.iterdir()]}
        for path, mode in modes.items():
            path.chmod(0 if path.suffix == ".spool" else mode & 0o555)
        result = subprocess.run(command, capture_output=True, text=True)
        for path, mode in modes.items():
            path.chmod(mode)
    if "setpriv:" in result.stderr:
        pytest.skip("root cannot give up its right to write every file here")
    assert result.stdout == f"{trace} 300\n", result.stderr


def test_a_rolling_recording_is_read_through_a_snapshot(tmp_path, trace):
    rolling = {"SGXPERF_KEEP_LAST": "1M"}
    with started_scenario(tmp_path, "many_then_meet", 0, env=rolling) as program:
        with open_trace(trace) as opened:
            assert (opened.path, opened.is_finished) == (trace, True)
            assert len(Calls.joined(opened.calls())) == 300
        assert not opened.database.parent.exists()
        let_continue(program)
        let_continue(program)
    with open_trace(trace) as opened:
        assert opened.database == trace
    assert_whole(trace, usual_calls())


def test_a_rolling_trace_without_its_spool_is_not_taken_for_an_empty_run(writer, trace):
    writer.insert("meta", key="keep_last_bytes", value=1 << 20)
    writer.database.commit()
    assert "trace.db.spool" in sgxperf("query", trace, COUNT, status=2).stderr
