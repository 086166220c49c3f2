"""Recordings whose collector died, with every record still in the spool."""

import contextlib
import os
import signal
import sqlite3
import struct

from support.recording import collector_pid, let_continue, rows, started_scenario

RECORD_BYTES = 16
NEXT_SEGMENT, PAGING, HAS_PAYLOAD = 22, 24, 0x80
LANE_COUNT_OFFSET = 208
CALL_COUNT = 900  # they fill the first segment of a lane, and part of the second
METHODS = {"SGXPERF_METHODS": 1, "SGXPERF_METHOD_PATHS": 512, "SGXPERF_METHOD_EVENTS": 20}


def abandoned_recording(folder, env=None, app=None):
    """Returns its trace, emptied of what the collector had time to store."""
    folder.mkdir()
    trace = folder / "trace.db"
    with started_scenario(folder, "many_then_meet", 300, env=env, app=app) as program:
        os.kill(collector_pid(trace), signal.SIGKILL)
        let_continue(program)
    with contextlib.closing(sqlite3.connect(trace, timeout=60)) as database, database:
        for (table,) in rows(trace, "SELECT name FROM sqlite_master WHERE type = 'table'"):
            database.execute(f"DELETE FROM {table}" + " WHERE key = 'spool'" * (table == "meta"))
    return trace


def record(record_type, time_ns, first=0, payload=None):
    """The bytes of a record, as logger/include/spool_format.h lays them out."""
    head = (time_ns << 8 | record_type) % 2**64
    if payload is None:
        return struct.pack("QII", head, first, 0)
    size_and_check = len(payload), len(payload) ^ 0xFFFFFFFF
    unpadded = struct.pack("QIIII", head | HAS_PAYLOAD, first, 0, *size_and_check) + payload
    return unpadded + bytes(-len(unpadded) % RECORD_BYTES)


def paging_event(time_ns):
    """Thread 7 evicts a page of another program's enclave."""
    return struct.pack("=QQQIQIII", time_ns, 4096, 1, 0, 0, 0, 7, 0)
