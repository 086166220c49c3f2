"""Run one read-only SQL statement on a trace.

The view to start from is
  calls(id, kind, name, pid, tid, enclave_id, parent_id, start_ns, duration_ns, status, aex_count)
after `record --stacks`,
  sample_totals(name, file, line, samples, own_ns, total_ns)
  sample_lines(name, file, line, samples, own_ns)
  ocall_paths(name, path, calls, total_ns)
and, after `record --methods`,
  method_totals(name, file, line, pid, tid, calls, own_ns, total_ns)
"SELECT sql FROM sqlite_master" shows all the tables.

example:
  sgxperf query trace.db "SELECT name, count(*), avg(duration_ns) FROM calls GROUP BY name"
"""

import argparse
import contextlib
import os
import sys
from pathlib import Path

from sgxperf.commands.options.output import STDOUT, add_format_flag, add_output_flag, output_files
from sgxperf.commands.support.messages import close, typed
from sgxperf.commands.support.periods import EARLIER_ROWS, say_period
from sgxperf.errors import InputError

_ENDINGS = {".csv": "csv", ".json": "json"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE", help="the trace")
    parser.add_argument("sql", metavar="SQL", help="in SQLite's dialect; - reads it from stdin")
    add_format_flag(parser, _ENDINGS.values())
    add_output_flag(parser, _ENDINGS, "stdout")


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.render.export.rows import render_csv, render_json, render_table
    from sgxperf.render.output_file import protect_inputs, write_file
    from sgxperf.text_files import decode
    from sgxperf.trace.period import period_in
    from sgxperf.trace.query import run_query
    from sgxperf.trace.snapshot import snapshot

    given = sys.stdin.buffer.read() if arguments.sql == "-" else os.fsencode(arguments.sql)
    sql = decode(given, "the SQL").plain
    renderers = {"text": render_table, "csv": render_csv, "json": render_json}
    files = output_files(arguments, _ENDINGS)
    is_printed = not files or arguments.format != "text" or STDOUT in arguments.output
    for path in files:
        protect_inputs(path)
    with (
        snapshot(arguments.trace) as opened,
        run_query(opened, sql) as answer,
        answer.copies(len(files) + is_printed) as copies,
    ):
        for path, format_name in files.items():
            write_file(renderers[format_name](answer.columns, next(copies)), path, "the rows")
        if is_printed:
            sys.stdout.buffer.writelines(renderers[arguments.format](answer.columns, next(copies)))
        with contextlib.suppress(InputError):  # a query is how a damaged trace is looked into
            say_period(period_in(opened), EARLIER_ROWS)
    if files:
        close(f"sgxperf analyze {typed(arguments.trace)}  # what to fix", list(files))
    elif arguments.format == "text":
        # A statement of several lines would not survive being shown on one.
        statement = sql if sql.isprintable() else "-"
        again = typed("sgxperf", "query", arguments.trace, statement, "-o", "rows.csv")
        close(f"{again}  # to keep the rows")
    return 0
