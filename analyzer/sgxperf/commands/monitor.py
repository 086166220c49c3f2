"""Serve metrics to Prometheus: EPC paging, system calls, and the calls of preloaded programs.

The kernel's sources need root, or CAP_BPF, CAP_PERFMON and CAP_SYSLOG. Those that cannot work are
left out.

example:
  sgxperf monitor --listen 127.0.0.1:9817 &
  sgxperf record --metrics-only -- ./app
"""

import argparse
import dataclasses
import math
import signal

from sgxperf.commands.options.monitor import add_monitor_flags, counting_command, settings_from
from sgxperf.commands.options.values import seconds, whole_number
from sgxperf.commands.support.messages import close, say
from sgxperf.monitor.settings import Settings

_LOOPBACK = "127.0.0.1"
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def _address(word: str) -> tuple[str, int]:
    host, _, port = word.rpartition(":")
    if not (port.isdecimal() and len(port) <= 5 and int(port) <= 65535):
        raise argparse.ArgumentTypeError(f"{word!r} is not HOST:PORT, such as {_LOOPBACK}:9817")
    return host.strip("[]") or _LOOPBACK, int(port)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--listen",
        type=_address,
        default=f"{_LOOPBACK}:9817",
        metavar="HOST:PORT",
        help="port 0 takes a free one (default: %(default)s)",
    )
    add_monitor_flags(parser)
    parser.add_argument(
        "--by-pid",
        action="store_true",
        help="give every process its own series, where those of one command are added up",
    )
    parser.add_argument(
        "--sample-syscalls",
        type=whole_number(1, 1000),
        default=Settings.syscall_parts,
        metavar="N",
        help="count system calls for one part in N of the time and scale the counts, which "
        "slows the host far less; try 25 (default: 1, which is exact)",
    )
    parser.add_argument(
        "--max-series",
        type=whole_number(1),
        default=Settings.most_series,
        metavar="N",
        help="per source; further ones are added up under (other) (default: %(default)s)",
    )
    parser.add_argument(
        "--forget-after",
        type=seconds(),
        default=Settings.forget_after_s,
        metavar="SECONDS",
        help="how long the series of a program that has ended stay (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    # Before any thread starts, so that all of them leave these signals to us.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    from sgxperf.monitor.exporter import serve
    from sgxperf.monitor.sources import Sources

    sources = Sources(
        dataclasses.replace(
            settings_from(arguments),
            by_pid=arguments.by_pid,
            most_series=arguments.max_series,
            forget_after_s=arguments.forget_after,
            syscall_parts=arguments.sample_syscalls,
        )
    )
    problems = sources.snapshot().problems
    host, port = arguments.listen
    port = serve(sources, host, port).server_port
    for source, problem in problems.items():
        if problem:
            say(f"{source} is not measured: {problem}")
    shown_host = f"[{host}]" if ":" in host else host
    print(f"Serving http://{shown_host}:{port}/metrics", flush=True)
    close(counting_command(arguments))
    sources.keep_up(math.inf, lambda wait_s: bool(signal.sigtimedwait(_STOP_SIGNALS, wait_s)))
    return 0
