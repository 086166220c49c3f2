"""A recording that commit ab628a2 left unfinished is finished as that commit would have.

crashed/ab628a2.tar.xz holds trace.db and its spool, from a program on the stand-in that was
recorded with --methods. Its collector was killed while two calls were open. The program then got a
phase mark, ran two threads named "worker", took a signal, went on into a lane's second file, and
was killed inside an ocall. finished.db is what that commit's collector made of the spool.
"""

import struct
import subprocess
from pathlib import Path

import pytest

from support.paths import sgxperf
from support.recording import counts, meta, rows, value
from support.spools import PAGING, paging_event, record

ARCHIVE = Path(__file__).parent / "crashed" / "ab628a2.tar.xz"


@pytest.fixture
def trace(tmp_path):
    subprocess.run(["tar", "-xf", ARCHIVE, "-C", tmp_path], check=True)
    return tmp_path / "trace.db"


def tables_of(trace):
    names = rows(trace, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {name: rows(trace, f"SELECT * FROM {name}") for (name,) in names}


def test_it_is_finished_whole(trace):
    assert value(trace, "SELECT count(*) FROM calls") == 12
    sgxperf("analyze", trace, "--no-report")
    assert counts(trace) == {"ecall_act": 2, "ocall_act": 2, "ecall_tick": 326, "ocall_tick": 326}
    assert rows(trace, "SELECT name FROM threads") == [("app",), ("worker",), ("worker",)]
    assert (meta(trace)["state"], meta(trace)["lost_events"]) == ("finished", 0)
    assert tables_of(trace) == tables_of(trace.with_name("finished.db"))
    assert not Path(f"{trace}.spool").exists()


def test_its_paging_records_have_no_stored_size(trace):
    spool = Path(f"{trace}.spool")
    (start_ns,) = struct.unpack_from("Q", (spool / "session").read_bytes(), 8)
    times_ns = [start_ns + 1, start_ns + 2]
    with (spool / "3.0").open("ab") as lane:  # it holds only the mark
        lane.writelines(record(PAGING, time_ns) + paging_event(time_ns) for time_ns in times_ns)
        lane.write(bytes(16))
    sgxperf("analyze", trace, "--no-report")
    assert rows(trace, "SELECT time_ns FROM page_events") == [(time_ns,) for time_ns in times_ns]
    assert meta(trace)["lost_events"] == 0
