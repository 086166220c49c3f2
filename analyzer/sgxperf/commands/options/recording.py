"""The flags of every command that records a program, and the logger's variables for them."""

import argparse
import os
from collections.abc import Iterator

from sgxperf.commands.options import bounds, paging
from sgxperf.commands.options.combinations import refuse_conflicts
from sgxperf.commands.options.libraries import preloads_estimator
from sgxperf.commands.options.values import whole_number
from sgxperf.errors import InputError


def add_recording_flags(parser: argparse.ArgumentParser) -> None:
    """The command adds `output` and `metrics_only` itself."""
    parser.usage = "%(prog)s [options] -- PROGRAM [ARGUMENT ...]"
    parser.add_argument(
        "--stacks",
        action="store_const",
        const="1",
        help="also sample stacks, and take the enclave's at ocalls; no rebuild [SGXPERF_STACKS=1]",
    )
    parser.add_argument(
        "--symbols",
        metavar="PATH",
        help="a stripped enclave's unstripped or debug file, or its folder [SGXPERF_SYMBOLS]",
    )
    parser.add_argument(
        "--aex",
        choices=["off", "count", "trace"],
        help="count asynchronous exits per ecall, or also timestamp them [SGXPERF_AEX]",
    )
    parser.add_argument(
        "--paused",
        action="store_const",
        const="1",
        help="record no call until `sgxperf resume` [SGXPERF_PAUSED=1]",
    )
    parser.add_argument(
        "--clock",
        choices=["auto", "monotonic"],
        help="auto reads the TSC where it can be trusted [SGXPERF_CLOCK]",
    )
    bounds.add_arguments(parser)
    _add_method_flags(parser)
    paging.add_arguments(parser)
    parser.add_argument(
        "--metrics-dir",
        metavar="DIR",
        help="where preloaded programs keep their counts (default: /dev/shm) [SGXPERF_METRICS_DIR]",
    )
    parser.add_argument(
        "--working-set",
        action="store_true",
        help="also record which enclave pages are touched; this distorts timings [libwse.so]",
    )
    parser.add_argument(
        "--window-ms",
        type=whole_number(),
        metavar="N",
        help="with --working-set: count afresh every N milliseconds [SGXPERF_WINDOW_MS]",
    )
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def _add_method_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("functions, of a program built with `sgxperf flags`")
    group.add_argument(
        "--methods",
        action="store_const",
        const="1",
        help="profile its functions too; the flags below imply this [SGXPERF_METHODS=1]",
    )
    group.add_argument(
        "--method-clock",
        choices=["auto", "tsc", "counter"],
        help="auto takes a counter thread where the TSC may not be read [SGXPERF_METHOD_CLOCK]",
    )
    group.add_argument(
        "--method-paths",
        type=whole_number(512, 1 << 24),
        metavar="N",
        help="room for call paths, per thread (default: 131072) [SGXPERF_METHOD_PATHS]",
    )
    group.add_argument(
        "--method-events",
        type=whole_number(1, 10**9),
        metavar="N",
        help="also keep the first N single calls of each thread [SGXPERF_METHOD_EVENTS]",
    )


def flags_given(arguments: argparse.Namespace) -> Iterator[str]:
    """The words with which `record` would record in the same way."""
    parser = argparse.ArgumentParser(add_help=False)
    add_recording_flags(parser)
    for action in parser._actions:
        if (
            action.option_strings
            and (value := getattr(arguments, action.dest)) is not action.default
        ):
            yield action.option_strings[0]
            if action.nargs != 0:
                yield ",".join(value) if isinstance(value, list) else str(value)


def program_from(arguments: argparse.Namespace, command: str) -> list[str]:
    words = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not words:
        raise InputError("no program to record", f"Name it last: sgxperf {command} -- ./app")
    return list(words)


def apply(arguments: argparse.Namespace, environment: dict[str, str]) -> None:
    """Adds to the program's environment, and refuses options that exclude each other."""
    inherited = dict(environment)
    for option in ("output", "stacks", "aex", "paused", "clock", "metrics_only", "metrics_dir"):
        if value := getattr(arguments, option):
            environment[f"SGXPERF_{option.upper()}"] = value
    for option in ("methods", "method_clock", "method_paths", "method_events"):
        if value := getattr(arguments, option):
            environment.update({"SGXPERF_METHODS": "1", f"SGXPERF_{option.upper()}": str(value)})
    if arguments.window_ms is not None:
        if not (arguments.working_set or preloads_estimator(environment)):
            raise InputError("--window-ms divides the working set", "Add --working-set.")
        environment["SGXPERF_WINDOW_MS"] = str(arguments.window_ms)
    if arguments.symbols is not None:
        if not os.access(arguments.symbols, os.R_OK):
            raise InputError(
                f"--symbols {arguments.symbols}: there is no such file or folder, or it is closed",
                "Name the enclave as it was before it was stripped, or its debug file.",
            )
        environment["SGXPERF_SYMBOLS"] = arguments.symbols
    paging.apply(arguments, environment)
    bounds.apply(arguments, environment)
    refuse_conflicts(arguments, environment, inherited)
