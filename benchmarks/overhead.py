"""What recording costs: per call beside a floor hook, for a whole run, on disk and in memory.

.venv/bin/python benchmarks/overhead.py
"""

import contextlib
import importlib
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from sgxperf.native import native_file

ROOT = Path(__file__).resolve().parents[1]
LOOPS = ROOT / "benchmarks" / "programs" / "loops"
# Many short runs: each has its own address layout, which shifts its speed by tens of ns.
ROUNDS = 100
ECALLS_PER_RUN = 10_000
MILLION = 1_000_000


@dataclass(frozen=True)
class Run:
    low_ns: float
    mean_ns: float
    peak_mib: float
    whole_s: float


class Loops:
    def __init__(self, folder: Path) -> None:
        sys.path.insert(0, str(ROOT / "tests"))
        programs = importlib.import_module("support.programs")
        self.runtime: str = programs.RUNTIME
        self.app: Path = programs.build_program(LOOPS).app
        self.trace = folder / "trace.db"
        floor = folder / "floor.so"
        compiler = os.environ.get("CC", "cc")
        flags = ["-O2", "-D_GNU_SOURCE", "-shared", "-fPIC"]
        subprocess.run([compiler, *flags, LOOPS / "floor.c", "-o", floor, "-ldl"], check=True)
        self.preloads = {"untraced": "", "floor": floor, "traced": native_file("liblogger.so")}

    def run(self, hook: str, loop: str, count: int, threads: int = 1, aex: str = "off") -> Run:
        if hook == "traced":
            self.trace.unlink(missing_ok=True)
        environment = dict(
            os.environ,
            LD_PRELOAD=str(self.preloads[hook]),
            SGXPERF_OUTPUT=str(self.trace),
            SGXPERF_AEX=aex,
        )
        started_s = time.perf_counter()
        result = subprocess.run(
            [self.app, loop, str(count), str(threads)],
            env=environment,
            capture_output=True,
            check=True,
        )
        whole_s = time.perf_counter() - started_s
        low_ns, mean_ns, peak_kib = map(float, result.stdout.split())
        return Run(low_ns, mean_ns, peak_kib / 1024, whole_s)

    def ask_trace(self, sql: str) -> object:
        with contextlib.closing(sqlite3.connect(self.trace)) as database:
            return database.execute(sql).fetchone()[0]

    def check_trace_holds(self, call_count: int) -> None:
        stored = self.ask_trace("SELECT count(duration_ns) FROM call_records")
        if stored != call_count:
            raise SystemExit(f"the trace holds {stored} of {call_count} calls")


def verdict(value: float, most: float) -> str:
    return f"(target: at most {most:g}, {'met' if value <= most else 'MISSED'})"


def lower_quartile(values: list[float]) -> float:
    return statistics.quantiles(values, n=4)[0]


def time_per_call(loops: Loops, title: str, loop: str, threads: int) -> None:
    calls_per_ecall = 2 if loop == "ocall" else 1
    lows: dict[str, list[float]] = {hook: [] for hook in loops.preloads}
    for _ in range(ROUNDS):
        for hook, values in lows.items():
            values.append(loops.run(hook, loop, ECALLS_PER_RUN, threads).low_ns / calls_per_ecall)
    loops.check_trace_holds(ECALLS_PER_RUN * calls_per_ecall * threads)
    untraced_ns, floor_ns, traced_ns = map(lower_quartile, lows.values())
    ratio = (traced_ns - untraced_ns) / (floor_ns - untraced_ns)
    print(
        f"  {title:<24} untraced {untraced_ns:.0f}, floor +{floor_ns - untraced_ns:.0f}, "
        f"traced +{traced_ns - untraced_ns:.0f}: {ratio:.2f}x the floor {verdict(ratio, 2)}"
    )


def long_ecall(loops: Loops) -> None:
    print("a long ecall")
    settings = [("untraced", "off"), ("floor", "off"), ("traced", "count"), ("traced", "trace")]
    rounds = [[loops.run(hook, "long", 10, aex=aex) for hook, aex in settings] for _ in range(5)]
    untraced_ns, *others_ns = (
        min(run.low_ns for run in runs) for runs in zip(*rounds, strict=True)
    )
    ratios = ", ".join(
        f"{name} {other_ns / untraced_ns:.3f}x"
        for name, other_ns in zip(["floor", "--aex count", "--aex trace"], others_ns, strict=True)
    )
    print(f"  untraced {untraced_ns / 1e6:.2f} ms; {ratios}")
    reason = loops.ask_trace("SELECT reason FROM measurements WHERE topic = 'aex'")
    exits = loops.ask_trace("SELECT avg(aex_count) FROM calls")
    print(f"  AEXs per ecall: {f'not measured ({reason})' if reason else exits}")


def whole_run(loops: Loops) -> None:
    print("a million ecalls, whole process with the finished trace")
    pairs = [
        (loops.run("untraced", "ecall", MILLION), loops.run("traced", "ecall", MILLION))
        for _ in range(7)
    ]
    loops.check_trace_holds(MILLION)
    untraced_s = statistics.median(untraced.whole_s for untraced, _ in pairs)
    ratio = statistics.median(traced.whole_s / untraced.whole_s for untraced, traced in pairs)
    added_ns = statistics.median(traced.mean_ns - untraced.mean_ns for untraced, traced in pairs)
    print(f"  untraced {untraced_s:.2f} s, traced {ratio:.2f}x {verdict(ratio, 1.3)}")
    print(f"  mean time added per call, new buffers and disturbances included: {added_ns:.0f} ns")


def sizes(loops: Loops) -> None:
    print("size, for ecalls that each make an ocall")
    for call_count in (MILLION, 10 * MILLION):
        untraced = loops.run("untraced", "ocall", call_count // 2)
        added_mib = loops.run("traced", "ocall", call_count // 2).peak_mib - untraced.peak_mib
        loops.check_trace_holds(call_count)
        call_bytes = loops.trace.stat().st_size / call_count
        print(
            f"  {call_count:>10,} calls: {call_bytes:.1f} bytes a call {verdict(call_bytes, 40)}, "
            f"{added_mib:+.1f} MiB in the program {verdict(added_mib, 32)}"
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
    main()
