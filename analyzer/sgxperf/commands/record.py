"""Run a program with the logger preloaded, and exit as the program did.

examples:
  sgxperf record --stacks -o store.db -- ./app --rows 1000
  sgxperf record --keep-last 64M --snapshot-when 'ecall_handle>50ms' -- ./server
"""

import argparse
import contextlib
import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from sgxperf import units
from sgxperf.commands.options import bounds, paging
from sgxperf.commands.options.output import STDOUT
from sgxperf.commands.options.selection import DEFAULT_TRACE
from sgxperf.commands.options.values import is_switched_on, whole_number
from sgxperf.commands.support import launching
from sgxperf.commands.support.messages import close, say, typed
from sgxperf.commands.support.periods import say_period_of
from sgxperf.errors import InputError
from sgxperf.native import native_file
from sgxperf.trace import recording

_PATHS = {
    "logger": "liblogger.so",
    "wse": "libwse.so",
    "include": "include",
    "module": "kprobe-module",
}
_SNAPSHOTS_NAMED = 10
_TICK_NS = 10_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- PROGRAM [ARGUMENT ...]"
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the trace (default: trace.db) [SGXPERF_OUTPUT]"
    )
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
        "--metrics-only",
        action="store_const",
        const="1",
        help="write no trace; only count, for `monitor` and `top` [SGXPERF_METRICS_ONLY=1]",
    )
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
    parser.add_argument(
        "--print-path",
        choices=_PATHS,
        help="print where a library is, or the folder of sgxperf.h or of the kernel module",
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


def run(arguments: argparse.Namespace) -> int:
    if arguments.print_path:
        print(native_file(_PATHS[arguments.print_path]))
        return 0
    command = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not command:
        raise InputError("no program to record", "Name it last: sgxperf record -- ./app")

    session_id = f"{os.getpid()}-{time.clock_gettime_ns(time.CLOCK_BOOTTIME)}"
    environment = dict(launching.own_environment(), SGXPERF_SESSION=f"{session_id}:{Path.cwd()}")
    for option in ("output", "aex", "paused", "clock", "metrics_only", "metrics_dir"):
        if value := getattr(arguments, option):
            environment[f"SGXPERF_{option.upper()}"] = value
    for option in ("methods", "method_clock", "method_paths", "method_events"):
        if value := getattr(arguments, option):
            environment.update({"SGXPERF_METHODS": "1", f"SGXPERF_{option.upper()}": str(value)})
    if arguments.window_ms is not None:
        if not arguments.working_set:
            raise InputError("--window-ms divides the working set", "Add --working-set.")
        environment["SGXPERF_WINDOW_MS"] = str(arguments.window_ms)
    output = Path(environment.get("SGXPERF_OUTPUT") or DEFAULT_TRACE)
    writes_trace = not is_switched_on(environment, "SGXPERF_METRICS_ONLY")
    if not writes_trace and (arguments.paging or arguments.paging_source):
        raise InputError(
            "--paging needs a trace, and metrics-only mode writes none",
            "Leave it out: `sgxperf monitor` and `sgxperf top` count paging by themselves.",
        )
    if not writes_trace and arguments.working_set:
        raise InputError(
            "--working-set needs a trace, and metrics-only mode writes none", "Leave one out."
        )
    _apply_stacks(arguments, environment, writes_trace)
    paging.apply(arguments, environment)
    bounds.apply(arguments, environment)
    paging.start(arguments, environment)
    if writes_trace:
        _check_output(output)

    library = _PATHS["wse" if arguments.working_set else "logger"]
    started_ns = time.time_ns()
    with _preloadable(native_file(library)) as logger:
        # Last, because a sanitizer's runtime insists on being first.
        environment["LD_PRELOAD"] = f"{environment.get('LD_PRELOAD', '')} {logger}".strip()
        launching.let_sanitizer_start(command[0], environment)
        ending = launching.run_in_our_place(command, environment)
    if writes_trace:
        trace = recording.find_trace(output, session_id)
        if trace and environment.get("SGXPERF_SNAPSHOT_WHEN"):
            _name_snapshots(trace, started_ns)
        _say_what_was_written(trace, command[0], ending, bounds.is_rolling(environment))
    else:
        place = ("--metrics-dir", arguments.metrics_dir) if arguments.metrics_dir else ()
        watching = typed("sgxperf", "top", *place)
        close(f"{watching}  # while the program runs", state="wrote no trace, as asked")
    return ending.status if ending.status >= 0 else launching.die_of(-ending.status)


def _apply_stacks(
    arguments: argparse.Namespace, environment: dict[str, str], writes_trace: bool
) -> None:
    if arguments.symbols is not None:
        if not os.access(arguments.symbols, os.R_OK):
            raise InputError(
                f"--symbols {arguments.symbols}: there is no such file or folder, or it is closed",
                "Name the enclave as it was before it was stripped, or its debug file.",
            )
        environment["SGXPERF_SYMBOLS"] = arguments.symbols
    if arguments.stacks:
        environment["SGXPERF_STACKS"] = arguments.stacks
    if not is_switched_on(environment, "SGXPERF_STACKS"):
        return
    if not writes_trace:
        raise InputError(
            "--stacks needs a trace, and metrics-only mode writes none", "Leave one out."
        )
    if arguments.working_set:
        raise InputError(
            "--stacks and --working-set exclude each other: samples would show the estimator's "
            "page faults, and reading stacks would touch pages",
            "Record twice.",
        )
    if is_switched_on(environment, "SGXPERF_METHODS"):
        raise InputError(
            "--stacks and --methods exclude each other: samples would mostly show the hooks",
            "Use --stacks on a plain build, or --methods for exact counts of calls.",
        )


def _check_output(output: Path) -> None:
    if output == STDOUT:
        reason = "a trace is a database, which cannot go to stdout"
    elif output.exists() and not output.is_file():
        reason = "it is not a regular file"
    elif not output.parent.is_dir():
        reason = "its folder does not exist"
    elif not os.access(output.parent, os.W_OK | os.X_OK):
        reason = "its folder is not writable"
    else:
        return
    raise InputError(f"cannot write {output}: {reason}", "Choose another file with -o.")


@contextlib.contextmanager
def _preloadable(library: Path) -> Iterator[Path]:
    """LD_PRELOAD splits at spaces and colons, and has no way to quote them."""
    if not {" ", ":"} & set(str(library)):
        yield library
        return
    with tempfile.TemporaryDirectory(prefix="sgxperf-") as folder:
        link = Path(folder, library.name)
        link.symlink_to(library)
        yield link


def _shown(path: Path) -> str:
    return typed(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _name_snapshots(trace: Path, started_ns: int) -> None:
    """Those of earlier recordings may still lie there. File times lag the clock by a tick."""
    recording.bring_up_to_date(trace)
    own_name = re.compile(rf"{re.escape(trace.stem)}\.snapshot-(\d+){re.escape(trace.suffix)}")
    found = {}
    with contextlib.suppress(OSError):  # the program's status matters more than this line
        for path in trace.parent.iterdir():
            name = own_name.fullmatch(path.name)
            if name and path.stat().st_mtime_ns >= started_ns - _TICK_NS:
                found[int(name[1])] = _shown(path)
    names = [found[number] for number in sorted(found)]
    if names:
        say(f"--snapshot-when wrote {units.listed(names, _SNAPSHOTS_NAMED)}")
    else:
        say("--snapshot-when wrote no snapshot")


def _say_what_was_written(
    trace: Path | None, program: str, ending: launching.Ending, is_rolling: bool
) -> None:
    if trace is None:
        state = (
            "no trace was written, or it was deleted. The logger starts with the program's first "
            "enclave or, with --methods, its first profiled function (see `sgxperf flags`); it "
            "cannot see into a static or set-uid program, or one that clears LD_PRELOAD"
        )
        close(typed("sgxperf", "doctor", program), state=state)
        return
    shown = _shown(trace)
    is_stored = recording.bring_up_to_date(trace)
    recording.note_end_of_child(trace, ending.pid, ending.status, ending.time_ns)
    if not recording.is_unfinished(trace):
        state = f"wrote {shown}"
        if is_rolling:
            with contextlib.suppress(InputError):  # `analyze` will say what is wrong with it
                say_period_of(trace)
    elif is_stored:
        state = f"a process left running is still recording into {shown}"
    else:
        state = f"some records still wait in {shown}.spool"
    close(f"sgxperf analyze {shown}", state=state)
