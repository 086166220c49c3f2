"""Ten times the usual sizes: does time grow linearly, does memory stay bounded, is no call lost?

.venv/bin/python benchmarks/stress.py [DIMENSION...]

Each dimension is run at a tenth of its size and in full, through every command. `calls` takes a
quarter of an hour and 4 GB of disk.
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from harness import SGXPERF, at_most

workloads = harness.support("stress")

# The full size, what it counts, and the program of a size.
DIMENSIONS: dict[str, tuple[int, str, Callable[[int], Any]]] = {
    "threads": (64, "threads", lambda n: workloads.threads(n, 20_000)),
    "ocalls": (3_500, "ocalls, in order", lambda n: workloads.ocalls(n, 300, "ordered")),
    "shuffled": (3_500, "ocalls, shuffled", lambda n: workloads.ocalls(n, 300, "shuffled")),
    "nesting": (5_000, "ecalls and ocalls in each other", lambda n: workloads.nesting(n, 100)),
    "together": (1_000, "enclaves alive", lambda n: workloads.enclaves(n, 100, "together")),
    "successive": (1_000, "enclaves in turn", lambda n: workloads.enclaves(n, 500, "successive")),
    "calls": (100_000_000, "calls", lambda n: workloads.threads(1, n // 2)),
}
MOST_GROWTH_OVER_LINEAR = 1.3
MOST_MIB = {"program": 32, "collector": 64}  # the program's is what recording adds
MOST_COMMAND_MIB = 512
MOST_REPORT_MB = 5
MOST_SUMMARY_LINES = 80
# The kernel charges CPU time by ticks, so a shorter time gives no ratio.
SHORTEST_CPU_S = 0.05
PR_SET_CHILD_SUBREAPER = 36
COUNT_BY_NAME = "SELECT name, count(*) AS count FROM calls GROUP BY name"


@dataclass(frozen=True)
class Stage:
    cpu_s: float
    peak_mib: float
    output_bytes: int = 0
    output_lines: int = 0
    output: bytes = b""


def measure(words: Sequence[object], folder: Path, *, keeps_output: bool = False) -> list[Stage]:
    """The command, then the daemons that it left.

    A shell starts it and leaves it to us: a child's peak memory starts at that of its parent.
    """
    command = ["sh", "-c", '"$@" & echo $! > pid', "sh", *map(str, words)]
    kept, size_bytes, lines = [], 0, 0
    with (
        (folder / "errors").open("w") as errors,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors) as shell,
    ):
        while shell.stdout and (block := shell.stdout.read(1 << 20)):
            size_bytes, lines = size_bytes + len(block), lines + block.count(b"\n")
            kept += [block] * keeps_output
    _, status, usage = os.wait4(int((folder / "pid").read_text()), 0)
    if status:
        raise SystemExit(f"{command[4:]} failed:\n{(folder / 'errors').read_text()}")
    cpu_s = usage.ru_utime + usage.ru_stime
    return [Stage(cpu_s, usage.ru_maxrss / 1024, size_bytes, lines, b"".join(kept)), *daemons()]


def daemons() -> Iterator[Stage]:
    while True:
        try:
            usage = os.wait4(-1, 0)[2]
        except ChildProcessError:
            return
        yield Stage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def require_counts(source: str, rows: Sequence[Mapping[str, Any]], counts: dict[str, int]) -> None:
    if {row["name"]: row["count"] for row in rows} != counts:
        found = sum(row["count"] for row in rows)
        raise SystemExit(f"{source} has wrong counts: {found:,} of {sum(counts.values()):,} calls")


def run_stages(workload: Any, folder: Path) -> Iterator[tuple[str, Stage]]:
    def sgxperf(*words: object, keeps_output: bool = False) -> Stage:
        return measure([SGXPERF, *words], folder, keeps_output=keeps_output)[0]

    yield "untraced", measure(workload.command, folder)[0]
    preload = f"LD_PRELOAD={harness.support('recording').PRELOAD}"
    stages = measure(["env", preload, *workload.command], folder)
    yield from zip(("program", "collector"), stages, strict=True)

    trace = ("trace.db", "--edl", workload.program.edl)
    yield "analyze", sgxperf("analyze", *trace)
    yield (
        "analyze as JSON",
        (stage := sgxperf("analyze", *trace, "--format=json", keeps_output=True)),
    )
    document = json.loads(stage.output)
    require_counts("the JSON", document["calls"], workload.counts)
    if document["lost_events"] or not document["complete"]:
        raise SystemExit("the trace is incomplete")
    yield "write a baseline", sgxperf("check", "--write-baseline", "baseline.json", *trace)
    yield "check", sgxperf("check", "baseline.json", *trace)
    for format_ in ("perfetto", "folded", "dot", "csv"):
        yield f"export {format_}", (stage := sgxperf("export", *trace, "--format", format_, "-o-"))
    if stage.output_lines != 1 + sum(workload.counts.values()):
        raise SystemExit(f"the CSV has {stage.output_lines:,} lines")
    yield (
        "query",
        (stage := sgxperf("query", trace[0], COUNT_BY_NAME, "--format=json", keeps_output=True)),
    )
    require_counts("the query", json.loads(stage.output), workload.counts)


def stress(size: int, what: str, workload_of: Callable[[int], Any]) -> None:
    small, full = workload_of(size // 10), workload_of(size)
    calls = sum(full.counts.values())
    most_growth = round(MOST_GROWTH_OVER_LINEAR * calls / sum(small.counts.values()), 1)
    print(f"{size:,} {what} ({calls:,} calls) beside {size // 10:,}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        tenths = dict(run_stages(small, Path(folder)))
    with tempfile.TemporaryDirectory() as folder:
        stages: dict[str, Stage] = {}
        for name, stage in run_stages(full, Path(folder)):
            stages[name] = stage
            growth = stage.cpu_s / max(tenths[name].cpu_s, SHORTEST_CPU_S)
            line = f"  {name:<17}{stage.cpu_s:7.2f} s CPU, {growth:4.1f}x"
            if name == "untraced":
                untraced_growth = growth
                print(f"{line}; {stage.peak_mib:.0f} MiB", flush=True)
                continue
            most, mib = most_growth, stage.peak_mib
            if name == "program":  # the runtime's own growth is not ours
                most = max(most, round(MOST_GROWTH_OVER_LINEAR * untraced_growth, 1))
                mib -= stages["untraced"].peak_mib
            line += f" {at_most(growth, most, 'x')}; {mib:.0f} MiB{' more' * (name == 'program')} "
            line += at_most(mib, MOST_MIB.get(name, MOST_COMMAND_MIB))
            print(
                line + f"; prints {stage.output_bytes / 1e6:,.2f} MB" * bool(stage.output_bytes),
                flush=True,
            )
        report_mb = Path(folder, "report.html").stat().st_size / 1e6
    lines = stages["analyze"].output_lines
    print(f"  The report has {report_mb:.2f} MB {at_most(report_mb, MOST_REPORT_MB)}")
    print(f"  The summary has {lines} lines {at_most(lines, MOST_SUMMARY_LINES)}")
    print("  JSON, CSV and SQL hold every call.", flush=True)


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(DIMENSIONS):
        raise SystemExit(f"no dimension {', '.join(unknown)}: choose from {', '.join(DIMENSIONS)}")
    os.environ.setdefault("SGXPERF_STANDIN_TRANSITION_NS", "0")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    print(f"Runtime: {harness.support('programs').RUNTIME}")
    for name in sys.argv[1:] or DIMENSIONS:
        stress(*DIMENSIONS[name])


if __name__ == "__main__":
    harness.run(main)
