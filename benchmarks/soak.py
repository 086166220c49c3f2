"""A rolling recording that runs for long: its disk, its memory, and the counts of its snapshots.

.venv/bin/python benchmarks/soak.py [MINUTES]
"""

import contextlib
import sqlite3
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness import PROGRAMS, ROOT, SGXPERF, at_most, run, support, verdict

KEEP_LAST_MIB = 8
USUAL_MINUTES = 2.0
SNAPSHOT_INTERVAL_S = 3
QUIET_CALLS = 20
CLOCKS_DIFFER_NS = 500
MIB = 1 << 20
CALL = np.dtype([("tid", "i8"), ("before_ns", "i8"), ("after_ns", "i8")])


@dataclass(frozen=True)
class Reading:
    disk_mib: float
    program_mib: float
    collector_mib: float


def own_memory_mib(pid: int) -> float:
    """Mapped files are left out: the spool counts as disk."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0]) / 1024


def disk_mib(trace: Path) -> float:
    paths = [*trace.parent.glob(f"{trace.name}*"), *trace.parent.glob(f"{trace.name}.spool/*")]
    return sum(path.stat().st_blocks for path in paths) * 512 / MIB


def unmatched_count(calls: NDArray[np.int64], logged: NDArray[np.void], window: range) -> int:
    """Of one thread's calls that lie in the window, how many are in only one of the two lists."""
    start_ns, end_ns = calls[:, 1], calls[:, 2]
    row = np.searchsorted(logged["after_ns"], (start_ns + end_ns) // 2 - CLOCKS_DIFFER_NS)
    is_logged = row < len(logged)
    is_logged[is_logged] = logged["before_ns"][row[is_logged]] <= end_ns[is_logged]
    times_stored = np.bincount(row[is_logged], minlength=len(logged))
    is_inside = (logged["before_ns"] >= window.start) & (logged["after_ns"] < window.stop)
    return int((times_stored[is_inside] != 1).sum() + (~is_logged).sum())


def check_snapshot(snapshot: Path, log: Path, main_tid: int) -> tuple[int, int]:
    """Returns how many ecalls its window holds, and how many things in it are wrong."""
    logged = np.fromfile(log, CALL, offset=8)
    with contextlib.closing(sqlite3.connect(snapshot)) as database:
        meta = dict(database.execute("SELECT key, value FROM meta"))
        window = range(meta.get("window_start_ns", 1), meta["snapshot_ns"])
        query = """SELECT tid, start_ns, start_ns + duration_ns FROM calls
            WHERE kind = 'ecall' AND start_ns + duration_ns >= ?"""
        calls = np.array(database.execute(query, [window.start]).fetchall(), np.int64)
        query = """SELECT count(*) FROM calls WHERE kind = 'ecall' AND start_ns >= ?
            AND duration_ns NOT NULL
            AND id NOT IN (SELECT parent_id FROM calls WHERE kind = 'ocall')"""
        [(childless_count,)] = database.execute(query, [window.start])
        query = "SELECT count(*) FROM calls WHERE kind = 'ecall' AND tid = ?"
        [(quiet_count,)] = database.execute(query, [main_tid])
    logged = logged[logged["after_ns"] >= window.start - CLOCKS_DIFFER_NS]
    logged = logged[np.argsort(logged["after_ns"])]
    wrong_count: int = meta["lost_events"] + childless_count + (quiet_count != QUIET_CALLS)
    for tid in np.union1d(calls[:, 0], logged["tid"]):
        own_calls, own_logged = calls[calls[:, 0] == tid], logged[logged["tid"] == tid]
        wrong_count += unmatched_count(own_calls, own_logged, window)
    return len(calls), wrong_count


def report_growth(readings: list[Reading]) -> None:
    """The first quarter is left out, in which the window fills."""
    quarter = max(len(readings) // 4, 1)
    for title, field in [
        ("disk", "disk_mib"),
        ("the program's memory", "program_mib"),
        ("the collector's memory", "collector_mib"),
    ]:
        values_mib = [getattr(reading, field) for reading in readings]
        early_mib, late_mib = max(values_mib[quarter : 2 * quarter]), max(values_mib[-quarter:])
        print(
            f"  {title}: {early_mib:.1f} MiB in the second quarter, {late_mib:.1f} in the last "
            f"{at_most(late_mib - early_mib, 1, ' MiB more')}"
        )
    peak_mib = max(reading.disk_mib for reading in readings)
    print(f"  most disk: {peak_mib:.1f} MiB {at_most(peak_mib, 2 * KEEP_LAST_MIB + 4)}")


def main() -> None:
    minutes = float(sys.argv[1]) if sys.argv[1:] else USUAL_MINUTES
    programs, recording = support("programs"), support("recording")
    app = programs.build_program(PROGRAMS / "loops", APP_SOURCES="soak.c").app
    print(f"{minutes:g} minutes with --keep-last {KEEP_LAST_MIB}M, on {programs.RUNTIME}")
    readings: list[Reading] = []
    checks: list[tuple[int, int]] = []
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        trace, snapshot, log = (Path(folder, name) for name in ("trace.db", "snapshot.db", "log"))
        variables = {"SGXPERF_KEEP_LAST": f"{KEEP_LAST_MIB}M"}
        with recording.started_scenario(folder, log, app=app, env=variables) as program:
            pids = program.pid, recording.collector_pid(trace)
            end_s = time.monotonic() + 60 * minutes
            while time.monotonic() < end_s:
                time.sleep(SNAPSHOT_INTERVAL_S)
                command: list[str | Path] = [SGXPERF, "snapshot", "--trace", trace, "-o", snapshot]
                subprocess.run(command, check=True, capture_output=True)
                checks.append(check_snapshot(snapshot, log, program.pid))
                readings.append(Reading(disk_mib(trace), *map(own_memory_mib, pids)))
            recording.let_continue(program)
        made_count = 2 * int(np.fromfile(log, np.int64, 1)[0])
    report_growth(readings)
    checked_count, wrong_count = map(sum, zip(*checks, strict=True))
    print(
        f"  {made_count:,} calls; {len(checks)} snapshots with {checked_count:,} ecalls, of which "
        f"{wrong_count} differ from the program's own log {verdict('none', not wrong_count)}"
    )


if __name__ == "__main__":
    run(main)
