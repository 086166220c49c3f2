"""The flags that `monitor` and `top` share."""

import argparse
import os
from pathlib import Path, PurePosixPath

from sgxperf.commands.options.values import whole_number
from sgxperf.commands.support.messages import typed
from sgxperf.errors import InputError
from sgxperf.monitor import cgroups
from sgxperf.monitor.settings import COMMAND_BYTES, MOST_FILTER_VALUES, SOURCE_GROUPS, Settings


def _groups(word: str) -> tuple[str, ...]:
    groups = tuple(name.strip() for name in word.split(","))
    if not set(groups) <= set(SOURCE_GROUPS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(SOURCE_GROUPS)}")
    return groups


def add_monitor_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sources",
        type=_groups,
        default=SOURCE_GROUPS,
        metavar="LIST",
        help=f"what to measure (default: {','.join(SOURCE_GROUPS)})",
    )
    parser.add_argument(
        "--metrics-dir",
        type=Path,
        default=os.environ.get("SGXPERF_METRICS_DIR") or Settings.metrics_folder,
        metavar="DIR",
        help="where preloaded programs keep their counts (default: /dev/shm) [SGXPERF_METRICS_DIR]",
    )
    filters = parser.add_argument_group(
        "filters", "Each may be repeated. A process must match every kind that is given."
    )
    filters.add_argument(
        "--pid", type=whole_number(1), action="append", default=[], help="this process"
    )
    filters.add_argument(
        "--command", action="append", default=[], metavar="NAME", help="as `ps -o comm` shows it"
    )
    filters.add_argument(
        "--cgroup",
        action="append",
        default=[],
        metavar="PATH",
        help="with all below it, such as /system.slice/app.service",
    )


def settings_from(arguments: argparse.Namespace) -> Settings:
    for flag in ("pid", "command", "cgroup"):
        if len(getattr(arguments, flag)) > MOST_FILTER_VALUES:
            raise InputError(
                f"--{flag} is given more than {MOST_FILTER_VALUES} times",
                "Choose the processes by a cgroup that holds them all.",
            )
    if "" in arguments.command:
        raise InputError("--command is empty", "Give a name as `ps -o comm` shows it.")
    return Settings(
        groups=arguments.sources,
        metrics_folder=arguments.metrics_dir,
        pids=tuple(arguments.pid),
        commands=tuple(os.fsencode(name)[:COMMAND_BYTES] for name in arguments.command),
        cgroups=tuple(map(_cgroup, arguments.cgroup)),
    )


def counting_command(arguments: argparse.Namespace) -> str:
    """How to start a program so that its calls are counted where we look."""
    folder = arguments.metrics_dir
    place = () if folder == Settings.metrics_folder else ("--metrics-dir", folder)
    return typed("sgxperf", "record", "--metrics-only", *place, "--", "./app")


def _cgroup(word: str) -> PurePosixPath:
    root = cgroups.root()
    if root is None:
        raise InputError("--cgroup needs cgroup version 2, which is not mounted", "Try --command.")
    path = PurePosixPath(os.path.normpath("/" + word.lstrip("/")))
    cgroup = PurePosixPath("/", path.relative_to(root)) if path.is_relative_to(root) else path
    if cgroups.id_of(cgroup) is None:
        raise InputError(
            f"--cgroup {word}: there is no such folder in {root}",
            "The line of /proc/PID/cgroup that begins with 0:: gives a process's cgroup.",
        )
    return cgroup
