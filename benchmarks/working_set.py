"""What the working-set estimator costs per first touch, beside a bare fault-and-mprotect loop.

.venv/bin/python benchmarks/working_set.py
"""

import contextlib
import os
import sqlite3
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import PROGRAMS, at_most, run, support
from sgxperf.native import native_file

RUNS, ROUNDS = 5, 2
MOST_RATIO = 2
# Pages, and the distance between them. The last has more than the usual vm.max_map_count allows
# the estimator to keep open, but few enough for the bare loop to survive.
CASES = {"consecutive": (20_000, 1), "isolated": (20_000, 2), "isolated, many": (30_000, 2)}


def touch_ns(app: Path, case: tuple[int, int], trace: Path | None) -> float:
    environment = dict(os.environ)
    if trace:
        environment.update(LD_PRELOAD=str(native_file("libwse.so")), SGXPERF_OUTPUT=str(trace))
    command = [str(word) for word in (app, "enclave" if trace else "bare", *case, ROUNDS)]
    output = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    if trace:
        with contextlib.closing(sqlite3.connect(trace)) as database:
            (touches,) = database.execute("SELECT count(*) FROM page_touches").fetchone()
        if touches < case[0] * (ROUNDS + 1):
            raise SystemExit(f"the trace holds only {touches} touches")
    return statistics.median(map(float, output.split()))


def main() -> None:
    programs = support("programs")
    app = programs.build_program(PROGRAMS / "first_touch").app
    print(f"runtime: {programs.RUNTIME}; medians of {RUNS} alternating runs")
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.db")
        for title, case in CASES.items():
            runs = [(touch_ns(app, case, None), touch_ns(app, case, trace)) for _ in range(RUNS)]
            bare_ns, watched_ns = map(statistics.median, zip(*runs, strict=True))
            ratio = statistics.median(watched / bare for bare, watched in runs)
            print(
                f"first touch, {title}: {watched_ns:,.0f} ns; bare {bare_ns:,.0f} ns; {ratio:.2f}x"
                f" {at_most(ratio, MOST_RATIO)}"
            )


if __name__ == "__main__":
    run(main)
