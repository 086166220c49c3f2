"""Run a program with the logger preloaded, and exit as the program did.

examples:
  sgxperf record --stacks -o store.db -- ./app --rows 1000
  sgxperf record --keep-last 64M --snapshot-when 'ecall_handle>50ms' -- ./server
"""

import argparse
import contextlib

from sgxperf.commands.options import bounds, recording
from sgxperf.commands.options.libraries import LIBRARIES
from sgxperf.commands.options.values import is_switched_on
from sgxperf.commands.support import launching, recorder
from sgxperf.commands.support.messages import close, typed
from sgxperf.commands.support.periods import say_period_of
from sgxperf.errors import InputError
from sgxperf.native import native_file

_PATHS = {**LIBRARIES, "include": "include", "module": "kprobe-module"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the trace (default: trace.db) [SGXPERF_OUTPUT]"
    )
    recording.add_recording_flags(parser)
    parser.add_argument(
        "--metrics-only",
        action="store_const",
        const="1",
        help="write no trace; only count, for `monitor` and `top` [SGXPERF_METRICS_ONLY=1]",
    )
    parser.add_argument(
        "--print-path",
        choices=_PATHS,
        help="print where a library is, or the folder of sgxperf.h or of the kernel module",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.print_path:
        print(native_file(_PATHS[arguments.print_path]))
        return 0
    command, environment = recording.program_from(arguments, "record"), launching.own_environment()
    recording.apply(arguments, environment)
    ending, trace, unfinished = recorder.record(command, arguments, environment)
    if trace:
        if not unfinished and bounds.is_rolling(environment):
            with contextlib.suppress(InputError):  # `analyze` will say what is wrong with it
                say_period_of(trace)
        close(typed("sgxperf", "analyze", trace), state=unfinished or f"wrote {typed(trace)}")
    elif is_switched_on(environment, "SGXPERF_METRICS_ONLY"):
        place = ("--metrics-dir", arguments.metrics_dir) if arguments.metrics_dir else ()
        watching = typed("sgxperf", "top", *place)
        close(f"{watching}  # while the program runs", state="wrote no trace, as asked")
    else:
        recorder.close_without_trace(command, ending)
    return launching.end_like(ending)
