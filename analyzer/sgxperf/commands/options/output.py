"""Where a result goes: --format chooses what stdout gets, and -o names files by their endings."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sgxperf.errors import InputError

STDOUT = Path("-")


def add_format_flag(parser: argparse.ArgumentParser, formats: Iterable[str]) -> None:
    parser.add_argument(
        "--format",
        choices=["text", *formats],
        default="text",
        help="what goes to stdout (default: text)",
    )


def add_output_flag(
    parser: argparse.ArgumentParser, endings: Iterable[str], default: str = "none"
) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help=f"write this file, in the format of its ending ({', '.join(endings)}); "
        f"may be repeated; - is stdout alone (default: {default})",
    )


def add_all_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="print every row, not the first few")


def format_of(path: Path, endings: Mapping[str, str], otherwise: str = "") -> str:
    format_name = endings.get(path.suffix.lower(), otherwise)
    if format_name not in endings.values():
        raise InputError(
            f"{path}: cannot tell which format to write", f"End its name in {' or '.join(endings)}."
        )
    return format_name


def output_files(
    arguments: argparse.Namespace,
    endings: Mapping[str, str],
    defaults: Sequence[Path] = (),
    otherwise: str = "",
) -> dict[Path, str]:
    """Each file's format. `defaults` are for people, so a program that asks for JSON gets none."""
    paths = arguments.output or (defaults if arguments.format == "text" else ())
    return {
        path: format_of(path, endings, otherwise or arguments.format)
        for path in paths
        if path != STDOUT
    }
