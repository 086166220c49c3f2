"""What the commands that steer a running recording share."""

import argparse
import os
from collections.abc import Mapping
from pathlib import Path

from sgxperf.commands.options.selection import DEFAULT_TRACE
from sgxperf.commands.support.messages import typed


def trace_path(environment: Mapping[str, str]) -> Path:
    """The logger takes another name if a recording is still writing this one."""
    return Path(environment.get("SGXPERF_OUTPUT") or DEFAULT_TRACE)


def add_trace_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trace",
        type=Path,
        default=trace_path(os.environ),
        metavar="FILE",
        help="the trace that is being recorded (default: %(default)s)",
    )


def steering(command: str, trace: Path) -> str:
    place = () if trace == trace_path(os.environ) else ("--trace", trace)
    return typed("sgxperf", command, *place)
