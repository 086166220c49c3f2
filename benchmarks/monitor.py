"""What monitoring costs: Redis's throughput, the exporter's memory, a scrape, and a counted call.

.venv/bin/python benchmarks/monitor.py [redis|syscall|call|churn ...] [ROUNDS]

The eBPF sources need root. More rounds of Redis narrow its confidence interval.
"""

import contextlib
import itertools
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

EXACT, SAMPLED = "--sample-syscalls=1", "--sample-syscalls=25"  # the default, and as in deploy/
ROUNDS = next((int(word) for word in sys.argv[1:] if word.isdecimal()), 42)
REQUESTS = 100_000  # enough to last for several of the sampler's windows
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


def show_loss(what: str, losses: list[float], most_percent: float | None = None) -> None:
    # The median's 95% confidence interval, from the order of the rounds alone.
    rank = max(round(len(losses) / 2 - 0.98 * len(losses) ** 0.5) - 1, 0)
    low, high = sorted(losses)[rank], sorted(losses)[-1 - rank]
    figure = f"{statistics.median(losses):.1%} (95%: {low:.1%} to {high:.1%})"
    target = at_most(100 * statistics.median(losses), most_percent, "%") if most_percent else ""
    show(f"Redis's throughput lost, {what}, median of {len(losses)}", figure, target)


def redis(folder: Path) -> None:
    """Each round measures the three settings, in an order that rotates."""
    port = monitoring.free_port()
    server = [tools.tool("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    rates: dict[str, list[float]] = {"": [], EXACT: [], SAMPLED: []}
    orders = itertools.cycle(itertools.permutations(rates))
    with monitoring.running(*server, cwd=folder, stdout=subprocess.DEVNULL):
        ping = ["redis-cli", "-h", "127.0.0.1", "-p", str(port), "ping"]
        monitoring.eventually(lambda: subprocess.run(ping, capture_output=True).returncode == 0)
        for flag in itertools.chain.from_iterable(itertools.islice(orders, ROUNDS)):
            with full_exporter(folder, flag) if flag else contextlib.nullcontext() as served:
                if served and (problem := served.scrape().problem("syscalls")):
                    show("Redis's throughput", f"not measured: {problem}")
                    return
                # The kernel frees an exporter's maps after it has gone, and a sampler's first
                # window never comes sooner than this.
                time.sleep(0.25)
                rates[flag].append(requests_per_s(port))
    for flag, most_percent in ((EXACT, None), (SAMPLED, 2)):
        losses = [1 - rate / alone for rate, alone in zip(rates[flag], rates[""], strict=True)]
        show_loss(flag, losses, most_percent)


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
    chosen = [word for word in sys.argv[1:] if not word.isdecimal()]
    for name, measure in parts:
        if name in chosen or not chosen:
            with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
                measure(Path(folder))


if __name__ == "__main__":
    run(main)
