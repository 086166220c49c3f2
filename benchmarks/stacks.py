"""What `record --stacks` costs beside a plain recording: in a run, and at start-up.

.venv/bin/python benchmarks/stacks.py
"""

import contextlib
import os
import re
import resource
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import PROGRAMS, ROOT, at_most, run, support
from sgxperf.native import native_file

LOOPS = PROGRAMS / "loops"
ROUNDS = 15
START_ROUNDS = 5
LONG_ECALLS = 40
ENCLAVE_BYTES = 20_000_000
# As in compiled code, a function has about 250 bytes, and its unwind rule changes ten times.
FUNCTION_BYTES = 250
SAVED_REGISTERS = ("r15", "r13", "rbp", "rbx")

Command = Sequence[str | Path | int]


@dataclass(frozen=True)
class Run:
    stdout: str
    stderr: str
    wall_s: float
    cpu_s: float  # of the program alone


def recorded(command: Command, trace: Path, *, with_stacks: bool) -> Run:
    trace.unlink(missing_ok=True)
    environment = dict(
        os.environ,
        LD_PRELOAD=str(native_file("liblogger.so")),
        SGXPERF_OUTPUT=str(trace),
        SGXPERF_STACKS=str(int(with_stacks)),
    )
    before, started_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    words = list(map(str, command))
    result = subprocess.run(
        words, env=environment, cwd=trace.parent, capture_output=True, text=True, check=True
    )
    wall_s, after = time.perf_counter() - started_s, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Run(result.stdout, result.stderr, wall_s, cpu_s)


def in_turn(command: Command, trace: Path, rounds: int) -> list[tuple[Run, Run]]:
    """Pairs of a plain recording and one with stacks. The trace is then of the latter."""
    return [
        (recorded(command, trace, with_stacks=False), recorded(command, trace, with_stacks=True))
        for _ in range(rounds)
    ]


def whole_stacks_in(trace: Path, table: str) -> int:
    """A recording that took none would be fast for no good reason."""
    with contextlib.closing(sqlite3.connect(trace)) as database:
        sql = f"SELECT count(stack_id) FROM {table} WHERE quality = 'complete'"
        count: int = database.execute(sql).fetchone()[0]
    if not count:
        raise SystemExit(f"the trace has no complete stack in {table}")
    return count


def show_added(title: str, pairs: Sequence[tuple[float, float]], most_percent: float) -> None:
    percent = statistics.median(100 * (stacks / plain - 1) for plain, stacks in pairs)
    print(f"  {title:<44}{percent:+5.1f}%", at_most(percent, most_percent, "%"))


def computing_ecall(app: Path, trace: Path) -> None:
    pairs = in_turn([app, "long", LONG_ECALLS], trace, ROUNDS)
    print(f"a computing ecall, with {whole_stacks_in(trace, 'samples')} samples a run")
    # A low percentile leaves out the preempted ecalls. Each is longer than a period of sampling.
    fastest = [
        (float(plain.stdout.split()[0]), float(other.stdout.split()[0])) for plain, other in pairs
    ]
    show_added(f"its time, of {fastest[0][0] / 1e6:.0f} ms", fastest, 2)


def workload_s(finished: Run) -> float:
    return float(re.findall(r"workload: ([\d.]+) s", finished.stderr)[0])


def tutorial_program(app: Path, trace: Path) -> None:
    pairs = in_turn([app], trace, ROUNDS)
    with contextlib.closing(sqlite3.connect(trace)) as database:
        ocalls = database.execute("SELECT count(*) FROM calls WHERE kind = 'ocall'").fetchone()[0]
    rate = ocalls / min(workload_s(plain) for plain, _ in pairs)
    taken = whole_stacks_in(trace, "ocall_stacks")
    print(
        f"the tutorial's program: {rate:,.0f} ocalls a second; {taken:,} of {ocalls:,} with stacks"
    )
    show_added("its workload", [(workload_s(a), workload_s(b)) for a, b in pairs], 10)
    # On a slow disk or a busy machine the ocalls are further apart, and so more of them are taken.
    cpu_percent = statistics.median(100 * (b.cpu_s / a.cpu_s - 1) for a, b in pairs)
    print(f"  {'its processor time':<44}{cpu_percent:+5.1f}%")


def write_large_source(path: Path) -> None:
    saving = "".join(
        f"push %{name}\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %{name}, 0\n"
        for name in SAVED_REGISTERS
    )
    restoring = "".join(
        f"pop %{name}\n.cfi_adjust_cfa_offset -8\n" for name in reversed(SAVED_REGISTERS)
    )
    body = (
        f".cfi_startproc\n{saving}sub $24, %rsp\n.cfi_adjust_cfa_offset 24\n"
        f".skip {FUNCTION_BYTES - 21}, 0x90\nadd $24, %rsp\n.cfi_adjust_cfa_offset -24\n"
        f"{restoring}ret\n.cfi_endproc\n"
    )
    text = (
        f".macro function\n.type filler\\@, @function\nfiller\\@:\n{body}"
        ".size filler\\@, . - filler\\@\n.endm\n"
        f".text\n.rept {ENCLAVE_BYTES * 3 // 4 // FUNCTION_BYTES}\nfunction\n.endr\n"
        '.section .note.GNU-stack, "", @progbits\n'
    )
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def start_up(trace: Path) -> None:
    source = ROOT / "build" / "large_enclave.s"
    write_large_source(source)
    program = support("programs").build_program(
        LOOPS, ENCLAVE_LDFLAGS=os.path.relpath(source, LOOPS)
    )
    pairs = in_turn([program.app, "ocall", 1000], trace, START_ROUNDS)
    whole_stacks_in(trace, "ocall_stacks")
    added_s = statistics.median(stacks.wall_s - plain.wall_s for plain, stacks in pairs)
    print(f"a short run with an enclave of {program.enclave.stat().st_size / 1e6:.0f} MB")
    print(f"  {'its time, the collector included':<44}{added_s:+5.2f} s", at_most(added_s, 1, " s"))


def main() -> None:
    programs = support("programs")
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        trace = Path(folder, "trace.db")
        print(f"added by --stacks to a recording, on {programs.RUNTIME} (medians of runs in turn)")
        computing_ecall(programs.build_program(LOOPS).app, trace)
        tutorial_program(programs.build_example("sqlite").app, trace)
        start_up(trace)


if __name__ == "__main__":
    run(main)
