"""Run one read-only SQL statement on a trace.

The view to start from is
  calls(id, kind, name, pid, tid, enclave_id, parent_id, start_ns, duration_ns, status, aex_count)
and, after `record --methods`,
  method_totals(name, file, line, pid, tid, calls, own_ns, total_ns)
"SELECT sql FROM sqlite_master" shows all the tables.

example:
  sgxperf query trace.db "SELECT name, count(*), avg(duration_ns) FROM calls GROUP BY name"
"""

import argparse
import os
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE")
    parser.add_argument("sql", metavar="SQL", help="in SQLite's dialect; - reads it from stdin")
    parser.add_argument(
        "--format", choices=["text", "csv", "json"], default="text", help="the default is text"
    )


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.render.export.rows import render_csv, render_json, render_table
    from sgxperf.text_files import decode
    from sgxperf.trace.query import run_query
    from sgxperf.trace.snapshot import snapshot

    typed = sys.stdin.buffer.read() if arguments.sql == "-" else os.fsencode(arguments.sql)
    sql = decode(typed, "the SQL").plain
    render = {"text": render_table, "csv": render_csv, "json": render_json}[arguments.format]
    with snapshot(arguments.trace) as database, run_query(arguments.trace, database, sql) as answer:
        sys.stdout.buffer.writelines(render(answer.columns, answer.rows))
    return 0
