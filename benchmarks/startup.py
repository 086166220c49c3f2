"""How soon each `--help` answers, beside Python's own start.

.venv/bin/python benchmarks/startup.py
"""

import statistics
import sys

from harness import SGXPERF, at_most, run, usage_of
from sgxperf.commands import COMMANDS

ROUNDS = 15
TARGET_MS = 150


def main() -> None:
    lines = {"python": [sys.executable, "-c", ""], "sgxperf": [str(SGXPERF), "--help"]}
    lines |= {f"sgxperf {command}": [str(SGXPERF), command, "--help"] for command in COMMANDS}
    rounds = [{name: usage_of(*line).wall_s for name, line in lines.items()} for _ in range(ROUNDS)]
    times_ms = {name: 1000 * statistics.median(each[name] for each in rounds) for name in lines}
    python_ms = times_ms.pop("python")
    print(f"--help, median of {ROUNDS} runs in turn; Python alone takes {python_ms:.0f} ms")
    for name, time_ms in times_ms.items():
        figure = f"{time_ms:4.0f} ms, {time_ms / python_ms:.1f}x"
        print(f"  {name:<18}{figure}", at_most(time_ms, TARGET_MS, " ms"))


if __name__ == "__main__":
    run(main)
