"""How fast a trace's calls are read, beside Python's own sqlite3 on the same rows.

.venv/bin/python benchmarks/reader.py [CALLS]
"""

import contextlib
import resource
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from harness import at_most, run, support
from sgxperf.trace.reading import open_trace

TARGET_NS_PER_CALL = 300
BASELINE_ROWS = 500_000


def write_trace(path: Path, call_count: int) -> None:
    with (
        support("traces").TraceBuilder(path) as trace,
        trace.repeat(call_count // 2),
        trace.ecall("ecall_work", gap_ns=200, tail_ns=1_000),
    ):
        trace.ocall("ocall_write", 300, gap_ns=1_000)


def reader_ns_per_call(path: Path) -> float:
    started_ns = time.perf_counter_ns()
    with open_trace(path) as trace:
        call_count = sum(len(chunk) for chunk in trace.calls())
    return (time.perf_counter_ns() - started_ns) / call_count


def python_ns_per_call(path: Path) -> float:
    started_ns = time.perf_counter_ns()
    with contextlib.closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT * FROM call_records LIMIT ?", [BASELINE_ROWS])
        call_count = sum(1 for _ in rows)
    return (time.perf_counter_ns() - started_ns) / call_count


def main() -> None:
    call_count = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.db")
        write_trace(path, call_count)
        reader_ns = min(reader_ns_per_call(path) for _ in range(3))
        python_ns = min(python_ns_per_call(path) for _ in range(3))
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"reading {call_count:,} calls, with their parents")
    print(
        f"  {reader_ns:.0f} ns a call in {peak_mib:.0f} MiB", at_most(reader_ns, TARGET_NS_PER_CALL)
    )
    print(f"  {reader_ns / python_ns:.2f}x the time of Python's sqlite3 ({python_ns:.0f} ns a row)")


if __name__ == "__main__":
    run(main)
