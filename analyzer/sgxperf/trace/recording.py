"""Talks to the collector about a trace that is not finished: one still live, or left by a crash."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from sgxperf.errors import InputError
from sgxperf.native import native_file
from sgxperf.temporary_files import finally_or_on_signal, temporary_folder
from sgxperf.trace import live
from sgxperf.trace.database import connect

_EXIT_DAMAGED = 3  # the collector's status when the spool or the trace is damaged


def _run_collector(*words: str | Path) -> subprocess.CompletedProcess[bytes]:
    # libdw would otherwise ask a debuginfod server for symbols.
    environment = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}
    command = [native_file("sgxperf-collector"), *words]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, env=environment) as collector:

        def stop() -> None:
            """It may be writing into a temporary folder that is about to be removed."""
            if collector.returncode is None:
                collector.kill()
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(collector.pid, 0)

        with finally_or_on_signal(stop):
            output, complaint = collector.communicate()
    return subprocess.CompletedProcess(command, collector.returncode, output, complaint)


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    return os.fsdecode(result.stderr).strip() or f"the collector ended with {result.returncode}"


def _remedy(result: subprocess.CompletedProcess[bytes]) -> str:
    if result.returncode == _EXIT_DAMAGED:
        return "Copy it again"
    return "Put that right, and try again; it needs room here or in $TMPDIR, and a dozen open files"


def _spool_of(trace: Path) -> Path:
    return Path(f"{trace}.spool")


def find_trace(output: Path, session_id: str) -> Path | None:
    """The trace that a recording wrote: `output`, or another name if that one was in use."""
    found = _run_collector("find", output.absolute(), session_id).stdout
    return Path(os.fsdecode(found)) if found else None


def bring_up_to_date(trace: Path) -> bool:
    """Store every record made so far, and finish the trace if its program has ended."""
    return not _spool_of(trace).is_dir() or _run_collector("update", trace).returncode == 0


def note_end_of_child(trace: Path, pid: int, status: int, time_ns: int) -> None:
    """A raw exit or a kill passes no hook, and on older kernels only the parent is sure to learn
    of it. A negative status is minus the signal."""
    change = "end_ns = ?, exit_status = ?, killed_ns = NULL"
    if status < 0:
        change = "killed_ns = coalesce(killed_ns, ?), killed_by = -?"
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(connect(trace, "mode=rw")) as writer,
    ):
        unseen = writer.execute(
            "SELECT id FROM processes WHERE end_ns IS NULL AND id ="
            " (SELECT max(id) FROM processes WHERE pid = ? AND parent_pid = ?)",
            (pid, os.getpid()),
        ).fetchall()
        writer.executemany(
            f"UPDATE processes SET {change} WHERE id = ?",
            [(time_ns, status, process_id) for (process_id,) in unseen],
        )


def is_unfinished(trace: Path) -> bool:
    return (_spool_of(trace) / "session").exists()


def is_being_recorded(trace: Path) -> bool:
    """Ask once it is up to date, since that finishes a trace whose program has ended."""
    return (live.has_shared_log(trace) and live.is_open_elsewhere(trace)) or is_unfinished(trace)


def _is_collected_by_another_user(trace: Path) -> bool:
    """We cannot ask that collector for its latest records, but it stores them all the time."""
    is_ours = os.access(_spool_of(trace), os.W_OK, effective_ids=True)
    return not is_ours and live.has_shared_log(trace) and live.is_open_elsewhere(trace)


@contextlib.contextmanager
def collected(path: Path) -> Iterator[Path]:
    """Yield a database that holds every record made so far for the trace at `path`."""
    trace = path.resolve()
    if not trace.is_file() or bring_up_to_date(trace) or _is_collected_by_another_user(trace):
        yield path
        return
    # Its folder is read-only or full, so the rest goes into a copy.
    with temporary_folder() as folder:
        copy = folder / trace.name
        for suffix in ("", "-wal"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{trace}{suffix}", f"{copy}{suffix}")
        result = _run_collector("update", trace, copy)
        if result.returncode != 0:
            raise InputError(
                f"{path}: its recording cannot be finished: {_complaint(result)}",
                f"{_remedy(result)}. To read only what is already stored,"
                f" move {_spool_of(path)} away.",
            )
        yield copy


def take_snapshot(trace: Path, target: Path) -> None:
    """Write what a recording holds now to `target`, a new file, as a finished trace."""
    result = _run_collector("snapshot", trace.resolve(), target.absolute())
    if result.returncode == 0:
        return
    if not _spool_of(trace.resolve()).exists():
        raise InputError(
            f"{trace}: no program is recording into it",
            f"Until a recording ends, its latest records are in {_spool_of(trace)}.",
        )
    raise InputError(
        f"{trace}: cannot take a snapshot: {_complaint(result)}", f"{_remedy(result)}."
    )


def send_mark(trace: Path, kind: Literal["phase", "pause", "resume"], name: str = "") -> None:
    """Begin a phase, pause or resume, in a recording that is running."""
    hint = "A recording begins with the program's first enclave. Name another trace with --trace."
    if not is_unfinished(trace.resolve()):
        raise InputError(f"{trace}: no program is recording into it", hint)
    result = _run_collector("mark", trace.resolve(), kind, name)
    if result.returncode != 0:
        raise InputError(_complaint(result), hint)
