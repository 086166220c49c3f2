"""Whether `sgxperf check` raises false alarms, and catches planted regressions, beside a busy core.

.venv/bin/python benchmarks/gate.py [RERUNS]
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import PROGRAMS, SGXPERF, run, support, verdict
from sgxperf.native import native_file

SERVICE = PROGRAMS / "service"
RERUNS = 100
RUNS_A_SIDE = 5
# For each variant of the program: its runs, and the only failure that counts as catching it.
PLANTED = {
    "more-ocalls": (1, ("more-calls", ["ocall_write"])),
    "slower-ecall": (RUNS_A_SIDE, ("slower-calls", ["ecall_sign"])),
    "slow-tail": (RUNS_A_SIDE, ("slower-calls", ["ecall_sign"])),
    "blocked-tail": (RUNS_A_SIDE, ("slower-calls", ["ecall_handle_request"])),
}
RERUNS_PER_PLANTING = 2


@contextlib.contextmanager
def busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            os.sched_setaffinity(spinner.pid, {max(os.sched_getaffinity(0))})
            yield
        finally:
            spinner.kill()


def record(app: Path, variant: str, runs: int, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(runs):
        logger, trace = native_file("liblogger.so"), folder / f"{number}.db"
        environment = dict(os.environ, LD_PRELOAD=str(logger), SGXPERF_OUTPUT=str(trace))
        subprocess.run([app, variant], env=environment, capture_output=True, check=True)
    return folder


def failures(base: Path, new: Path) -> list[dict[str, Any]]:
    command: list[str | Path] = [SGXPERF, "check", base, new, "--format", "json"]
    result = subprocess.run(command, cwd=base.parent, capture_output=True, text=True)
    if result.returncode not in (0, 1):
        raise SystemExit(result.stderr)
    return [check for check in json.loads(result.stdout)["checks"] if check["status"] == "fail"]


def report(title: str, found: int, trials: int, target: int) -> None:
    print(f"  {title}: {found} of {trials}", verdict(str(target), found == target))


def main() -> None:
    reruns = int(sys.argv[1]) if sys.argv[1:] else RERUNS
    programs = support("programs")
    app = programs.build_program(SERVICE).app
    print(f"the gate with no configuration, on {programs.RUNTIME}, with one core kept busy")
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, busy_core():
        # One side is recorded after the other, so that the machine's drift works against the gate.
        base = record(app, "unchanged", RUNS_A_SIDE, Path(scratch, "1"))
        for rerun in range(reruns):
            new = record(app, "unchanged", RUNS_A_SIDE, Path(scratch, str(rerun % 2)))
            for title, sides in (("five", (base, new)), ("one", (base / "0.db", new / "0.db"))):
                if alarms := failures(*sides):
                    tally[title] += 1
                    print(f"  false alarm: {'; '.join(alarm['message'] for alarm in alarms)}")
            base = new
            for variant, (runs, wanted) in (
                PLANTED.items() if rerun % RERUNS_PER_PLANTING == 0 else ()
            ):
                found = failures(base, record(app, variant, runs, Path(scratch, variant)))
                tally[variant] += wanted in [(check["rule"], check["calls"]) for check in found]
    plantings = len(range(0, reruns, RERUNS_PER_PLANTING))
    report("false alarms, five runs a side", tally["five"], reruns, 0)
    report("false alarms, one run a side", tally["one"], reruns, 0)
    report("20% more calls of an ocall caught, one run", tally["more-ocalls"], plantings, plantings)
    report("an ecall twice as slow caught, five runs", tally["slower-ecall"], plantings, plantings)
    report("one call in 40 computing 40x as long caught", tally["slow-tail"], plantings, plantings)
    report("one request in 40 blocking caught", tally["blocked-tail"], plantings, plantings)


if __name__ == "__main__":
    run(main)
