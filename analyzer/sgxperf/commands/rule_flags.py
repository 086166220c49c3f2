"""The flags of every command that runs the rules: their weights, and the cost of a transition."""

import argparse
from pathlib import Path

from sgxperf.analysis.targets import TARGETS

_MAX_NUMBER = 10**9


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) <= _MAX_NUMBER):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {_MAX_NUMBER}")
    return int(text)


def add_rule_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("rules and forecasts")
    group.add_argument(
        "--config", type=Path, metavar="FILE", help="settings (default: ./sgxperf.toml, if there)"
    )
    group.add_argument(
        "--weight",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a threshold; `sgxperf explain weights` lists them",
    )
    projection = group.add_mutually_exclusive_group()
    projection.add_argument(
        "--transition-ns",
        type=whole_number,
        metavar="N",
        help="project the run onto a machine where a transition, in and out, costs N ns",
    )
    projection.add_argument(
        "--target",
        type=str.lower,
        choices=TARGETS,
        metavar="NAME",
        help=f"project it onto a published machine: {', '.join(TARGETS)}",
    )
