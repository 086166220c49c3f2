"""Drives the native reader (analyzer/reader/), one chunk ahead of its consumer."""

import contextlib
import ctypes
import functools
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_int, c_int64, c_uint32, c_void_p
from typing import Any, TypeVar

import numpy as np

from sgxperf.errors import InputError
from sgxperf.native import native_file
from sgxperf.trace import live
from sgxperf.trace.columns import NONE, AexEvents, Calls, Column, Columns, SyncEvents, by_id
from sgxperf.trace.database import MAX_NS, Damage, decoded, reading_errors, uri
from sgxperf.trace.snapshot import Snapshot, changed_while_read
from sgxperf.trace.tables import SmallTables

_Table = TypeVar("_Table", bound=Columns)

# Columns a power of two apart would compete for the same cache sets.
_PADDING_ROWS = 72
_THROUGH_SQLITE = 0  # in place of a root page

_SYNC_QUERY = """
SELECT s.call_id, s.time_ns, s.is_wake != 0, s.tcs_address,
       c.thread_id, c.enclave_id, c.function_id, c.start_ns, c.duration_ns, p.function_id
FROM sync_events s
LEFT JOIN call_records c ON c.id = s.call_id
LEFT JOIN call_records p ON p.id = c.parent_id
ORDER BY s.time_ns, s.rowid"""

_AEX_QUERY = """
SELECT a.call_id, a.time_ns, a.thread_id, c.enclave_id, c.function_id, c.start_ns, c.duration_ns
FROM aex_events a LEFT JOIN call_records c ON c.id = a.call_id
ORDER BY a.time_ns, a.rowid"""


class _IdMap(ctypes.Structure):
    _fields_ = (("entries", c_void_p), ("count", c_int64))


class _Stream:
    has_ended = False  # the next read of any stream then closes its cursor


@functools.cache
def _library() -> ctypes.CDLL:
    path = native_file("libtracereader.so")
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise InputError(
            f"cannot load the trace reader: {error}", "It needs the system's libsqlite3."
        ) from None
    signatures: list[tuple[Any, Any, list[Any]]] = [
        (library.reader_open, c_void_p, [c_char_p]),
        (library.reader_begin, c_int, [c_void_p]),
        (library.reader_close, None, [c_void_p]),
        (library.cursor_over_calls, c_void_p, [c_void_p, c_uint32, c_void_p]),
        (library.cursor_over_events, c_void_p, [c_void_p, c_char_p]),
        (library.cursor_fill, c_int64, [c_void_p, c_void_p, c_int, c_int64, c_int64]),
        (library.cursor_error, c_char_p, [c_void_p, c_int]),
        (library.cursor_close, None, [c_void_p]),
    ]
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return library


def root_page_of_calls(connection: sqlite3.Connection) -> int:
    """The reader decodes call_records by position, so its columns are checked first."""
    stored = Calls.names()[: Calls.names().index("depth")]
    query = "SELECT name, pk FROM pragma_table_xinfo('call_records') WHERE NOT hidden LIMIT ?"
    if connection.execute(query, [len(stored)]).fetchall() != [(n, n == "id") for n in stored]:
        raise Damage("call_records does not have the columns of its format")
    query = "SELECT CAST(rootpage AS INTEGER) FROM sqlite_master WHERE name = 'call_records'"
    return int(connection.execute(query + " AND type = 'table'").fetchall()[0][0])


@contextlib.contextmanager
def open_reader(snapshot: Snapshot) -> Iterator[int]:
    """The native reader's connection. It moves a live snapshot on, so open it before reading."""
    library = _library()
    address = uri(snapshot.database, "mode=ro") if snapshot.held else uri(snapshot.database)
    reader = library.reader_open(address.encode())
    if not reader:
        raise InputError(f"{snapshot.path}: the system's SQLite cannot open the trace")
    try:
        if snapshot.held:
            with reading_errors(snapshot.path):
                live.share_moment(snapshot.held, lambda: not library.reader_begin(reader))
        yield reader
    finally:
        library.reader_close(reader)


