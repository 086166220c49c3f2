"""The flags of every command that reads a trace: which EDLs describe it, and which part counts.

add_edl_flags(parser)
add_selection_flags(parser)
...
with open_selected(arguments.trace, arguments) as (binding, selected):
"""

from __future__ import annotations

import argparse
import contextlib
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sgxperf.analysis.interfaces import Binding
    from sgxperf.edl import Interface
    from sgxperf.trace.selection import SelectedTrace, Selection

_UNITS_NS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9, "h": 3600 * 10**9}
_MAX_TIME_NS = 1 << 61


def parse_time_ns(text: str) -> int:
    """`1.5s`, `200ms`, `30us`. A bare number other than 0 is refused: its unit would be a guess."""
    words = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([a-z]*)", re.sub("[µμ]", "u", text.strip().lower()))
    if not words or not (words[2] in _UNITS_NS or (not words[2] and not Decimal(words[1]))):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time: give a number and a unit ({', '.join(_UNITS_NS)}), as in 1.5s"
        )
    time_ns = int(Decimal(words[1]) * _UNITS_NS.get(words[2], 0))
    if time_ns > _MAX_TIME_NS:
        raise argparse.ArgumentTypeError(f"{text!r} is longer than any trace")
    return time_ns


def add_edl_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("interface")
    group.add_argument(
        "--edl",
        action="append",
        default=[],
        metavar="[ENCLAVE_FILE=]EDL",
        help="the enclave's EDL file; repeat it for several enclaves",
    )
    group.add_argument(
        "-I",
        "--search-path",
        action="append",
        default=[],
        metavar="DIR",
        help="where the EDL's imports are, besides its own folder and $SGX_SDK/include",
    )


def add_selection_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "selection",
        "A call must meet every flag. Repeat a flag for alternatives; names may be globs.",
    )
    for flag, meaning in [
        ("from", "calls that start at or after TIME into the trace, such as 1.5s or 200ms"),
        ("to", "calls that start before TIME"),
    ]:
        group.add_argument(
            f"--{flag}", dest=f"{flag}_ns", type=parse_time_ns, metavar="TIME", help=meaning
        )
    for flag, metavar, value_type, meaning in [
        ("--phase", "NAME", str, "calls that start in this marked phase"),
        ("--pid", "PID", int, "calls of this process"),
        ("--thread", "TID|NAME", str, "calls of this thread"),
        ("--enclave", "ID|FILE", str, "calls of this enclave, or of all loaded from this file"),
        ("--call", "NAME[,NAME]", str, "these ecalls and ocalls"),
    ]:
        group.add_argument(
            flag, action="append", default=[], type=value_type, metavar=metavar, help=meaning
        )


def selection_from(arguments: argparse.Namespace) -> Selection:
    from sgxperf.trace.selection import Selection

    return Selection(
        from_ns=arguments.from_ns,
        to_ns=arguments.to_ns,
        phases=tuple(arguments.phase),
        pids=tuple(arguments.pid),
        threads=tuple(arguments.thread),
        enclaves=tuple(arguments.enclave),
        calls=tuple(
            name.strip() for names in arguments.call for name in names.strip(",").split(",")
        ),
    )


def interfaces_from(arguments: argparse.Namespace) -> list[Interface | tuple[str, Interface]]:
    """Load each `--edl`, for `bind_interfaces`."""
    from sgxperf.edl import load_interface

    loaded: list[Interface | tuple[str, Interface]] = []
    for text in arguments.edl:
        enclave_file, _, path = text.partition("=")
        if enclave_file and path and not Path(text).exists():
            # The shell does not expand a ~ that follows the sign.
            interface = load_interface(Path(path).expanduser(), arguments.search_path)
            loaded.append((enclave_file, interface))
        else:
            loaded.append(load_interface(text, arguments.search_path))
    return loaded


@contextlib.contextmanager
def open_selected(
    path: Path | str, arguments: argparse.Namespace
) -> Iterator[tuple[Binding, SelectedTrace]]:
    """Open the trace, bind the EDLs, and select by the names that they give."""
    from sgxperf.analysis.interfaces import bind_interfaces
    from sgxperf.trace.reading import open_trace
    from sgxperf.trace.selection import SelectedTrace

    with open_trace(path) as trace:
        binding = bind_interfaces(trace, interfaces_from(arguments))
        for note in binding.notes:
            print(f"sgxperf: note: {note}", file=sys.stderr)
        yield binding, SelectedTrace(binding.trace, selection_from(arguments))
