"""What monitoring costs: Redis's throughput, the exporter's memory, a scrape, and a counted call.

.venv/bin/python benchmarks/monitor.py [redis|syscall|call|churn ...]

The eBPF sources need root.
"""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import PROGRAMS, ROOT, at_most, run, support, verdict

monitoring = support("monitoring")
programs = support("programs")
recording = support("recording")
tools = support("tools")

PAIRS = 40
REQUESTS = 50_000
PROCESSES = 10_000
SCRAPES = 50


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<56} {figure:<34} {target}", flush=True)


@contextlib.contextmanager
def full_exporter(folder: Path, *flags: str) -> Iterator[Any]:
    options = {"sources": "calls,system,epc", "stderr": subprocess.DEVNULL}
    with monitoring.exporter(folder, *flags, **options) as served:
        yield served


def requests_per_s(port: int) -> float:
    command = ["redis-benchmark", "-h", "127.0.0.1", "-p", str(port), "-n", str(REQUESTS)]
    table = subprocess.check_output([*command, "-t", "get", "--csv"], text=True)
    return float(table.splitlines()[-1].split(",")[1].strip('"'))


def redis(folder: Path) -> None:
    port = monitoring.free_port()
    server = [tools.tool("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    losses = []
    with monitoring.running(*server, cwd=folder, stdout=subprocess.DEVNULL):
        ping = ["redis-cli", "-h", "127.0.0.1", "-p", str(port), "ping"]
        monitoring.eventually(lambda: subprocess.run(ping, capture_output=True).returncode == 0)
        for pair in range(PAIRS):
            rates = {}
            for is_monitored in (pair % 2 == 0, pair % 2 == 1):
                with full_exporter(folder) if is_monitored else contextlib.nullcontext() as served:
                    if served and (problem := served.scrape().problem("syscalls")):
                        show("Redis's throughput", f"not measured: {problem}")
                        return
                    time.sleep(0.1)  # the kernel frees an exporter's maps after it has gone
                    rates[is_monitored] = requests_per_s(port)
            losses.append(1 - rates[True] / rates[False])
    # The median's 95% confidence interval, from the order of the pairs alone.
    rank = max(round(PAIRS / 2 - 0.98 * PAIRS**0.5) - 1, 0)
    low, high = sorted(losses)[rank], sorted(losses)[-1 - rank]
    figure = f"{statistics.median(losses):.1%} (95%: {low:.1%} to {high:.1%})"
    target = at_most(100 * statistics.median(losses), 2, "%")
    show(f"Redis's throughput lost, median of {PAIRS} alternating pairs", figure, target)


def counted_syscall(folder: Path) -> None:
    """Unlike Redis's throughput, this can be measured on a busy machine."""
    program = ROOT / "build" / "syscalls"
    source = PROGRAMS / "syscalls" / "syscalls.c"
    subprocess.run(["cc", "-O2", source, "-o", program], check=True)
    plain_ns, counted_ns = [], []
    for _ in range(5):
        plain_ns.append(float(subprocess.check_output(program)))
        with full_exporter(folder) as served:
            counted_ns.append(float(subprocess.check_output(program)))
            if problem := served.scrape().problem("syscalls"):
                show("Counting a system call", f"not measured: {problem}")
                return
    figure = f"{min(counted_ns) - min(plain_ns):.0f} ns, on {min(plain_ns):.0f} ns"
    show("Counting a system call", figure)


def resident_mib(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def show_scrape(what: str, served: Any) -> None:
    durations_s = []
    for _ in range(SCRAPES):
        start_s = time.perf_counter()
        text = monitoring.fetch(served.url)
        durations_s.append(time.perf_counter() - start_s)
    series = sum(not line.startswith("#") for line in text.splitlines())
    figure = (
        f"{statistics.median(durations_s) * 1e3:.0f} ms, at most {max(durations_s) * 1e3:.0f} ms"
    )
    target = at_most(statistics.median(durations_s) * 1e3, 100, " ms")
    show(f"A scrape {what} ({series:,} series), median", figure, target)


def churn(folder: Path, *flags: str) -> None:
    """Every tenth process creates an enclave and counts its calls."""
    command = [recording.scenarios().app, "many", "1"]
    environment = recording.preloaded(**monitoring.counting_in(folder))
    mode = " ".join(flags) or "by default"
    with full_exporter(folder, *flags) as served:
        sizes_mib = []
        for number in range(1, PROCESSES + 1):
            words = ["true"] if number % 10 else command
            subprocess.run(words, env=environment, stdout=subprocess.DEVNULL, check=True)
            if number % (PROCESSES // 10) == 0:
                monitoring.fetch(served.url)
                sizes_mib.append(resident_mib(served.process.pid))
        figure = f"{sizes_mib[0]:.1f}, {sizes_mib[4]:.1f}, {sizes_mib[-1]:.1f} MiB"
        target = at_most(max(sizes_mib), 80, " MiB")
        show(f"Resident after 1, 5 and 10 thousand processes, {mode}", figure, target)
        counted = served.scrape().total("calls_total", kind="ecall")
        if not flags:
            target = verdict(f"{PROCESSES // 10:,}", counted == PROCESSES // 10)
            show("Their ecalls that were counted", f"{counted:,.0f}", target)
        show_scrape(mode, served)


def counted_call(folder: Path) -> None:
    calls = 200_000
    command = [recording.scenarios().app, "many", str(calls // 2)]
    environments = [dict(os.environ), recording.preloaded(**monitoring.counting_in(folder))]
    durations_s: list[list[float]] = [[], []]
    for _ in range(7):
        for environment, measured_s in zip(environments, durations_s, strict=True):
            start_s = time.perf_counter()
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
            measured_s.append(time.perf_counter() - start_s)
    plain_ns, counted_ns = (min(measured_s) / calls * 1e9 for measured_s in durations_s)
    figure = f"{counted_ns - plain_ns:.0f} ns, on {plain_ns:.0f} ns"
    show(f"Counting a call ({programs.RUNTIME}), start-up included", figure)


def main() -> None:
    parts: list[tuple[str, Callable[[Path], None]]] = [
        ("redis", redis),
        ("syscall", counted_syscall),
        ("call", counted_call),
        ("churn", churn),
        ("churn", lambda folder: churn(folder, "--by-pid")),
    ]
    for name, measure in parts:
        if name in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
                measure(Path(folder))


if __name__ == "__main__":
    run(main)
