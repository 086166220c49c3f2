"""Recordings whose collector died, with every record still in the spool."""

import contextlib
import os
import signal
import sqlite3

from support.recording import collector_pid, let_continue, rows, started_scenario

RECORD_BYTES = 16
CALL_COUNT = 900  # they fill the first segment of a lane, and part of the second
METHODS = {"SGXPERF_METHODS": 1, "SGXPERF_METHOD_PATHS": 512, "SGXPERF_METHOD_EVENTS": 20}


def abandoned_recording(folder, env=None):
    """Returns its trace, emptied of what the collector had time to store."""
    folder.mkdir()
    trace = folder / "trace.db"
    with started_scenario(folder, "many_then_meet", 300, env=env) as program:
        os.kill(collector_pid(trace), signal.SIGKILL)
        let_continue(program)
    with contextlib.closing(sqlite3.connect(trace, timeout=60)) as database, database:
        for (table,) in rows(trace, "SELECT name FROM sqlite_master WHERE type = 'table'"):
            database.execute(f"DELETE FROM {table}" + " WHERE key = 'spool'" * (table == "meta"))
    return trace
