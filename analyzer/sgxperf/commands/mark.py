"""Begin a named phase in a running recording. It lasts until the next one.

example:
  sgxperf mark steady-state --trace server.db
"""

import argparse

from sgxperf.commands.options.live import add_trace_flag
from sgxperf.commands.support.messages import close, typed
from sgxperf.errors import InputError
from sgxperf.trace.recording import send_mark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the phase's name")
    add_trace_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.name:
        raise InputError("a phase needs a name", "For example: sgxperf mark steady-state")
    send_mark(arguments.trace, "phase", arguments.name)
    later = typed("sgxperf", "analyze", arguments.trace, "--phase", arguments.name)
    close(later, state="the phase has begun")
    return 0
