"""Each example's forecast beside the gain that its fix really brings.

.venv/bin/python benchmarks/forecast.py [EXAMPLE ...]

On the stand-in, each is also recorded at one transition cost and checked at another.
The speed-up magnifies errors: at 10x, a saving that is 1% off moves it by 10%.
"""

import argparse
import itertools
import json
import os
import re
import sqlite3
import statistics
import subprocess
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import SGXPERF, run, support, verdict
from sgxperf.native import native_file

# Each example's rule and size. Many short runs are steadier than a few long ones.
EXAMPLES = {
    "sqlite": ("sdsc", 200),
    "store": ("sdsc", 4_000),
    "bignum": ("sisc", 4_000),
    "allocation": ("snc", 5_000),
    "server": ("sdsc", 8_000),
    "locks": ("ssc", 40_000),
}
# Recorded at the first, checked at the second.
STANDIN_COSTS_NS = [(4_000, 4_000), (2_000, 8_000), (8_000, 3_000)]
ROUNDS = 90
QUIET_ROUNDS = 15
CONTENDED_ROUNDS = 18
ORDERS = list(itertools.permutations(range(3)))
TOLERANCE = 0.15
CONTENDED_TOLERANCE = 0.25


@dataclass(frozen=True)
class Gain:
    saving_ms: float
    speedup: float


@dataclass(frozen=True)
class Round:
    trace: Path
    traced_ms: float
    before_ms: float
    after_ms: float


def workload_ms(command: list[str], cost_ns: int | None, trace: Path | None = None) -> float:
    environment = dict(os.environ)
    if cost_ns:
        environment["SGXPERF_STANDIN_TRANSITION_NS"] = str(cost_ns)
    if trace:
        environment.update(LD_PRELOAD=str(native_file("liblogger.so")), SGXPERF_OUTPUT=str(trace))
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return 1000 * float(re.findall(r"workload: ([\d.]+) s", result.stderr)[0])


def analysis_of(trace: Path, *flags: str) -> Any:
    command = [str(SGXPERF), "analyze", str(trace), "--format", "json", *flags]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def stalled_ms(trace: Path, traced_ms: float) -> float:
    """What the analysis leaves out of the workload, which ends with its commonest ecall."""
    with closing(sqlite3.connect(trace)) as database:
        (end_ns,) = database.execute(
            "SELECT max(start_ns + duration_ns) - (SELECT min(start_ns) FROM processes) FROM calls"
            " WHERE kind = 'ecall' GROUP BY name ORDER BY count(*) DESC"
        ).fetchone()
    start_ns = max(end_ns - round(traced_ms * 1e6), 0)
    report = analysis_of(trace, "--from", f"{start_ns}ns", "--to", f"{end_ns}ns")
    return float(report["stall_ns"] / 1e6)


def forecast_of(rule: str, trace: Path, traced_ms: float, projection: list[str]) -> Gain:
    report = analysis_of(trace, *projection)
    # A fix applies the first finding of its rule, and no other.
    saving_ms = next((f["saving_ns"] for f in report["findings"] if f["rule"] == rule), 0) / 1e6
    # Speed-ups are of the workload alone, since creating the enclave would hide their errors.
    recorded_run_ns = report["end_ns"] - report["attach_ns"] - report["stall_ns"]
    projected_ms = traced_ms - stalled_ms(trace, traced_ms)
    projected_ms += (report["run_ns"] - recorded_run_ns) / 1e6
    projected_ms -= report["critical_path"]["recording_ns"] / 1e6
    return Gain(saving_ms, projected_ms / (projected_ms - saving_ms))


def median(gains: list[Gain]) -> Gain:
    savings_ms, speedups = [g.saving_ms for g in gains], [g.speedup for g in gains]
    return Gain(statistics.median(savings_ms), statistics.median(speedups))


def compare(
    rule: str,
    commands: list[list[str]],
    folder: Path,
    recorded_ns: int | None,
    checked_ns: int | None,
) -> tuple[Gain, Gain]:
    """Forecast and measurement, of the same rounds: a shared host's speed changes by the second."""
    original, fixed = commands
    rounds = []
    for number in range(CONTENDED_ROUNDS if rule == "ssc" else ROUNDS):
        trace = folder / f"{number}.db"
        trace.unlink(missing_ok=True)
        runs = [(original, recorded_ns, trace), (original, checked_ns, None)]
        runs.append((fixed, checked_ns, None))
        # A run is quicker on the memory that the last has just freed, so their order changes.
        times_ms = {index: workload_ms(*runs[index]) for index in ORDERS[number % len(ORDERS)]}
        rounds.append(Round(trace, times_ms[0], times_ms[1], times_ms[2]))
    # Noise only adds time. But contention is lower when threads happen to miss each other.
    if rule != "ssc":
        rounds.sort(key=lambda each: each.traced_ms * each.before_ms * each.after_ms)
        del rounds[QUIET_ROUNDS:]
    projection = ["--transition-ns", str(checked_ns)] if checked_ns != recorded_ns else []
    forecasts = [forecast_of(rule, each.trace, each.traced_ms, projection) for each in rounds]
    gains = [Gain(r.before_ms - r.after_ms, r.before_ms / r.after_ms) for r in rounds]
    return median(forecasts), median(gains)


def judged(rule: str, forecast: Gain, real: Gain) -> str:
    """With its lock fixed, so little of `locks` is left that its speed-up is mostly noise."""
    saving_error = abs(forecast.saving_ms / real.saving_ms - 1)
    if rule == "ssc":
        is_met = saving_error <= CONTENDED_TOLERANCE
        return verdict(f"saving within {CONTENDED_TOLERANCE:.0%}", is_met)
    error = max(saving_error, abs(forecast.speedup / real.speedup - 1))
    return verdict(f"both within {TOLERANCE:.0%}", error <= TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("examples", nargs="*", help=f"of {', '.join(EXAMPLES)}; by default all")
    names = parser.parse_args().examples or list(EXAMPLES)
    if unknown := [name for name in names if name not in EXAMPLES]:
        parser.error(f"no example is called {unknown[0]}: use {', '.join(EXAMPLES)}")
    programs = support("programs")
    costs = [(None, None)] if programs.ON_INTEL_SDK else STANDIN_COSTS_NS
    print(f"Forecast and measurement on {programs.RUNTIME}")
    print(f"{'':28}{'saving, ms':^26}{'speed-up':^26}")
    print(
        f"{'example':12}{'transition, ns':16}" + f"{'forecast':>9}{'measured':>9}{'error':>8}" * 2
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            rule, size = EXAMPLES[name]
            commands = [
                [str(programs.build_example(name, variant).app), str(size)]
                for variant in ("original", "fixed")
            ]
            for recorded_ns, checked_ns in costs:
                forecast, real = compare(rule, commands, Path(folder), recorded_ns, checked_ns)
                row = f"{name:12}{f'{recorded_ns} to {checked_ns}' if checked_ns else 'its own':16}"
                pairs = [(forecast.saving_ms, real.saving_ms), (forecast.speedup, real.speedup)]
                for said, found in pairs:
                    row += f"{said:9.2f}{found:9.2f}{said / found - 1:+8.0%}"
                print(row, judged(rule, forecast, real), flush=True)


if __name__ == "__main__":
    run(main)
