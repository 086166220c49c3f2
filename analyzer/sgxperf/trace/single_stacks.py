"""Reads single stacks: that of a fault, or those taken at a few ocalls."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sgxperf.trace import tables
from sgxperf.trace.database import Damage, has_table
from sgxperf.trace.methods import Method
from sgxperf.trace.reading import Trace
from sgxperf.trace.stacks import StackFrame

# Far more than the recorder keeps, with every inlined function.
_MOST_FRAMES = 10_000
_STACKS_AT = """(
SELECT c.thread_id, c.start_ns, s.stack_id
FROM ocall_stacks s CROSS JOIN call_records c ON c.id = s.call_id WHERE c.function_id IN ({}))"""


@dataclass(frozen=True)
class OcallStack:
    thread_id: int
    start_ns: int
    stack_id: int | None


class Step(NamedTuple):
    method: Method
    frame: StackFrame


def read_stacks_at(trace: Trace, ocall_name: str | None) -> list[OcallStack]:
    ids = [f"{f.id:d}" for f in trace.functions.values() if f.name and f.name == ocall_name]
    with trace.connection() as connection:
        if not (ids and has_table(connection, "ocall_stacks")):
            return []
        query = _STACKS_AT.format(", ".join(ids))
        return [*tables.typed_result(connection, query, OcallStack, "ocall_stacks")]


def read_stack(trace: Trace, stack_id: int | None) -> list[Step]:
    """The innermost frame first."""
    with trace.connection() as connection:
        return list(_steps(connection, stack_id))


def read_ocall_stacks(trace: Trace, call_ids: Iterable[int]) -> dict[int, list[Step]]:
    """By call, where the enclave's stack was taken."""
    found: dict[int, list[Step]] = {}
    known: dict[object, list[Step]] = {}
    with trace.connection() as connection:
        query = "SELECT stack_id FROM ocall_stacks WHERE call_id = ?"
        for call_id in call_ids if has_table(connection, "ocall_stacks") else ():
            for (stack_id,) in connection.execute(query, [call_id]).fetchall():
                if stack_id not in known:
                    known[stack_id] = list(_steps(connection, stack_id))
                found[call_id] = known[stack_id]
    return found


def _steps(connection: sqlite3.Connection, stack_id: object) -> Iterator[Step]:
    for _ in range(_MOST_FRAMES):
        if stack_id is None:
            return
        query = "SELECT parent_id, CAST(frame_id AS INTEGER) FROM stacks WHERE id = ?"
        stack_id, frame_id = connection.execute(query, [stack_id]).fetchone() or (None, None)
        frames = tables.typed_rows(
            connection, "stack_frames", StackFrame, f"WHERE id = {frame_id or 0:d}"
        )
        method_id = frames[0].method_id if frames else 0
        methods = tables.typed_rows(connection, "methods", Method, f"WHERE id = {method_id:d}")
        if not methods:
            raise Damage("a table of its stacks refers to a missing row")
        yield Step(methods[0], frames[0])
    raise Damage("a stack lies inside itself")
