"""The flags of every command that runs the rules: their weights, and the cost of a transition."""

import argparse
import re
from pathlib import Path

from sgxperf.analysis.targets import TARGETS, find_target

_MAX_NUMBER = 10**9


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) <= _MAX_NUMBER):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {_MAX_NUMBER}")
    return int(text)


def epc_size(text: str) -> int:
    """Units are binary however they are spelt, as memory sizes are meant."""
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?(?:([kmgt])i?)?b?", text.strip().lower())
    size_bytes = round(float(found[1]) * 1024 ** " kmgt".index(found[2] or " ")) if found else 0
    if not 1 << 16 <= size_bytes <= 1 << 50:
        raise argparse.ArgumentTypeError(f"{text!r} is not an EPC size, such as 93.5M or 64G")
    return size_bytes


def _target(text: str) -> str:
    """A bad one is refused before any trace is read."""
    find_target(text)
    return text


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
    group.add_argument(
        "--epc-size",
        type=epc_size,
        metavar="SIZE",
        help="the usable EPC that a working set has to fit in, such as 188M (default: 93.5M)",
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
        type=_target,
        metavar="NAME|PROFILE",
        help="project it onto a profile from `sgxperf bench --calibrate`, "
        f"or a published machine: {', '.join(TARGETS)}",
    )
