"""Bad files are refused by name and cause; odd but good ones are read, and left as they were."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import sys

import pytest

from sgxperf.errors import InputError
from sgxperf.trace.reading import open_trace
from support.traces import TraceBuilder

CALL_COUNT = 900


@pytest.fixture
def path(tmp_path):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        trace.mark("phase", "load")
        trace.signal(2, 5)
        site = trace.site("app.c", 3)
        with trace.repeat(CALL_COUNT // 3), trace.ecall("ecall_put", site_id=site).aex(1):
            trace.ocall("ocall_write", 100)
            trace.main.sleep(100)
    return trace.path


def read_all(path):
    with open_trace(path) as trace:
        list(trace.sync_events()), list(trace.aex_events())
        return sum(map(len, trace.calls(100)))


def refusal(path):
    with pytest.raises(InputError) as raised:
        read_all(path)
    assert str(raised.value).startswith(f"{path}: ")
    return str(raised.value)


def change(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def contents(folder):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}


def test_what_is_not_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "No such file" in refusal(tmp_path / "absent.db")
    assert "is a folder" in refusal(tmp_path)
    assert "pipe" in refusal(tmp_path / "pipe").partition(": ")[2]


@pytest.mark.parametrize(
    ("length", "cause"),
    [(0, "is empty"), (9, "cut short"), (99, "cut short"), (8192, "cut short"), (-1, "cut short")],
)
def test_cut_files(path, length, cause):
    path.write_bytes(path.read_bytes()[:length])
    assert cause in refusal(path)


def test_foreign_files(tmp_path):
    (tmp_path / "enclave.edl").write_text("enclave {};")
    assert "not an SQLite database" in refusal(tmp_path / "enclave.edl")
    change(tmp_path / "other.db", "CREATE TABLE events (id)")
    assert "another program's" in refusal(tmp_path / "other.db")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("PRAGMA user_version = 2", "format 2, which is newer"),
        ("PRAGMA user_version = 0", "no format 0"),
        ("DROP TABLE marks", "table marks is missing"),
        ("DROP TABLE marks; CREATE VIEW marks AS SELECT 1", "table marks is missing"),
        ("ALTER TABLE call_records RENAME aex_count TO x", "does not have the columns"),
        ("UPDATE meta SET value = 'x' WHERE key = 'lost_events'", "impossible lost_events"),
        ("UPDATE functions SET kind = 'xcall' WHERE id = 1", "impossible kind"),
        ("UPDATE functions SET id = 1 << 40 WHERE id = 1", "impossible id"),
        ("UPDATE functions SET id = 9000000 WHERE id = 1", "impossible id"),
        ("UPDATE threads SET start_ns = 'soon'", "impossible start_ns"),
        ("UPDATE threads SET process_id = 9", "missing process (9)"),
        ("DELETE FROM images", "missing image (1)"),
        ("UPDATE sync_events SET call_id = 9999", "sync event refers to a missing call"),
        ("UPDATE sync_events SET time_ns = 1.5", "impossible time_ns"),
        ("UPDATE aex_events SET thread_id = -1", "AEX refers to a missing thread"),
        ("UPDATE aex_events SET time_ns = -5", "impossible time"),
        *(
            (f"UPDATE call_records SET {assignment} WHERE id = 800", f"call 800 {cause}")
            for assignment, cause in [
                ("thread_id = 1 << 40", "refers to a missing thread"),
                ("thread_id = -1", "has an impossible thread_id"),
                ("enclave_id = 2", "refers to a missing enclave"),
                ("function_id = 0", "refers to a missing function"),
                ("site_id = 7", "refers to a missing call site"),
                ("parent_id = 800", "has a parent_id that is not an open call"),
                ("parent_id = 1", "has a parent_id that is not an open call"),
                ("start_ns = x'00'", "has an impossible start_ns"),
                ("duration_ns = -1", "has an impossible duration_ns"),
                ("duration_ns = 9223372036854775807", "has an impossible duration_ns"),
                ("dispatch = 4", "has an impossible dispatch"),
            ]
        ),
    ],
)
def test_impossible_content(path, script, cause):
    change(path, script)
    assert cause in refusal(path)


def test_a_page_of_zeros_is_found_wherever_it_is(path):
    good = path.read_bytes()
    for start in range(len(good) - 8 * 4096, len(good), 4096):
        path.write_bytes(good[:start] + bytes(4096) + good[start + 4096 :])
        assert "corrupt" in refusal(path)


def test_random_damage_is_read_or_refused(path):
    good, chance, refused = path.read_bytes(), random.Random(1), 0
    for _ in range(60):
        bad = bytearray(good)
        for _ in range(chance.choice([1, 5, 50])):
            bad[chance.randrange(len(bad))] = chance.randrange(256)
        path.write_bytes(bad)
        try:
            assert read_all(path) == CALL_COUNT
        except InputError:
            refused += 1
    assert 0 < refused < 60


@pytest.mark.parametrize("name", ["a?mode=rw", "a#b", "100%41", "a b'\"", "\udcff\udcfe", "é\n"])
def test_odd_paths(path, name, monkeypatch):
    folder = path.parent / name
    folder.mkdir()
    path.rename(folder / name)
    monkeypatch.chdir(folder)
    assert read_all(name) == CALL_COUNT
    assert [file.name for file in folder.iterdir()] == [name]


def test_names_that_are_not_utf8(path):
    change(path, "UPDATE threads SET name = CAST(x'61ff' AS TEXT); UPDATE images SET path = x'fe'")
    with open_trace(path) as trace:
        assert (trace.threads[1].name, trace.images[1].path) == ("a\\xff", "\\xfe")


def copied_with_journal(path, mode):
    """The files as a crash would leave them: in WAL mode after a commit, else before one."""
    folder = path.parent / "copy"
    folder.mkdir()
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1; BEGIN")
        database.execute("UPDATE call_records SET status = 7")
        if mode == "WAL":
            database.execute("COMMIT")
        for file in path.parent.glob("trace.db*"):
            if not file.name.endswith("-shm"):
                shutil.copy(file, folder)
    return folder / "trace.db"


@pytest.mark.parametrize(("mode", "status"), [("WAL", 7), ("DELETE", 0)])
def test_journals_are_heeded_and_left_alone(path, mode, status):
    copy = copied_with_journal(path, mode)
    before = contents(copy.parent)
    assert len(before) == 2
    with open_trace(copy) as trace:
        assert set(next(trace.calls()).status) == {status}
    assert contents(copy.parent) == before


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_reading_alters_nothing(path, mode):
    change(path, f"PRAGMA journal_mode = {mode}")
    before = contents(path.parent)
    with open_trace(path) as trace:
        assert len(next(trace.calls())) == CALL_COUNT
        assert contents(path.parent) == before
    assert contents(path.parent) == before


def read_without_privileges(path):
    code = """import sys
from sgxperf.trace.reading import open_trace
with open_trace(sys.argv[1]) as trace: print(sum(map(len, trace.calls())))"""
    command = [sys.executable, "-c", code, path]
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if "setpriv:" in result.stderr:
        pytest.skip("root cannot give up its right to read every file here")
    return result


def test_permissions(path):
    change(path, "PRAGMA journal_mode = WAL")
    path.chmod(0o444)
    path.parent.chmod(0o555)
    try:
        assert read_without_privileges(path).stdout == f"{CALL_COUNT}\n"
        path.chmod(0)
        cause = f"InputError: {path}: cannot read the trace: Permission denied"
        assert cause in read_without_privileges(path).stderr
    finally:
        path.parent.chmod(0o755)
