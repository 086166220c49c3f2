"""What the benchmarks share: the checkout, the tests' helpers, and figures beside their targets."""

import importlib
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "benchmarks" / "programs"
SGXPERF = Path(sys.executable).with_name("sgxperf")

sys.path.insert(0, str(ROOT / "tests"))
_missed_targets: list[str] = []


def support(name: str) -> ModuleType:
    """A module of tests/support. A plain import would hold the tests to strict typing."""
    return importlib.import_module(f"support.{name}")


@dataclass(frozen=True)
class Usage:
    wall_s: float
    peak_mib: float
    cpu_s: float


def usage_of(*command: object) -> Usage:
    started_s = time.perf_counter()
    words = list(map(str, command))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed: {os.fsdecode(said)}")
    wall_s = time.perf_counter() - started_s
    return Usage(wall_s, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def verdict(target: str, is_met: bool) -> str:
    if not is_met:
        _missed_targets.append(target)
    return f"(target: {target}, {'met' if is_met else 'MISSED'})"


def at_most(value: float, most: float, unit: str = "") -> str:
    return verdict(f"at most {most:g}{unit}", value <= most)


def run(main: Callable[[], None]) -> NoReturn:
    """Exit with 1 if a target was missed, once every figure has been printed."""
    main()
    sys.exit(1 if _missed_targets else 0)
