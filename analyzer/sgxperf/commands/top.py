"""Show live ecalls, ocalls, EPC paging and system calls by process. Press q to quit.

It needs no server. The kernel's sources need root; those that cannot work are left out.

example:
  sgxperf top
  sgxperf top --once --format json --command app
"""

import argparse
import contextlib
import dataclasses
import os
import select
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from sgxperf.commands.options.monitor import add_monitor_flags, counting_command, settings_from
from sgxperf.commands.options.output import add_format_flag
from sgxperf.commands.options.values import seconds
from sgxperf.commands.support.messages import close

if TYPE_CHECKING:
    from sgxperf.monitor.rates import Rates
    from sgxperf.monitor.sources import Sources

_MOST_SERIES = 100_000
_LEAST_MEMORY_S = 5
_WIDTH_OF_A_FILE = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--once",
        action="store_true",
        help="print one interval and exit, as it does for JSON or when stdout is no terminal",
    )
    parser.add_argument(
        "--interval",
        type=seconds(),
        default=1.0,
        metavar="SECONDS",
        help="between updates (default: 1)",
    )
    add_format_flag(parser, ["json"])
    add_monitor_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from rich.live import Live

    from sgxperf.monitor.sources import Sources
    from sgxperf.render.json.top import render_json
    from sgxperf.render.terminal.screen import StdoutConsole
    from sgxperf.render.terminal.top import top_screen

    sources = Sources(
        dataclasses.replace(
            settings_from(arguments),
            by_pid=True,
            most_series=_MOST_SERIES,
            forget_after_s=max(_LEAST_MEMORY_S, 2 * arguments.interval),
        )
    )
    is_terminal = sys.stdout.isatty()
    console = StdoutConsole(highlight=False, width=None if is_terminal else _WIDTH_OF_A_FILE)
    if arguments.once or arguments.format == "json" or not is_terminal:
        rates = next(_intervals(sources, arguments.interval, _sleep))
        if arguments.format == "json":
            print(render_json(rates))
            return 0
        console.print(top_screen(rates, console.width, None))
    else:
        with _keyboard() as wait, Live("Measuring...", console=console, screen=True) as live:
            for rates in _intervals(sources, arguments.interval, wait):
                live.update(top_screen(rates, console.width, console.height), refresh=True)
    close(f"{counting_command(arguments)}  # to see a program's calls here")
    return 0


def _intervals(
    sources: "Sources", interval_s: float, wait: Callable[[float], bool]
) -> Iterator["Rates"]:
    from sgxperf.monitor.rates import rates_between

    before = sources.snapshot()
    while sources.keep_up(interval_s, wait):
        after = sources.snapshot()
        yield rates_between(before, after)
        before = after


def _sleep(duration_s: float) -> bool:
    time.sleep(duration_s)
    return False


@contextlib.contextmanager
def _keyboard() -> Iterator[Callable[[float], bool]]:
    """Gives a way to wait, which says whether q was pressed."""
    if not sys.stdin.isatty():
        yield _sleep
        return

    def wait(duration_s: float) -> bool:
        is_pressed = select.select([sys.stdin], [], [], duration_s)[0]
        return bool(is_pressed) and os.read(sys.stdin.fileno(), 1) in (b"q", b"Q", b"")

    saved = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield wait
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)
