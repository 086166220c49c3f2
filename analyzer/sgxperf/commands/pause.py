"""Stop recording calls in a running recording, until `sgxperf resume`.

example:
  sgxperf pause --trace server.db
"""

import argparse

from sgxperf.commands.options.live import add_trace_flag, steering
from sgxperf.commands.support.messages import close, typed
from sgxperf.trace.recording import send_mark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    send_mark(arguments.trace, "pause")
    close(steering("resume", arguments.trace), state=f"paused {typed(arguments.trace)}")
    return 0
