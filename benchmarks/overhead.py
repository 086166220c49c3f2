"""What recording costs: in processor time, in the hooks, in stalls, in memory and on disk.

.venv/bin/python benchmarks/overhead.py
"""

import contextlib
import math
import os
import sqlite3
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import PROGRAMS, ROOT, at_most, run, support, verdict
from sgxperf.native import native_file
from sgxperf.trace.recording import bring_up_to_date

LOOPS = PROGRAMS / "loops"
RUNS = 31
TRACED_ECALLS_PER_THREAD = 30_000  # by alternate.c
MILLION = 1_000_000
PROCESSOR_RUNS = 7
STALL_PAIRS = 15
STALL_ECALLS = 400_000
# Student's t for STALL_PAIRS - 1 degrees of freedom: chance exceeds it once in a hundred times.
STALL_T = 2.624
SWITCHED = "-Dsgx_ecall=switched_ecall -fPIE"
# The values of SGXPERF_KEEP_LAST, by the name of the way of recording.
MODES = {"stored": None, "--keep-last 8M": "8M"}


@dataclass(frozen=True)
class Run:
    low_ns: float
    mean_ns: float
    peak_mib: float
    address_space_mib: float
    peak_address_space_mib: float
    whole_s: float


class Loops:
    def __init__(self, folder: Path) -> None:
        programs = support("programs")
        self.runtime: str = programs.RUNTIME
        self.app: Path = programs.build_program(LOOPS).app
        self.alternating_app: Path = programs.build_program(
            LOOPS, APP_SOURCES="alternate.c", APP_CFLAGS=SWITCHED
        ).app
        self.processor_app: Path = programs.build_program(
            LOOPS, APP_SOURCES="processor_time.c", APP_CFLAGS=SWITCHED
        ).app
        self.slow_calls_app: Path = programs.build_program(LOOPS, APP_SOURCES="slow_calls.c").app
        self.trace = folder / "trace.db"

    def environment(self, is_traced: bool, aex: str, keep_last: str | None) -> dict[str, str]:
        """For one run. A traced run begins without a trace."""
        variables = dict(os.environ, SGXPERF_OUTPUT=str(self.trace), SGXPERF_AEX=aex)
        variables.pop("SGXPERF_KEEP_LAST", None)
        if keep_last:
            variables["SGXPERF_KEEP_LAST"] = keep_last
        if is_traced:
            self.trace.unlink(missing_ok=True)
            variables["LD_PRELOAD"] = str(native_file("liblogger.so"))
        return variables

    def numbers_from(
        self,
        command: list[str | Path],
        is_traced: bool,
        aex: str = "off",
        keep_last: str | None = None,
    ) -> list[float]:
        environment = self.environment(is_traced, aex, keep_last)
        result = subprocess.run(command, env=environment, capture_output=True, check=True)
        return [float(word) for word in result.stdout.split()]

    def run(
        self,
        loop: str,
        count: int,
        *,
        is_traced: bool,
        aex: str = "off",
        keep_last: str | None = None,
    ) -> Run:
        command: list[str | Path] = [self.app, loop, str(count)]
        started_s = time.perf_counter()
        low_ns, mean_ns, *sizes_kib = self.numbers_from(command, is_traced, aex, keep_last)
        peak_mib, space_mib, peak_space_mib = (size_kib / 1024 for size_kib in sizes_kib)
        whole_s = time.perf_counter() - started_s
        return Run(low_ns, mean_ns, peak_mib, space_mib, peak_space_mib, whole_s)

    def ask_trace(self, sql: str) -> object:
        with contextlib.closing(sqlite3.connect(self.trace)) as database:
            return database.execute(sql).fetchone()[0]

    def check_trace_holds(self, call_count: int) -> None:
        stored = self.ask_trace("SELECT count(duration_ns) FROM call_records")
        if stored != call_count:
            raise SystemExit(f"the trace holds {stored} of {call_count} calls")

    def check_recorded(self, call_count: int, keep_last: str | None) -> None:
        """A figure counts only if the run did its work: a window is full, and has lost nothing."""
        if not keep_last:
            self.check_trace_holds(call_count)
            return
        kept = self.ask_trace("SELECT count(duration_ns) FROM call_records")
        lost = self.ask_trace("SELECT value FROM meta WHERE key = 'lost_events'")
        if lost or not isinstance(kept, int) or not 100_000 < kept < call_count:
            raise SystemExit(f"the window holds {kept} of {call_count} calls, and lost {lost}")


@dataclass(frozen=True)
class ProcessorTime:
    """In ns per ecall."""

    untraced_ns: float
    program_ns: float  # added by recording, as is the collector's
    collector_ns: float

    @property
    def ratio(self) -> float:
        return (self.program_ns + self.collector_ns) / self.untraced_ns


def processor_ns_of(pid: int) -> float:
    """Of all the process's threads, and of the children that it has waited for."""
    own_ns = time.clock_gettime_ns(~pid << 3 | 2)  # what clock_getcpuclockid() gives
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children_ticks = int(after_name[13]) + int(after_name[14])
    return own_ns + children_ticks * 1e9 / os.sysconf("SC_CLK_TCK")


