"""Runs a user's SQL on a trace. It can read that trace, and do nothing else."""

import contextlib
import marshal
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sgxperf.errors import InputError
from sgxperf.trace.database import INTERRUPTED, STEPS_BETWEEN_SIGNAL_CHECKS
from sgxperf.trace.snapshot import Snapshot

Value = int | float | str | bytes | None

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_DESCRIBING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "foreign_key_list"}
_FILE_FAULTS = ("database disk image", "malformed database", "disk I/O error", "database or disk")


@dataclass(frozen=True)
class Answer:
    columns: list[str]  # distinct
    rows: Iterator[tuple[Value, ...]]

    @contextlib.contextmanager
    def copies(self, count: int) -> Iterator[Iterator[Iterator[tuple[Value, ...]]]]:
        """The rows, to read `count` times in turn. Several readers get them through a file."""
        if count == 1:
            yield iter([self.rows])
            return
        with tempfile.TemporaryFile() as file:
            row_count = sum(bool(file.write(marshal.dumps(row))) for row in self.rows)

            def read_again() -> Iterator[tuple[Value, ...]]:
                file.seek(0)
                return (marshal.load(file) for _ in range(row_count))

            yield (read_again() for _ in range(count))


@contextlib.contextmanager
def run_query(snapshot: Snapshot, sql: str, parameters: Sequence[Value] = ()) -> Iterator[Answer]:
    """Rows are read as they are asked for."""
    with snapshot.connection() as connection, contextlib.closing(connection.cursor()) as cursor:
        # A table-valued function declares itself on first use, which looks like a write.
        for function in ("json_each", "json_tree", *(f"pragma_{p}" for p in _DESCRIBING_PRAGMAS)):
            with contextlib.suppress(sqlite3.OperationalError):
                connection.execute(f"SELECT * FROM {function} LIMIT 0")
        # The file is opened read-only, but ATTACH and VACUUM INTO could still write others, and
        # COMMIT would end a live trace's moment. Our own later queries only read.
        connection.set_authorizer(_authorize)
        # Python notices Ctrl-C only while Python code runs.
        connection.set_progress_handler(lambda: 0, STEPS_BETWEEN_SIGNAL_CHECKS)
        try:
            cursor.execute(sql, parameters)
            if not cursor.description:
                raise InputError("the query is empty", "Try: SELECT * FROM calls LIMIT 10")
            yield Answer(_distinct([column[0] for column in cursor.description]), cursor)
        # Python 3.10 raises Warning for a second statement.
        except (sqlite3.Error, sqlite3.Warning) as error:
            if str(error) == INTERRUPTED or str(error).startswith(_FILE_FAULTS):
                raise
            raise _explained(snapshot.path, str(error)) from None
        finally:
            connection.set_progress_handler(None, 0)


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    describes = action == sqlite3.SQLITE_PRAGMA and str(subject).lower() in _DESCRIBING_PRAGMAS
    return sqlite3.SQLITE_OK if action in _READING or describes else sqlite3.SQLITE_DENY


def _explained(path: Path, cause: str) -> InputError:
    if any(words in cause for words in ("authoriz", "readonly", "cannot modify", "be modified")):
        return InputError(f"{path}: a query can only read", "To change a trace, use a copy.")
    return InputError(
        f"{path}: the query failed: {cause}",
        'The tables and their columns are listed by "SELECT sql FROM sqlite_master".',
    )


def _distinct(names: list[str]) -> list[str]:
    """A join repeats names, which would overwrite each other as keys: `id`, `id:2`."""
    chosen: list[str] = []
    for name in names:
        candidates = (f"{name}:{n}" if n > 1 else name for n in range(1, len(names) + 2))
        chosen.append(next(each for each in candidates if each not in chosen))
    return chosen
