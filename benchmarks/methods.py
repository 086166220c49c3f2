"""Profiling functions: the cost of a call beside uftrace, the shares' accuracy, and memory.

.venv/bin/python benchmarks/methods.py
"""

import shlex
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import sgxperf
from harness import PROGRAMS, SGXPERF, at_most, run, support

SOURCES = PROGRAMS / "functions"
RUNS = 5
TIMED_CALLS = 2_000_000
MANY_CALLS = 100_000_000
SHARES = {"ten": 10, "thirty": 30, "sixty": 60}
SHARE_ROUNDS, SHARE_STEPS = 100_000, 1000

Command = Sequence[str | Path | int]


def output(command: Command) -> str:
    words = list(map(str, command))
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def build_processes(folder: Path) -> tuple[Path, Path]:
    """One object file, linked to libc's empty hooks (which uftrace replaces) and to ours."""
    compiling, linking = (shlex.split(output([SGXPERF, "flags", s])) for s in ("compile", "link"))
    output(["cc", "-O2", *compiling, "-c", SOURCES / "process.c", "-o", folder / "process.o"])
    output(["cc", folder / "process.o", "-o", folder / "bare"])
    output(["cc", folder / "process.o", *linking, "-o", folder / "linked"])
    return folder / "bare", folder / "linked"


def recording(trace: Path, clock: str) -> Command:
    return [SGXPERF, "record", "--method-clock", clock, "-o", trace, "--"]


def show_costs(trace: Path, bare: Path, programs: dict[str, Path]) -> None:
    """Every command runs in each of several rounds, so that all meet the same machine."""
    commands: dict[str, Command] = {"bare": [bare], "linked, not recorded": [programs["process"]]}
    if shutil.which("uftrace"):
        data = trace.with_name("uftrace.data")
        commands["uftrace"] = ["uftrace", "record", "--no-libcall", "-d", data, bare]
    for place, app in programs.items():
        for clock in ("tsc", "counter"):
            commands[f"{place}, {clock}"] = [*recording(trace, clock), app]
    rounds = [
        {name: float(output([*command, TIMED_CALLS, 0])) for name, command in commands.items()}
        for _ in range(RUNS)
    ]
    least_ns = {name: min(each[name] for each in rounds) for name in commands}
    bare_ns = least_ns.pop("bare")
    print(f"Added time per function call (least of {RUNS} runs, each the median of 200 batches)")
    for name, time_ns in least_ns.items():
        beside = ""
        if name.endswith("tsc") and "uftrace" in least_ns:
            ratio = (time_ns - bare_ns) / (least_ns["uftrace"] - bare_ns)
            beside = f"  {ratio:.2f} of uftrace's {at_most(ratio, 0.33)}"
        print(f"  {name:<32}{time_ns - bare_ns:7.1f} ns{beside}")
    if "uftrace" not in least_ns:
        print("  uftrace: not measured, as it is not installed")


def measured_shares(trace: Path, app: Path, clock: str) -> list[float]:
    output([*recording(trace, clock), app, SHARE_ROUNDS, SHARE_STEPS])
    with sgxperf.open(trace) as opened:
        profile = opened.methods()
    assert profile and profile.clock == clock, "this machine lacks that clock"
    own_ns = {method.frame.name: method.figures.own_ns for method in profile.methods}
    return [100 * own_ns[name] / profile.total_ns for name in SHARES]


def show_shares(trace: Path, programs: dict[str, Path]) -> None:
    """Time that the program is preempted goes to whichever function is open, hence the median."""
    print(f"Functions built to take 10, 30 and 60% (median of {RUNS})")
    for place, app in programs.items():
        for clock in ("tsc", "counter"):
            runs = [measured_shares(trace, app, clock) for _ in range(RUNS)]
            shares = [statistics.median(each) for each in zip(*runs, strict=True)]
            error, *errors = (
                max(abs(got - wanted) for got, wanted in zip(each, SHARES.values(), strict=True))
                for each in (shares, *runs)
            )
            figures = " ".join(f"{share:5.1f}" for share in shares)
            label = f"{place}, {clock}"
            print(f"  {label:<32}{figures}  off by {error:.1f}", at_most(error, 3, " points"))
            print(f"  {'':<32}in the worst run {max(errors):.1f}")


def peak_mib(command: Command, trace: Path) -> float:
    """The sum of the peaks of every process that names the trace: command, program, collector."""
    peaks_kib: dict[Path, int] = {}
    is_done = threading.Event()

    def watch() -> None:
        while not is_done.wait(0.02):
            for process in Path("/proc").glob("[0-9]*"):
                try:
                    if bytes(trace.parent) in (process / "cmdline").read_bytes():
                        status = (process / "status").read_text()
                        peaks_kib[process] = int(status.partition("VmHWM:")[2].split()[0])
                except (OSError, IndexError):
                    continue  # it has just ended

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        output(command)
    finally:
        is_done.set()
        watcher.join()
    return sum(peaks_kib.values()) / 1024


def show_scale(trace: Path, app: Path) -> None:
    print(f"{MANY_CALLS:,} calls")
    steps: dict[str, Command] = {
        "recording": [*recording(trace, "auto"), app, MANY_CALLS, 0],
        "analysis, with the report": [SGXPERF, "analyze", trace, "-o", trace.with_suffix(".html")],
    }
    for name, command in steps.items():
        started_s = time.perf_counter()
        peak = peak_mib(command, trace)
        print(
            f"  {name:<32}{peak:7.1f} MiB  {time.perf_counter() - started_s:.1f} s",
            at_most(peak, 1024, " MiB"),
        )
    with sgxperf.open(trace) as opened:
        (row,) = opened.query("SELECT calls FROM method_totals WHERE name = 'tiny'")
    print(f"  the trace: {trace.stat().st_size / 1024:.0f} KiB, with {row['calls']!r} of the calls")


def main() -> None:
    building = support("programs")
    with tempfile.TemporaryDirectory() as name:
        trace = Path(name, "trace.db")
        bare, linked = build_processes(Path(name))
        enclave = building.build_program(SOURCES).app
        programs = {"process": linked, f"enclave ({building.RUNTIME})": enclave}
        show_costs(trace, bare, programs)
        show_shares(trace, programs)
        show_scale(trace, linked)


if __name__ == "__main__":
    run(main)