class Streams:
    """Keeps the database open, so a trace that is renamed or replaced still gives the same rows."""

    def __init__(
        self, snapshot: Snapshot, reader: int, tables: SmallTables, calls_page: int
    ) -> None:
        self._snapshot, self._path, self._tables = snapshot, snapshot.path, tables
        # A live trace's pages may be in its log, where only SQLite finds them.
        self._calls_page = _THROUGH_SQLITE if snapshot.held else calls_page
        self._library = _library()
        self._cursors: dict[_Stream, int] = {}
        self._lock = threading.Lock()
        # Closing an O_PATH descriptor leaves the process's locks on the file alone.
        self._descriptor = os.open(snapshot.database, os.O_PATH)
        self._first_version = _version(os.fstat(self._descriptor))
        self._database: int | None = reader
        self._id_maps = [
            by_id(tables.threads, lambda _: 1, 0, np.uint8),
            by_id(tables.enclaves, lambda _: 1, 0, np.uint8),
            by_id(tables.functions, lambda f: 1 + (f.kind == "ocall"), 0, np.uint8),
            by_id(tables.call_sites, lambda _: 1, 0, np.uint8),
        ]

    def close(self) -> None:
        with self._lock:
            while self._cursors:
                self._library.cursor_close(self._cursors.popitem()[1])
            self._database = None
            os.close(self._descriptor)

    def check_open(self) -> None:
        if not self._database:
            raise ValueError(f"{self._path}: the trace has been closed")

    def check_unchanged(self) -> None:
        self.check_open()
        database = self._snapshot.database
        self._check_version(database.stat() if database.exists() else None)

    def calls(self, chunk_rows: int) -> Iterator[Calls]:
        known = (_IdMap * 4)(*(_IdMap(ids.ctypes.data, len(ids)) for ids in self._id_maps))
        unread = self._tables.call_count

        def check(chunk: Calls) -> None:
            nonlocal unread
            unread -= len(chunk)
            if unread and not len(chunk):
                raise Damage("some of its calls cannot be reached")

        chunk_rows = min(chunk_rows, self._tables.call_count + 1)
        start = self._library.cursor_over_calls
        return self._chunks(Calls, start, (self._calls_page, known), chunk_rows, check)

    def sync_events(self, chunk_rows: int) -> Iterator[SyncEvents]:
        def check(chunk: SyncEvents) -> None:
            self._check_events(chunk, "a sync event")
            parent_ids = chunk.parent_function_id
            _check_ids(parent_ids[parent_ids != NONE], self._tables.functions, "a call", "function")
            if np.any((chunk.call_id == NONE) | (chunk.is_wake == NONE)):
                raise Damage("a sync event is incomplete")

        return self.columns(SyncEvents, _SYNC_QUERY, chunk_rows, check)

    def aex_events(self, chunk_rows: int) -> Iterator[AexEvents]:
        check = functools.partial(self._check_events, what="an AEX")
        return self.columns(AexEvents, _AEX_QUERY, chunk_rows, check)

    def columns(
        self, table: type[_Table], query: str, chunk_rows: int, check: Callable[[_Table], None]
    ) -> Iterator[_Table]:
        start = self._library.cursor_over_events
        return self._chunks(table, start, (query.encode(),), chunk_rows, check)

    def _check_events(self, chunk: SyncEvents | AexEvents, what: str) -> None:
        in_call = chunk.call_id != NONE
        if np.any(chunk.start_ns[in_call] == NONE):
            raise Damage(f"{what} refers to a missing call")
        _check_ids(chunk.thread_id, self._tables.threads, what, "thread")
        _check_ids(chunk.enclave_id[in_call], self._tables.enclaves, what, "enclave")
        _check_ids(chunk.function_id[in_call], self._tables.functions, what, "function")
        for times_ns, least in (
            (chunk.time_ns, 0),
            (chunk.start_ns, NONE),
            (chunk.duration_ns, NONE),
        ):
            if np.any((times_ns < least) | (times_ns > MAX_NS)):
                raise Damage(f"{what} has an impossible time")

    def _chunks(
        self,
        table: type[_Table],
        open_cursor: Callable[..., int],
        arguments: tuple[object, ...],
        chunk_rows: int,
        check: Callable[[_Table], None],
    ) -> Iterator[_Table]:
        if chunk_rows < 1:
            raise ValueError("chunk_rows must be positive")
        stream = _Stream()

        def read() -> _Table:
            cells = np.empty((len(table.names()), chunk_rows + _PADDING_ROWS), np.int64)
            with reading_errors(self._path):
                with self._lock:
                    self.check_open()
                    cursor = self._cursors.get(stream) or open_cursor(self._database, *arguments)
                    if not cursor:
                        raise MemoryError
                    self._cursors[stream] = cursor
                    count = self._fill(cursor, cells, chunk_rows)
                    if not count:
                        stream.has_ended = True
                    self._close_ended_cursors()
                chunk = table(*cells[:, :count])
                check(chunk)
            return chunk

        reader = ThreadPoolExecutor(1, "trace-reader")
        try:
            ahead = reader.submit(read)
            while len(chunk := ahead.result()):
                ahead = reader.submit(read)
                yield chunk
        finally:
            # The garbage collector runs this for an abandoned stream, on any thread at any time.
            # So it must wait for no shared lock: not ours, nor the one that every `submit` takes.
            stream.has_ended = True
            reader.shutdown(wait=False)

    def _close_ended_cursors(self) -> None:
        for stream in [each for each in self._cursors if each.has_ended]:
            self._library.cursor_close(self._cursors.pop(stream))

    def _fill(self, cursor: int, cells: Column, capacity: int) -> int:
        count = int(self._library.cursor_fill(cursor, cells.ctypes.data, *cells.shape, capacity))
        self._check_version(os.fstat(self._descriptor))
        if count < 0:
            raise Damage(decoded(self._library.cursor_error(cursor, -count)))
        return count

    def _check_version(self, status: os.stat_result | None) -> None:
        if not self._snapshot.held and (not status or _version(status) != self._first_version):
            raise changed_while_read(self._path)


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _check_ids(ids: Column, table: Mapping[int, object], what: str, missing: str) -> None:
    if not np.isin(ids, list(table)).all():
        raise Damage(f"{what} refers to a missing {missing}")
