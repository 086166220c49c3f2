"""Turns whatever a path holds into a database in today's format that nobody is writing to."""

import contextlib
import shutil
import sqlite3
import stat
import struct
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from sgxperf.errors import InputError
from sgxperf.file_kinds import SQLITE_MAGIC
from sgxperf.trace import original
from sgxperf.trace.database import Damage, connect, reading_errors, uri
from sgxperf.trace.recording import collected

APPLICATION_ID = 0x53475850
FORMAT_VERSION = 1

_HEADER_BYTES = 100
_HOW_TO_RECORD = "Record a trace with `sgxperf record -- ./app`."

# Closing any descriptor of a file drops all the process's POSIX locks on it. Only the copy of a
# live trace takes locks, so no other thread may open and close the file meanwhile.
_one_opener = threading.Lock()


@contextlib.contextmanager
def snapshot(path: Path) -> Iterator[Path]:
    """A finished trace is read in place. Others are copied, so that no recording waits for us."""
    with contextlib.ExitStack() as stack:

        def temporary_file() -> Path:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sgxperf-"))
            return Path(folder, "trace.db")

        try:
            _check_is_file(path)
            database = stack.enter_context(collected(path)).resolve()
            with reading_errors(path):
                with _one_opener:
                    _check_header(path, database)
                    if _journals(database):
                        database = _copy(database, temporary_file())
                if _is_original(path, database):
                    database = original.convert(path, database, temporary_file())
        except OSError as error:
            hint = _HOW_TO_RECORD if isinstance(error, FileNotFoundError) else None
            raise InputError(f"{path}: cannot read the trace: {error.strerror}", hint) from None
        yield database


def _check_is_file(path: Path) -> None:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise InputError(
            f"{path}: this is a folder, not a trace", f"Name the file, such as {path / 'trace.db'}."
        )
    if not stat.S_ISREG(mode):
        raise InputError(
            f"{path}: a trace cannot be read from a pipe or a device", "Save it to a file first."
        )


def _journals(database: Path) -> list[str]:
    """The suffixes of side files that may hold part of the database."""
    return [suffix for suffix in ("-wal", "-journal") if Path(f"{database}{suffix}").exists()]


def _check_header(path: Path, database: Path) -> None:
    with database.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if not header:
        raise InputError(f"{path}: the file is empty", _HOW_TO_RECORD)
    if not SQLITE_MAGIC.startswith(header[: len(SQLITE_MAGIC)]):
        raise InputError(f"{path}: not a trace: it is not an SQLite database", _HOW_TO_RECORD)
    expected_bytes = _HEADER_BYTES
    if len(header) == _HEADER_BYTES and not _journals(database):
        page_bytes, page_count = struct.unpack_from(">H10xI", header, 16)
        expected_bytes = page_count * (65536 if page_bytes == 1 else page_bytes)
    size_bytes = database.stat().st_size
    if size_bytes < expected_bytes:
        raise InputError(
            f"{path}: the trace is cut short: it has {size_bytes:,} bytes"
            f" and needs at least {expected_bytes:,}",
            "Copy it again, or record it again.",
        )


def _copy(database: Path, copy: Path) -> Path:
    if Path(f"{database}-shm").exists():
        # It may have a writer, so only SQLite can take a consistent copy.
        with (
            contextlib.closing(connect(database, "mode=ro")) as source,
            contextlib.closing(sqlite3.connect(uri(copy, "mode=rwc"), uri=True)) as target,
        ):
            # Fails if the trace stays locked, where a backup would wait for ever.
            source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            target.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
            source.backup(target)
    else:
        # Opening it in place would replay the journal into it, or leave a side file.
        for suffix in _journals(database):
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{database}{suffix}", f"{copy}{suffix}")
        shutil.copyfile(database, copy)
    with contextlib.closing(connect(copy, "mode=rw")) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")
    return copy


def _is_original(path: Path, database: Path) -> bool:
    """Whether sgx-perf wrote it. Refuses what is neither that nor a trace that we can read."""
    with contextlib.closing(connect(database)) as connection:
        (application_id,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if application_id == 0 and original.recognises(connection):
            return True
    if application_id != APPLICATION_ID:
        raise InputError(
            f"{path}: not a trace: it is another program's SQLite database", _HOW_TO_RECORD
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: the trace has format {version}, which is newer than this sgxperf reads"
            f" (format {FORMAT_VERSION})",
            "Upgrade sgxperf.",
        )
    if version < FORMAT_VERSION:
        raise Damage(f"there is no format {version}")
    return False
