"""Reads the call trees that `record --methods` leaves in a trace."""

import contextlib
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sgxperf.trace import tables
from sgxperf.trace.database import Damage, require_tables
from sgxperf.trace.reading import Trace


@dataclass(frozen=True)
class Method:
    """A function of the program, as opposed to an ecall or ocall."""

    id: int
    image_id: int | None  # None outside an enclave
    module: str
    address: int
    name: str | None
    file: str | None
    line: int | None
    is_unoptimised: bool | None

    @property
    def label(self) -> str:
        return self.name or f"{self.module.rpartition('/')[2]}+{self.address:#x}"


@dataclass(frozen=True)
class MethodTree:
    id: int
    thread_id: int
    clock: str | None
    hook_cost_ns: int | None
    path_limit: int | None
    lost_calls: int | None
    lost_events: int | None


class PathRow(NamedTuple):
    id: int
    tree_id: int
    parent_id: int | None
    method_id: int | None
    function_id: int | None
    calls: int
    own_ns: int
    hooks_ns: int


@dataclass(frozen=True)
class RecordedMethods:
    methods: Mapping[int, Method]
    trees: Mapping[int, MethodTree]
    rows: Iterator[PathRow]  # tree by tree; a parent comes before its children


@contextlib.contextmanager
def open_methods(trace: Trace) -> Iterator[RecordedMethods | None]:
    """None if functions were not recorded."""
    with trace.connection() as connection:
        query = "SELECT 1 FROM sqlite_master WHERE name = 'method_trees'"
        is_stored = connection.execute(query).fetchone()
        trees = tables.rows_by_id(connection, "method_trees", MethodTree) if is_stored else {}
        if not trees:
            yield None
            return
        methods = tables.rows_by_id(connection, "methods", Method)
        if any(tree.thread_id not in trace.threads for tree in trees.values()):
            raise Damage("a row of method_trees refers to a missing thread")
        yield RecordedMethods(methods, trees, _paths(connection, trace, methods, trees))


def _paths(
    connection: sqlite3.Connection,
    trace: Trace,
    methods: Mapping[int, Method],
    trees: Mapping[int, MethodTree],
) -> Iterator[PathRow]:
    require_tables(connection, ["method_paths"])
    tree_id = None
    earlier: set[int | None] = set()
    query = f"SELECT {', '.join(PathRow._fields)} FROM method_paths ORDER BY id"
    for row in map(PathRow._make, connection.execute(query)):
        if row.tree_id != tree_id:
            tree_id, earlier = row.tree_id, {None}
        is_named = row.method_id in methods if row.method_id else row.function_id in trace.functions
        if not (is_named and row.tree_id in trees and row.parent_id in earlier):
            raise Damage("a row of method_paths refers to a missing row")
        if not all(type(figure) is int and figure >= 0 for figure in row[-3:]):
            raise Damage("a row of method_paths has an impossible figure")
        earlier.add(row.id)
        yield row
