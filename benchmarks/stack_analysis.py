"""Analysis of a synthetic trace with a million samples and ocall stacks, beside a quarter of it.

.venv/bin/python benchmarks/stack_analysis.py [COUNT]
"""

import random
import sys
import tempfile
from pathlib import Path

from harness import SGXPERF, at_most, run, support, usage_of

STACKS, OCALL_STACKS, DEPTH = 20_000, 500, 12
TARGET_MIB = 512
TARGET_MEMORY_GROWTH = 1.25
TARGET_TIME_GROWTH = 1.2


def write(path: Path, count: int) -> None:
    """`count` ocalls, each with a stack, and as many samples in the ecalls around them."""
    chance = random.Random(0)
    with support("traces").TraceBuilder(path) as trace:
        writer = support("profiles").StackWriter(trace)
        with trace.repeat(count // 10), trace.ecall("ecall_run", tail_ns=40_000_000):
            for _ in range(10):
                trace.ocall("ocall_out", 1000, gap_ns=2000)
        trace.database.execute("CREATE TEMP TABLE drawn (number INTEGER PRIMARY KEY, stack_id)")
        for number in range(STACKS):
            frames = [f"f{depth}_{chance.randrange(2)}:{depth + 1}" for depth in range(DEPTH)]
            stack_id = writer.stack([*frames, f"leaf{number % 4}:{chance.randint(1, 50)}"])
            trace.insert("drawn", number=number, stack_id=stack_id)
        ocalls = "FROM call_records c JOIN drawn ON number = c.id % ? WHERE parent_id IS NOT NULL"
        trace.database.execute(
            f"INSERT INTO ocall_stacks SELECT c.id, stack_id, 1, 'complete' {ocalls}",
            [OCALL_STACKS],
        )
        trace.database.execute(
            "INSERT INTO samples SELECT thread_id, parent_id, start_ns, stack_id, 4000000,"
            f" 'enclave', 'complete' {ocalls}",
            [STACKS],
        )


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    usages = []
    with tempfile.TemporaryDirectory() as folder:
        for each in (count // 4, count):
            write(trace := Path(folder, f"{each}.db"), each)
            usages.append(usage_of(SGXPERF, "analyze", trace, "-o", Path(folder, "report.html")))
    quarter, whole = usages
    memory, time = whole.peak_mib / quarter.peak_mib, whole.cpu_s / (4 * quarter.cpu_s)
    print(f"Analysing {count:,} samples and as many ocall stacks, with the report")
    print(f"  {whole.cpu_s:.1f} s, {whole.peak_mib:.0f} MiB", at_most(whole.peak_mib, TARGET_MIB))
    print(f"  {memory:.2f}x the memory of a quarter as many", at_most(memory, TARGET_MEMORY_GROWTH))
    print(f"  {time:.2f}x their processor time per sample", at_most(time, TARGET_TIME_GROWTH))


if __name__ == "__main__":
    run(main)
