"""What the commands that steer a running recording share."""

import argparse
import os
from pathlib import Path

from sgxperf.commands.options.selection import DEFAULT_TRACE
from sgxperf.commands.support.messages import typed


def _usual_trace() -> Path:
    return Path(os.environ.get("SGXPERF_OUTPUT") or DEFAULT_TRACE)


def add_trace_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trace",
        type=Path,
        default=_usual_trace(),
        metavar="FILE",
        help="the trace that is being recorded (default: %(default)s)",
    )


def steering(command: str, trace: Path) -> str:
    return typed("sgxperf", command, *(() if trace == _usual_trace() else ("--trace", trace)))
