"""Reads the small tables, checking every value's type and every reference."""

import dataclasses
import sqlite3
import typing
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from sgxperf.trace.database import MAX_NS, Damage, decoded, has_table, require_tables
from sgxperf.trace.model import (
    CallSite,
    Enclave,
    Environment,
    ExitsOutsideEcalls,
    Function,
    Image,
    Mark,
    Measurement,
    Process,
    Signal,
    Stall,
    Thread,
)
from sgxperf.trace.period import Period, read_period, read_thread_windows

# Ids index arrays, so a damaged one must not size them.
MAX_ID = 10_000_000
_MOST_MISSING_FUNCTIONS = 100_000  # the recorder leaves no gaps, and these ids size many arrays
# Earlier traces of the same format version lack these, which then read as NULL.
_LATER_COLUMNS = {
    "attach_start_ns",
    "attach_duration_ns",
    "is_pause",
    "is_unoptimised",
    "killed_ns",
    "killed_by",
    "joining_since_ns",
    "tid",
}
_BATCH_ROWS = 512

_Row = TypeVar("_Row")


@dataclass(frozen=True, eq=False, repr=False)
class SmallTables:
    is_finished: bool
    lost_events: int
    call_count: int
    meta: Mapping[str, object]
    environment: Environment
    measurements: Mapping[str, Measurement]
    processes: Mapping[int, Process]
    threads: Mapping[int, Thread]
    images: Mapping[int, Image]
    functions: Mapping[int, Function]
    enclaves: Mapping[int, Enclave]
    call_sites: Mapping[int, CallSite]
    marks: tuple[Mark, ...]  # in time order
    signals: tuple[Signal, ...]  # in time order
    stalls: tuple[Stall, ...]
    exits_outside_ecalls: tuple[ExitsOutsideEcalls, ...] | None  # None for an earlier trace
    period: Period | None  # None for an ordinary trace of a whole run
    thread_windows: Mapping[int, int]  # by thread id: all its calls are there from then on


def read(connection: sqlite3.Connection) -> SmallTables:
    require_tables(
        connection, ["meta", "allowed_ecalls", "call_records", "sync_events", "aex_events"]
    )
    meta = {
        str(key): decoded(value) if isinstance(value, bytes) else value
        for key, value in connection.execute("SELECT key, value FROM meta")
    }
    measurements = _measurements(connection, meta)
    functions = rows_by_id(connection, "functions", Function)
    if max(functions, default=0) > len(functions) + _MOST_MISSING_FUNCTIONS:
        raise Damage("a row of functions has an impossible id")
    tables = SmallTables(
        is_finished=meta.get("state") == "finished",
        lost_events=_count(meta, "lost_events") or 0,
        call_count=connection.execute("SELECT count(*) FROM call_records").fetchone()[0],
        meta=meta,
        environment=_environment(meta),
        measurements=measurements,
        processes=rows_by_id(connection, "processes", Process),
        threads=rows_by_id(connection, "threads", Thread),
        images=rows_by_id(connection, "images", Image),
        functions=_with_allow_lists(connection, functions, measurements.get("allow_lists")),
        enclaves=rows_by_id(connection, "enclaves", Enclave),
        call_sites=rows_by_id(connection, "call_sites", CallSite),
        marks=tuple(typed_rows(connection, "marks", Mark, "ORDER BY time_ns, rowid")),
        signals=tuple(typed_rows(connection, "signals", Signal, "ORDER BY time_ns, rowid")),
        stalls=tuple(rows_if_stored(connection, "recorder_stalls", Stall)),
        exits_outside_ecalls=_exits_outside_ecalls(connection),
        period=read_period(connection),
        thread_windows=read_thread_windows(connection),
    )
    _check_references(tables)
    return tables


def _measurements(
    connection: sqlite3.Connection, meta: Mapping[str, object]
) -> dict[str, Measurement]:
    found = {}
    for row in typed_rows(connection, "measurements", Measurement):
        was_requested = _count(meta, f"{row.topic}_requested")
        if was_requested is None:
            # Earlier traces lack the key. What they stored as the reason can no longer change.
            was_requested = not (row.reason or "").startswith("record with")
        found[row.topic] = dataclasses.replace(row, was_requested=bool(was_requested))
    return found


def _exits_outside_ecalls(connection: sqlite3.Connection) -> tuple[ExitsOutsideEcalls, ...] | None:
    if not has_table(connection, "aex_outside_ecalls"):
        return None
    return tuple(typed_rows(connection, "aex_outside_ecalls", ExitsOutsideEcalls))


def _count(meta: Mapping[str, object], key: str) -> int | None:
    value = meta.get(key)
    if value is None:
        return None
    if not str(value).isdecimal() or len(str(value)) > 20:
        raise Damage(f"meta has an impossible {key}")
    return int(str(value))


