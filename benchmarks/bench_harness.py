"""How good `sgxperf bench` is: its loop's cost, its calibration's error, and how long it takes.

.venv/bin/python benchmarks/bench_harness.py
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from typing import Any

from harness import SGXPERF, run, verdict

TRANSITIONS_NS = (2000, 4000, 10_000)


def bench(cache: str, *words: str, environment: dict[str, str] | None = None) -> tuple[Any, float]:
    """The JSON that it prints, and the seconds that it took."""
    started_s = time.perf_counter()
    command = [str(SGXPERF), "bench", "--cache", cache, "--format", "json", *words]
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(result.stdout), time.perf_counter() - started_s


def show(figure: str, target: str, is_met: bool) -> None:
    print(figure, verdict(target, is_met), flush=True)


def calibration() -> None:
    standin = {name: value for name, value in os.environ.items() if not name.startswith("SGX_")}
    with tempfile.TemporaryDirectory() as cache:
        for set_ns in TRANSITIONS_NS:
            environment = standin | {"SGXPERF_STANDIN_TRANSITION_NS": str(set_ns)}
            profile, seconds = bench(cache, "--calibrate", environment=environment)
            for kind in ("ecall", "ocall"):
                found_ns = profile[f"{kind}_ns"]
                error = found_ns / set_ns - 1
                figure = f"stand-in set to {set_ns} ns: {kind} {found_ns} ns, {error:+.1%}"
                show(figure, "within 5%", abs(error) <= 0.05)
            building = ", with the build" * (set_ns == TRANSITIONS_NS[0])
            show(f"  calibrated in {seconds:.0f} s{building}", "under 60 s", seconds < 60)


def main() -> None:
    calibration()
    with tempfile.TemporaryDirectory() as cache:
        whole, seconds = bench(cache)
        figure = f"default run, {len(whole['results'])} results: {seconds:.0f} s with the build"
        show(f"{figure} ({whole['environment']['mode']})", "under 120 s", seconds < 120)
        # Runs of about a millisecond, most of which no other program interrupts.
        empty, _ = bench(cache, "empty", "--iterations=500000", "--warm-up=0", "--repeats=300")
    for side in ("native", "enclave"):
        each_ns = statistics.median(empty["results"][0][side]["samples_ns"])
        show(f"empty module, {side}: {each_ns:.2f} ns an iteration", "at most 2 ns", each_ns <= 2)


if __name__ == "__main__":
    run(main)