def measure_processor_time(loops: Loops, keep_last: str | None) -> ProcessorTime:
    """The collector is nobody's child, so its clock is read while the program waits."""

    def collector_ns() -> float:
        if not bring_up_to_date(loops.trace):
            raise SystemExit("the collector does not answer")
        return processor_ns_of(support("recording").collector_pid(loops.trace))

    with subprocess.Popen(
        [loops.processor_app, str(MILLION)],
        env=loops.environment(True, "off", keep_last),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as program:
        assert program.stdin
        assert program.stdout
        warm_up_count = int(program.stdout.readline())
        before_ns = collector_ns()
        program.stdin.write(b"\n")
        program.stdin.flush()
        untraced_ns, traced_ns = map(float, program.stdout.readline().split())
        after_ns = collector_ns()
    loops.check_recorded(warm_up_count + MILLION, keep_last)
    return ProcessorTime(untraced_ns, traced_ns - untraced_ns, (after_ns - before_ns) / MILLION)


def processor_time(loops: Loops) -> None:
    print("processor time added per call by program and collector, over an untraced empty ecall's")
    for (title, keep_last), most in zip(MODES.items(), (0.35, 0.08), strict=True):
        runs = [measure_processor_time(loops, keep_last) for _ in range(PROCESSOR_RUNS)]
        runs.sort(key=lambda each: each.ratio)
        median = runs[len(runs) // 2]
        print(
            f"  {title:<20} untraced {median.untraced_ns:.0f} ns, program {median.program_ns:+.0f},"
            f" collector {median.collector_ns:+.0f}: {median.ratio:.3f}"
            f" ({runs[0].ratio:.3f} to {runs[-1].ratio:.3f}) {at_most(median.ratio, most)}"
        )


def stalls(loops: Loops) -> None:
    """Disturbances come in bursts, so chance is judged by how much the pairs of runs differ."""

    def slow_per_million(is_traced: bool, keep_last: str | None) -> float:
        command: list[str | Path] = [loops.slow_calls_app, str(STALL_ECALLS)]
        slow_count, warm_up_count = loops.numbers_from(command, is_traced, keep_last=keep_last)
        if is_traced:
            loops.check_recorded(STALL_ECALLS + int(warm_up_count), keep_last)
        return slow_count * MILLION / STALL_ECALLS

    print("calls over 100 µs, per million")
    for title, keep_last in MODES.items():
        rates: dict[bool, list[float]] = {False: [], True: []}
        for pair in range(STALL_PAIRS):
            for is_traced in (False, True) if pair % 2 else (True, False):
                rates[is_traced].append(slow_per_million(is_traced, keep_last))
        excesses = [a - b for a, b in zip(rates[True], rates[False], strict=True)]
        chance = STALL_T * statistics.stdev(excesses) / math.sqrt(STALL_PAIRS)
        untraced, traced = statistics.mean(rates[False]), statistics.mean(rates[True])
        ratio = f" ({traced / untraced:.2f}x)" if untraced else ""
        target = verdict(f"no more, or {chance:.1f} more by chance", traced - untraced <= chance)
        print(f"  {title:<20} untraced {untraced:.1f}, traced {traced:.1f}{ratio} {target}")


def address_space(loops: Loops) -> None:
    print("address space added to a program with one thread")
    untraced = loops.run("ecall", MILLION, is_traced=False)
    for title, keep_last in MODES.items():
        traced = loops.run("ecall", MILLION, is_traced=True, keep_last=keep_last)
        loops.check_recorded(MILLION, keep_last)
        # Creating the enclave may set the peak, which would then hide what is mapped later.
        added_mib = max(
            traced.address_space_mib - untraced.address_space_mib,
            traced.peak_address_space_mib - untraced.peak_address_space_mib,
        )
        print(f"  {title:<20} {added_mib:+.1f} MiB {at_most(added_mib, 8)}")


def time_per_call(loops: Loops, title: str, loop: str, threads: int) -> None:
    calls_per_ecall = 2 if loop == "ocall" else 1
    command: list[str | Path] = [loops.alternating_app, loop, str(threads)]
    runs = [loops.numbers_from(command, True) for _ in range(RUNS)]
    loops.check_trace_holds(TRACED_ECALLS_PER_THREAD * calls_per_ecall * threads)
    untraced_ns = statistics.median(untraced for untraced, _, _ in runs) / calls_per_ecall
    floor_ns, traced_ns = (
        statistics.median(each[route] - each[0] for each in runs) / calls_per_ecall
        for route in (1, 2)
    )
    ratio = traced_ns / floor_ns
    print(
        f"  {title:<20} untraced {untraced_ns:.0f}, floor +{floor_ns:.0f}, "
        f"traced +{traced_ns:.0f}: {ratio:.2f}x the floor {at_most(ratio, 1.6)}"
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
        print(f"recording, on {loops.runtime}")
        processor_time(loops)
        print("time per call in the hooks, in ns")
        time_per_call(loops, "ecall", "ecall", threads=1)
        time_per_call(loops, "ecall with an ocall", "ocall", threads=1)
        time_per_call(loops, "ecall, two threads", "ecall", threads=2)
        stalls(loops)
        address_space(loops)
        long_ecall(loops)
        whole_run(loops)
        sizes(loops)


if __name__ == "__main__":
    run(main)