def _environment(meta: Mapping[str, object]) -> Environment:
    names = (field.name for field in dataclasses.fields(Environment))
    facts: dict[str, Any] = {name: str(meta[name]) for name in names if meta.get(name) is not None}
    counts = ("cpu_count", "machine_cpu_count", "load", "clock_read_ns", "epc_bytes")
    facts.update({name: _count(meta, name) for name in counts})
    return Environment(**facts)


def _checked(table: str, column: str, annotation: object, values: Sequence[Any]) -> Sequence[Any]:
    """Checks a column's stored values against its field's annotation, and converts them."""
    choices = typing.get_args(annotation) or (annotation,)
    if bool in choices:
        values = [bool(value) if isinstance(value, int) else value for value in values]
    if bytes in set(map(type, values)):
        values = [decoded(value) if isinstance(value, bytes) else value for value in values]
    found = values if typing.get_origin(annotation) is Literal else map(type, values)
    is_possible = set(found) <= set(choices)
    most = MAX_ID if column == "id" else MAX_NS if column.endswith("_ns") else None
    if is_possible and most and (numbers := [value for value in values if value]):
        is_possible = min(numbers) >= 0 and max(numbers) <= most
    if not is_possible:
        raise Damage(f"a row of {table} has an impossible {column}")
    return values


def typed_rows(
    connection: sqlite3.Connection, table: str, row_type: type[_Row], order: str = ""
) -> list[_Row]:
    """The table's rows, with the columns that `row_type` names and of the types that it gives."""
    require_tables(connection, [table])
    return typed_result(connection, table, row_type, table, order)


def rows_if_stored(connection: sqlite3.Connection, table: str, row_type: type[_Row]) -> list[_Row]:
    """For a table that earlier traces of the same format version lack."""
    return typed_rows(connection, table, row_type) if has_table(connection, table) else []


def typed_result(
    connection: sqlite3.Connection, source: str, row_type: type[_Row], table: str, order: str = ""
) -> list[_Row]:
    """The same for a query in brackets. Damage is blamed on `table`."""
    # A field with a default is not a column.
    hints = {n: t for n, t in typing.get_type_hints(row_type).items() if not hasattr(row_type, n)}
    stored = {row[0] for row in connection.execute(f"SELECT * FROM {source} LIMIT 0").description}
    columns = ("NULL" if name in _LATER_COLUMNS - stored else name for name in hints)
    cursor = connection.execute(f"SELECT {', '.join(columns)} FROM {source} {order}")
    rows: list[_Row] = []
    while batch := cursor.fetchmany(_BATCH_ROWS):
        pairs = zip(hints.items(), zip(*batch, strict=True), strict=True)
        rows += map(row_type, *(_checked(table, *hint, values) for hint, values in pairs))
    return rows


def rows_by_id(connection: sqlite3.Connection, table: str, row_type: type[_Row]) -> dict[int, _Row]:
    return {
        typing.cast(Any, row).id: row
        for row in typed_rows(connection, table, row_type, "ORDER BY id")
    }


def _with_allow_lists(
    connection: sqlite3.Connection, functions: dict[int, Function], measured: Measurement | None
) -> dict[int, Function]:
    """No row means "allows nothing" only in an image that had its symbols."""
    if measured and not measured.method:
        return functions
    known_images = {
        f.image_id for f in functions.values() if f.kind == "ecall" and f.name and f.call_index == 0
    }
    allowed = defaultdict(list)
    query = "SELECT image_id, ocall_index, ecall_index FROM allowed_ecalls ORDER BY 1, 2, 3"
    for image_id, ocall_index, ecall_index in connection.execute(query):
        if not isinstance(ecall_index, int) or ecall_index < 0:
            raise Damage("a row of allowed_ecalls has an impossible ecall_index")
        known_images.add(image_id)
        allowed[image_id, ocall_index].append(ecall_index)
    return {
        f.id: dataclasses.replace(f, allowed_ecall_indices=tuple(allowed[f.image_id, f.call_index]))
        if f.kind == "ocall" and f.image_id in known_images
        else f
        for f in functions.values()
    }


def _check_references(tables: SmallTables) -> None:
    references: list[tuple[str, Iterable[object], str, Mapping[int, object]]] = [
        ("threads", tables.threads.values(), "process_id", tables.processes),
        ("functions", tables.functions.values(), "image_id", tables.images),
        ("enclaves", tables.enclaves.values(), "process_id", tables.processes),
        ("enclaves", tables.enclaves.values(), "image_id", tables.images),
        ("enclaves", tables.enclaves.values(), "create_thread_id", tables.threads),
        ("enclaves", tables.enclaves.values(), "destroy_thread_id", tables.threads),
        ("signals", tables.signals, "process_id", tables.processes),
        ("aex_outside_ecalls", tables.exits_outside_ecalls or (), "thread_id", tables.threads),
    ]
    for table, rows, column, targets in references:
        for row in rows:
            if (value := getattr(row, column)) is not None and value not in targets:
                missing = column.split("_")[-2]
                raise Damage(f"a row of {table} refers to a missing {missing} ({value})")
