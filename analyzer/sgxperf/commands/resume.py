"""Go on recording calls, after `sgxperf pause` or `sgxperf record --paused`.

example:
  sgxperf resume --trace server.db
"""

import argparse

from sgxperf.commands.options.live import add_trace_flag
from sgxperf.commands.support.messages import close, typed
from sgxperf.trace.recording import send_mark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    send_mark(arguments.trace, "resume")
    trace = typed(arguments.trace)
    close(f"sgxperf analyze {trace}", state=f"recording into {trace}")
    return 0
