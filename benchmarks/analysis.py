"""Analysis with the full report, beside the untraced loop that makes the same calls.

.venv/bin/python benchmarks/analysis.py [CALLS]
"""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SGXPERF = Path(sys.executable).with_name("sgxperf")
ROUNDS = 3
TARGET_RATIO = 0.7
TARGET_MIB = 1024
TARGET_GROWTH = 1.2


def measure(*command: object) -> tuple[float, float]:
    """Seconds, and peak memory in MiB."""
    started_s = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    return time.perf_counter() - started_s, usage.ru_maxrss / 1024


def show(figure: str, value: float, most: float) -> None:
    print(f"  {figure} (target: at most {most:g}, {'met' if value <= most else 'MISSED'})")


def main() -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    programs = importlib.import_module("support.programs")
    app = programs.build_program(ROOT / "benchmarks" / "programs" / "loops").app
    call_count = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        whole, quarter, report = (Path(folder, name) for name in ("a.db", "b.db", "report.html"))
        for trace, calls in ((whole, call_count), (quarter, call_count // 4)):
            measure(SGXPERF, "record", "-o", trace, "--", app, "ocall", calls // 2)
        loops, wholes, quarters = [], [], []
        for _ in range(ROUNDS):
            loops.append(measure(app, "ocall", call_count // 2))
            wholes.append(measure(SGXPERF, "analyze", whole, "-o", report))
            quarters.append(measure(SGXPERF, "analyze", quarter, "-o", report))
    loop_s, whole_s, quarter_s = (min(runs)[0] for runs in (loops, wholes, quarters))
    peak_mib = max(mib for _, mib in wholes)
    ratio, growth = whole_s / loop_s, whole_s / (4 * quarter_s)
    print(f"Analysing {call_count:,} calls, with the report, on {programs.RUNTIME}")
    show(f"{whole_s:.1f} s, {ratio:.2f}x the untraced loop's {loop_s:.1f} s", ratio, TARGET_RATIO)
    show(f"{peak_mib:.0f} MiB", peak_mib, TARGET_MIB)
    show(f"{growth:.2f}x the time per call of a quarter as many", growth, TARGET_GROWTH)


if __name__ == "__main__":
    main()
