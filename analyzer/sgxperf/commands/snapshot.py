"""Write what a running recording holds now as an ordinary trace. The program does not pause.

examples:
  sgxperf snapshot -o now.db
  sgxperf snapshot --trace server.db
"""

import argparse
import itertools
import time
from pathlib import Path

from sgxperf.commands.options.live import add_trace_flag
from sgxperf.commands.options.output import check_writable
from sgxperf.commands.support.messages import close, typed
from sgxperf.commands.support.periods import say_period_of
from sgxperf.errors import InputError
from sgxperf.trace import recording

_SIDE_FILES = ("-wal", "-shm", "-journal", ".spool")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="the new trace (default: the trace's name with the time, such as "
        "trace.snapshot-20250131-093000.db)",
    )
    add_trace_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.render.output_file import protect_inputs, replacing

    trace: Path = arguments.trace
    if not recording.is_unfinished(trace.resolve()):
        hint = "A recording begins with the program's first enclave."
        if trace.is_file():
            hint = f"Its recording has ended: sgxperf analyze {typed(trace)} reads it."
        raise InputError(
            f"{trace}: no program is recording into it", f"{hint} --trace names another."
        )
    output = arguments.output or _unused_name(trace)
    if reason := _clash(output, trace):
        raise InputError(f"cannot write {output}: {reason}", "Choose another file with -o.")
    check_writable(output, is_trace=True)
    protect_inputs(output, renews=["trace"])
    with replacing(output, "the snapshot") as draft:
        recording.take_snapshot(trace, draft)
    say_period_of(output)
    close(typed("sgxperf", "analyze", output), [output])
    return 0


def _unused_name(trace: Path) -> Path:
    stem = f"{trace.stem}.snapshot-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (Path(f"{stem}-{n}.db" if n > 1 else f"{stem}.db") for n in itertools.count(1))
    return next(name for name in names if not name.exists())


def _clash(output: Path, trace: Path) -> str | None:
    place = output.resolve()
    own = {Path(f"{trace.resolve()}{suffix}") for suffix in ("", *_SIDE_FILES)}
    if own & {place, *place.parents} or (
        output.exists() and trace.exists() and output.samefile(trace)
    ):
        return "it belongs to the running recording"
    # SQLite or the collector would take these for a part of the new trace.
    for side_file in (Path(f"{place}{suffix}") for suffix in _SIDE_FILES):
        if side_file.exists():
            return f"it is in use or unfinished, as {side_file.name} lies beside it"
    return None
