"""Analysis with the full report, beside the untraced loop that makes the same calls.

.venv/bin/python benchmarks/analysis.py [CALLS]
"""

import sys
import tempfile
from pathlib import Path

from harness import PROGRAMS, SGXPERF, at_most, run, support, usage_of

ROUNDS = 3
TARGET_RATIO = 0.5
TARGET_MIB = 1024
TARGET_GROWTH = 1.2


def main() -> None:
    programs = support("programs")
    app = programs.build_program(PROGRAMS / "loops").app
    call_count = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        whole, quarter, report = (Path(folder, name) for name in ("a.db", "b.db", "report.html"))
        for trace, calls in ((whole, call_count), (quarter, call_count // 4)):
            usage_of(SGXPERF, "record", "-o", trace, "--", app, "ocall", calls // 2)
        loops, wholes, quarters = [], [], []
        for _ in range(ROUNDS):
            loops.append(usage_of(app, "ocall", call_count // 2))
            wholes.append(usage_of(SGXPERF, "analyze", whole, "-o", report))
            quarters.append(usage_of(SGXPERF, "analyze", quarter, "-o", report))
    loop_s, whole_s, quarter_s = (
        min(usage.wall_s for usage in runs) for runs in (loops, wholes, quarters)
    )
    peak_mib = max(usage.peak_mib for usage in wholes)
    ratio, growth = whole_s / loop_s, whole_s / (4 * quarter_s)
    print(f"Analysing {call_count:,} calls, with the report, on {programs.RUNTIME}")
    print(f"  {whole_s:.1f} s, {ratio:.2f}x the untraced loop", at_most(ratio, TARGET_RATIO))
    print(f"  {peak_mib:.0f} MiB", at_most(peak_mib, TARGET_MIB))
    print(f"  {growth:.2f}x the time per call of a quarter as many", at_most(growth, TARGET_GROWTH))


if __name__ == "__main__":
    run(main)
