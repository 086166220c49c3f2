"""Runs a program with the logger preloaded, and finishes the trace that it leaves."""

import argparse
import contextlib
import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sgxperf import units
from sgxperf.commands.options.libraries import LIBRARIES, foreign_libraries, preloads_estimator
from sgxperf.commands.options.live import trace_path
from sgxperf.commands.options.output import check_writable
from sgxperf.commands.options.values import is_switched_on
from sgxperf.commands.support import launching, privileges
from sgxperf.commands.support.messages import close, say, typed
from sgxperf.commands.support.next_steps import doctor_step
from sgxperf.file_names import from_here
from sgxperf.native import native_file
from sgxperf.trace import recording

_SNAPSHOTS_NAMED = 10
_TICK_NS = 10_000_000
_NOT_STARTED = (126, 127)  # the statuses of the loader, a shell and `env`


class Recorded(NamedTuple):
    ending: launching.Ending
    trace: Path | None = None
    unfinished: str | None = None  # why the trace is, as a clause


def record(
    command: list[str], arguments: argparse.Namespace, environment: dict[str, str]
) -> Recorded:
    """`environment` is the program's, with the options in it."""
    session_id = f"{os.getpid()}-{time.clock_gettime_ns(time.CLOCK_BOOTTIME)}"
    environment = dict(environment, SGXPERF_SESSION=f"{session_id}:{Path.cwd()}")
    output = trace_path(environment)
    writes_trace = not is_switched_on(environment, "SGXPERF_METRICS_ONLY")
    privileges.drop(arguments, environment)
    if writes_trace:
        check_writable(output, is_trace=True)

    watches_pages = arguments.working_set or preloads_estimator(environment)
    library = LIBRARIES["wse" if watches_pages else "logger"]
    started_ns = time.time_ns()
    with _preloadable(native_file(library)) as logger:
        # Last, because a sanitizer's runtime insists on being first.
        environment["LD_PRELOAD"] = " ".join([*foreign_libraries(environment), str(logger)])
        launching.let_sanitizer_start(command[0], environment)
        ending = launching.run_in_our_place(command, environment)
    trace = recording.find_trace(output, session_id) if writes_trace else None
    if trace is None:
        return Recorded(ending)
    if environment.get("SGXPERF_SNAPSHOT_WHEN"):
        _name_snapshots(trace, started_ns)
    is_stored = recording.bring_up_to_date(trace)
    recording.note_end_of_child(trace, ending.pid, ending.status, ending.time_ns)
    trace = from_here(trace)
    if not recording.is_unfinished(trace):
        return Recorded(ending, trace)
    if is_stored:
        state = f"a process left running is still recording into {typed(trace)}"
    else:
        state = f"some records still wait in {typed(trace)}.spool"
    return Recorded(ending, trace, state)


def close_without_trace(command: list[str], ending: launching.Ending) -> None:
    state = (
        "no trace was written, or it was deleted. The logger starts with the program's first "
        "enclave or, with --methods, its first profiled function (see `sgxperf flags`); it "
        "cannot see into a static or set-uid program, or one that clears LD_PRELOAD"
    )
    if ending.status in _NOT_STARTED:
        state = (
            f"no trace was written: the program did not start (status {ending.status}). "
            "If a library is missing, source the SDK's `environment` or set LD_LIBRARY_PATH"
        )
    close(doctor_step(command), state=state)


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


def _name_snapshots(trace: Path, started_ns: int) -> None:
    """Those of earlier recordings may still lie there. File times lag the clock by a tick."""
    recording.bring_up_to_date(trace)
    own_name = re.compile(rf"{re.escape(trace.stem)}\.snapshot-(\d+){re.escape(trace.suffix)}")
    found = {}
    with contextlib.suppress(OSError):  # the program's status matters more than this line
        for path in trace.parent.iterdir():
            name = own_name.fullmatch(path.name)
            if name and path.stat().st_mtime_ns >= started_ns - _TICK_NS:
                found[int(name[1])] = typed(from_here(path))
    names = [found[number] for number in sorted(found)]
    if names:
        say(f"--snapshot-when wrote {units.listed(names, _SNAPSHOTS_NAMED)}")
    else:
        say("--snapshot-when wrote no snapshot")
