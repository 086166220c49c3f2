"""What each export takes for a signal, a mark, a thread or a call site, beside a call in Perfetto.

.venv/bin/python benchmarks/export.py
"""

import contextlib
import io
import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import at_most, run, support
from sgxperf import commands

ROUNDS = 5
TARGET_RATIO = 10
FORMATS = ("perfetto", "csv", "folded", "dot")
ADD_ROW: dict[str, Callable[[Any, int], object]] = {
    "signal": lambda trace, number: trace.signal(10, number),
    "mark": lambda trace, number: trace.mark("phase", f"phase {number}", number),
    "thread": lambda trace, number: trace.thread(name=f"worker {number}"),
    "call site": lambda trace, number: trace.insert(
        "call_sites", module="library", address=number, symbol="main", file="app.c", line=number
    ),
}
ROW_COUNTS = {"call": 100_000} | dict.fromkeys(ADD_ROW, 10_000)


def build(path: Path, kind: str) -> Path:
    with support("traces").TraceBuilder(path) as trace:
        site_id = trace.site("main.c", 1)
        pairs = ROW_COUNTS[kind] // 2 if kind == "call" else 1
        with trace.repeat(pairs), trace.ecall("ecall_add", 20_000, site_id=site_id):
            trace.ocall("ocall_write", 1_000)
        for number in range(ROW_COUNTS[kind] if kind in ADD_ROW else 0):
            ADD_ROW[kind](trace, number)
    return path


def processor_s(trace: Path, format_name: str) -> float:
    """The command runs in this process, since Python's start varies by more than is measured."""
    sys.argv[1:] = ["export", str(trace), "--format", format_name, "-o", f"{trace}.out"]
    start_s = time.process_time()
    with contextlib.redirect_stderr(io.StringIO()) as said:
        if commands.main():
            raise SystemExit(said.getvalue())
    return time.process_time() - start_s


def main() -> None:
    least_s: dict[tuple[str, str], float] = {}
    with tempfile.TemporaryDirectory() as folder:
        traces = {kind: build(Path(folder, f"{kind}.db"), kind) for kind in ("none", *ROW_COUNTS)}
        for _, kind, name in itertools.product(range(ROUNDS), traces, FORMATS):
            taken_s = processor_s(traces[kind], name)
            least_s[kind, name] = min(least_s.get((kind, name), taken_s), taken_s)

    def cost_us(kind: str, name: str) -> float:
        return (least_s[kind, name] - least_s["none", name]) / ROW_COUNTS[kind] * 1e6

    print(f"{'µs for each':<12}", *(f"{name:>9}" for name in FORMATS))
    for kind in ROW_COUNTS:
        costs_us = [cost_us(kind, name) for name in FORMATS]
        ratio = max(costs_us) / cost_us("call", "perfetto")
        remark = ""
        if kind != "call":
            remark = f" at most {ratio:.1f}x a call in Perfetto {at_most(ratio, TARGET_RATIO)}"
        print(f"  {kind:<10}", *(f"{each:9.1f}" for each in costs_us), remark)


if __name__ == "__main__":
    run(main)
