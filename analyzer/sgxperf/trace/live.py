"""Holds one moment of a trace in place, while its collector goes on writing."""

import contextlib
import fcntl
import os
import sqlite3
import struct
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from sgxperf.trace.database import connect

_PATIENCE_S = 5
_PAUSE_S = 0.002
# The bytes that SQLite's readers lock, and that it must lock alone to remove a write-ahead log.
_SHARED_START, _SHARED_BYTES = 0x40000002, 510
_FLOCK = struct.Struct("hhqqi4x")


def _lock_request(kind: int) -> bytes:
    return _FLOCK.pack(kind, os.SEEK_SET, _SHARED_START, _SHARED_BYTES, 0)


def _retry(attempt: Callable[[], bool]) -> None:
    deadline_s = time.monotonic() + _PATIENCE_S
    while not attempt():
        if time.monotonic() > deadline_s:
            raise sqlite3.OperationalError("database is locked")
        time.sleep(_PAUSE_S)


def has_shared_log(database: Path) -> bool:
    """Whether a program has it open with a write-ahead log, or was killed so."""
    return all(Path(f"{database}{suffix}").exists() for suffix in ("-wal", "-shm"))


def is_open_elsewhere(database: Path) -> bool:
    with database.open("rb") as file:
        holder = fcntl.fcntl(file, fcntl.F_OFD_GETLK, _lock_request(fcntl.F_WRLCK))
    return bool(_FLOCK.unpack(holder)[0] != fcntl.F_UNLCK)


def lock_as_reader(file: BinaryIO) -> None:
    """Until `file` is closed, nobody can remove the database's log.

    SQLite takes this lock too, but loses it when any code in the process opens and closes the
    database. This kind belongs to its descriptor.
    """

    def attempt() -> bool:
        try:
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, _lock_request(fcntl.F_RDLCK))
        except BlockingIOError:
            return False
        return True

    _retry(attempt)


def _begin(connection: sqlite3.Connection) -> None:
    connection.execute("BEGIN")
    connection.execute("SELECT count(*) FROM sqlite_master").fetchall()


@contextlib.contextmanager
def held_connection(database: Path) -> Iterator[sqlite3.Connection]:
    """It sees the present moment for as long as it is open."""
    with contextlib.closing(connect(database, "mode=ro")) as connection:
        _begin(connection)
        yield connection


def share_moment(connection: sqlite3.Connection, begin_other: Callable[[], bool]) -> None:
    """Moves a held connection and another reader to one moment, which is the present."""

    def attempt() -> bool:
        connection.execute("ROLLBACK")
        before = connection.execute("PRAGMA data_version").fetchall()
        has_begun = begin_other()
        _begin(connection)
        return has_begun and connection.execute("PRAGMA data_version").fetchall() == before

    _retry(attempt)


def fold_log_if_finished(database: Path) -> None:
    """A collector that finishes while we read has to leave its log. So we make the trace one file.

    Another reader, or a lack of permission, leaves that to the next command.
    """
    query = "SELECT 1 FROM meta WHERE key = 'state' AND value = 'finished'"
    with contextlib.suppress(sqlite3.Error, UnicodeDecodeError):
        if not has_shared_log(database):
            return
        with contextlib.closing(connect(database, "mode=ro")) as connection:
            is_finished = connection.execute(query).fetchall()
        if is_finished:
            with contextlib.closing(connect(database, "mode=rw")) as connection:
                connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
