"""Where a result goes: --format chooses what stdout gets, and -o names files by their endings."""

import argparse
import os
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


def check_writable(path: Path, is_trace: bool = False) -> None:
    """Called first, so that a long run does not end in a file that cannot be written."""
    folder = Path(os.path.realpath(path)).parent
    if is_trace and path == STDOUT:
        reason = "a trace is a database, which cannot go to stdout"
    elif path.is_dir() or (is_trace and path.exists() and not path.is_file()):
        reason = "it is not a regular file"
    elif not folder.is_dir():
        reason = "its folder does not exist"
    elif not os.access(folder, os.W_OK | os.X_OK):
        reason = "its folder is not writable"
    else:
        return
    raise InputError(f"cannot write {path}: {reason}", "Choose another file with -o.")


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
