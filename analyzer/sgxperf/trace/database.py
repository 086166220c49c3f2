"""Connections to a trace that cannot change it, and the words for what goes wrong on them."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from sgxperf.errors import InputError

MAX_NS = (1 << 62) - 1
STEPS_BETWEEN_SIGNAL_CHECKS = 100_000
INTERRUPTED = "interrupted"  # what becomes of Ctrl-C in a progress handler
# SQLite's words for failures that are the machine's, not the trace's.
_MACHINE_FAULTS = ("disk is full", "disk I/O error", "unable to open", "is locked", "out of memory")


class Damage(Exception):
    """The file's content is impossible. `reading_errors` adds the file's name."""


def uri(path: Path, options: str = "immutable=1") -> str:
    """By default SQLite takes no lock and makes no side file: snapshot.py makes that safe."""
    return f"file://{quote(os.fsencode(path.absolute()))}?{options}"


def decoded(text: bytes) -> str:
    """Names come from users' programs, in any encoding. Bytes that are not UTF-8 show as \\xff."""
    return text.decode(errors="backslashreplace")


def connect(path: Path, options: str = "immutable=1") -> sqlite3.Connection:
    # A live trace has one connection, which serves whichever thread uses the trace.
    connection = sqlite3.connect(
        uri(path, options), uri=True, isolation_level=None, check_same_thread=False
    )
    connection.text_factory = decoded
    connection.execute("PRAGMA trusted_schema = OFF")
    connection.execute("PRAGMA cell_size_check = ON")
    return connection


def has_table(connection: sqlite3.Connection, name: str) -> bool:
    """A view in a table's place could run for ever, so it counts as missing."""
    query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name = ?"
    return bool(connection.execute(query, [name]).fetchone())


def require_tables(connection: sqlite3.Connection, names: list[str]) -> None:
    for name in names:
        if not has_table(connection, name):
            raise Damage(f"the table {name} is missing")


@contextlib.contextmanager
def reading_errors(path: Path) -> Iterator[None]:
    try:
        yield
    # Python cannot decode an SQLite message that quotes a damaged schema.
    except (Damage, sqlite3.Error, UnicodeDecodeError) as error:
        words = decoded(error.object) if isinstance(error, UnicodeDecodeError) else str(error)
        if words == INTERRUPTED:
            raise KeyboardInterrupt from None
        cause = "".join(c if c.isprintable() else "?" for c in words[:200])
        if any(fault in cause for fault in _MACHINE_FAULTS):
            raise InputError(
                f"{path}: cannot read the trace: {cause}",
                "Reading may need room in the temporary folder; TMPDIR chooses another.",
            ) from None
        raise InputError(
            f"{path}: the trace is corrupt: {cause}", "Copy it again, or record it again."
        ) from None
