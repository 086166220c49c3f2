"""The flag shared by the commands that steer a running recording."""

import argparse
import os
from pathlib import Path


def add_trace_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trace",
        type=Path,
        default=os.environ.get("SGXPERF_OUTPUT") or "trace.db",
        metavar="FILE",
        help="the trace that is being recorded (default: %(default)s)",
    )
