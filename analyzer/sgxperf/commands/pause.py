"""Stop recording calls in a running recording, until `sgxperf resume`.

example:
  sgxperf pause --trace server.db
"""

import argparse
import sys

from sgxperf.commands.live_flags import add_trace_flag
from sgxperf.trace.recording import send_mark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    send_mark(arguments.trace, "pause")
    print(f"sgxperf: paused {arguments.trace}. Next: sgxperf resume", file=sys.stderr)
    return 0
