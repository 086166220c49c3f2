"""Go's own pprof reads what `export --format pprof` writes."""

import re
import subprocess

import pytest

from support.paths import sgxperf
from support.profiles import StackWriter, folded
from support.traces import TraceBuilder


def pprof(path, *flags):
    command = ["go", "tool", "pprof", "-unit=ns", *flags, path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not result.stderr
    return result.stdout


def stacks_in(path):
    stacks = {}
    for block in re.split(r"-+\+-+\n", pprof(path, "-traces"))[1:-1]:
        time_ns, frames = re.search(r"(\d+)ns +(.*)", block, re.DOTALL).groups()
        names = [name.strip() for name in frames.splitlines()[::-1]]
        names[-1:-1] = ["[guessed]"] if "callers:  guessed" in block else []
        stacks[";".join(names)] = stacks.get(";".join(names), 0) + int(time_ns)
    return stacks


@pytest.mark.parametrize("has_stacks", [True, False])
def test_it_finds_the_stacks_of_the_folded_export(tmp_path, has_stacks):
    with TraceBuilder(tmp_path / "trace.db") as trace, trace.ecall("ecall_run", 10**9) as ecall:
        ocall = trace.ocall("ocall_wräte", 5_000_000)
        if has_stacks:
            stacks = StackWriter(trace)
            stacks.taken(ocall, "ecall_run:1 save:8")
            stacks.samples(ecall, "ecall_run:1 hash:20", 30)
            stacks.samples(ecall, "ecall_run:1 hash:21", 10)
            stacks.samples(ecall, "ecall_run:1 memcpy", 5, quality="guessed")
            for number in range(200):  # ids from 128 on take two bytes
                stacks.samples(ecall, f"ecall_run:1 f{number}:2 g{number}:3")
    sgxperf("export", "--format", "pprof", cwd=tmp_path)
    assert stacks_in(tmp_path / "trace.pprof") == folded(trace.path)
    if has_stacks:
        lines = pprof(tmp_path / "trace.pprof", "-top", "-lines")
        assert re.search(r"120000000ns .* hash /src/enclave.c:20\n", lines)
        assert "From 245 samples" in pprof(tmp_path / "trace.pprof", "-comments")
