"""What recording costs: per call beside a floor hook, for a whole run, on disk and in memory.

.venv/bin/python benchmarks/overhead.py
"""

import contextlib
import os
import sqlite3
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import PROGRAMS, ROOT, at_most, run, support
from sgxperf.native import native_file

LOOPS = PROGRAMS / "loops"
RUNS = 31
TRACED_ECALLS_PER_THREAD = 30_000  # by alternate.c
MILLION = 1_000_000


@dataclass(frozen=True)
class Run:
    low_ns: float
    mean_ns: float
    peak_mib: float
    whole_s: float


class Loops:
    def __init__(self, folder: Path) -> None:
        programs = support("programs")
        self.runtime: str = programs.RUNTIME
        self.app: Path = programs.build_program(LOOPS).app
        self.alternating_app: Path = programs.build_program(
            LOOPS, APP_SOURCES="alternate.c", APP_CFLAGS="-Dsgx_ecall=switched_ecall -fPIE"
        ).app
        self.trace = folder / "trace.db"

    def numbers_from(self, command: list[str | Path], is_traced: bool, aex: str) -> list[float]:
        environment = dict(os.environ, SGXPERF_OUTPUT=str(self.trace), SGXPERF_AEX=aex)
        if is_traced:
            self.trace.unlink(missing_ok=True)
            environment["LD_PRELOAD"] = str(native_file("liblogger.so"))
        result = subprocess.run(command, env=environment, capture_output=True, check=True)
        return [float(word) for word in result.stdout.split()]

    def run(self, loop: str, count: int, *, is_traced: bool, aex: str = "off") -> Run:
        started_s = time.perf_counter()
        low_ns, mean_ns, peak_kib = self.numbers_from([self.app, loop, str(count)], is_traced, aex)
        return Run(low_ns, mean_ns, peak_kib / 1024, time.perf_counter() - started_s)

    def ask_trace(self, sql: str) -> object:
        with contextlib.closing(sqlite3.connect(self.trace)) as database:
            return database.execute(sql).fetchone()[0]

    def check_trace_holds(self, call_count: int) -> None:
        stored = self.ask_trace("SELECT count(duration_ns) FROM call_records")
        if stored != call_count:
            raise SystemExit(f"the trace holds {stored} of {call_count} calls")


def time_per_call(loops: Loops, title: str, loop: str, threads: int) -> None:
    calls_per_ecall = 2 if loop == "ocall" else 1
    command: list[str | Path] = [loops.alternating_app, loop, str(threads)]
    runs = [loops.numbers_from(command, True, "off") for _ in range(RUNS)]
    loops.check_trace_holds(TRACED_ECALLS_PER_THREAD * calls_per_ecall * threads)
    untraced_ns = statistics.median(untraced for untraced, _, _ in runs) / calls_per_ecall
    floor_ns, traced_ns = (
        statistics.median(each[route] - each[0] for each in runs) / calls_per_ecall
        for route in (1, 2)
    )
    ratio = traced_ns / floor_ns
    print(
        f"  {title:<20} untraced {untraced_ns:.0f}, floor +{floor_ns:.0f}, "
        f"traced +{traced_ns:.0f}: {ratio:.2f}x the floor {at_most(ratio, 2)}"
    )


def long_ecall(loops: Loops) -> None:
    print("a long ecall")
    modes = ["untraced", "off", "count", "trace"]
    lows_ns: dict[str, list[float]] = {mode: [] for mode in modes}
    for _ in range(7):
        for mode in modes:
            lows_ns[mode].append(
                loops.run("long", 10, is_traced=mode != "untraced", aex=mode).low_ns
            )
    untraced_ns = min(lows_ns.pop("untraced"))
    ratios = (f"--aex {mode} {min(lows) / untraced_ns:.3f}x" for mode, lows in lows_ns.items())
    print(f"  untraced {untraced_ns / 1e6:.2f} ms; traced with {', '.join(ratios)}")
    reason = loops.ask_trace("SELECT reason FROM measurements WHERE topic = 'aex'")
    exits = loops.ask_trace("SELECT avg(aex_count) FROM calls")
    print(f"  AEXs per ecall: {f'not measured ({reason})' if reason else exits}")


def whole_run(loops: Loops) -> None:
    print("a million ecalls, whole process with the finished trace")
    pairs = [
        (loops.run("ecall", MILLION, is_traced=False), loops.run("ecall", MILLION, is_traced=True))
        for _ in range(7)
    ]
    loops.check_trace_holds(MILLION)
    untraced_s = statistics.median(untraced.whole_s for untraced, _ in pairs)
    ratio = statistics.median(traced.whole_s / untraced.whole_s for untraced, traced in pairs)
    added_ns = statistics.median(traced.mean_ns - untraced.mean_ns for untraced, traced in pairs)
    print(f"  untraced {untraced_s:.2f} s, traced {ratio:.2f}x {at_most(ratio, 1.3)}")
    print(f"  mean time added per call, new buffers and disturbances included: {added_ns:.0f} ns")


def sizes(loops: Loops) -> None:
    print("size, for ecalls that each make an ocall")
    for call_count in (MILLION, 10 * MILLION):
        untraced = loops.run("ocall", call_count // 2, is_traced=False)
        added_mib = loops.run("ocall", call_count // 2, is_traced=True).peak_mib - untraced.peak_mib
        loops.check_trace_holds(call_count)
        call_bytes = loops.trace.stat().st_size / call_count
        print(
            f"  {call_count:>10,} calls: {call_bytes:.1f} bytes a call {at_most(call_bytes, 40)}, "
            f"{added_mib:+.1f} MiB in the program {at_most(added_mib, 32)}"
        )


def main() -> None:
    # Beside the checkout, since /tmp may be memory and hide the disk's cost.
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        loops = Loops(Path(folder))
        print(f"recording, on {loops.runtime}\ntime per call, in ns")
        time_per_call(loops, "ecall", "ecall", threads=1)
        time_per_call(loops, "ecall with an ocall", "ocall", threads=1)
        time_per_call(loops, "ecall, two threads", "ecall", threads=2)
        long_ecall(loops)
        whole_run(loops)
        sizes(loops)


if __name__ == "__main__":
    run(main)
