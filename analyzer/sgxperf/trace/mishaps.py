"""Reads what went wrong in a run: faults, and threads that could not start."""

from collections.abc import Iterable
from dataclasses import dataclass

from sgxperf.trace import tables
from sgxperf.trace.database import Damage, has_table
from sgxperf.trace.model import Signal
from sgxperf.trace.reading import Trace

_FAILED_STARTS = """(
SELECT c.function_id, p.function_id AS ecall_id, c.enclave_id, c.thread_id, f.status,
       count(*) AS count
FROM failed_thread_starts f JOIN call_records c ON c.id = f.call_id
LEFT JOIN call_records p ON p.id = c.parent_id
WHERE {} GROUP BY 1, 2, 3, 4, 5)"""


@dataclass(frozen=True)
class Fault(Signal):
    stack_id: int | None


@dataclass(frozen=True)
class FailedStarts:
    function_id: int  # the runtime's ocall
    ecall_id: int | None  # None on a thread that the enclave started
    enclave_id: int
    thread_id: int
    status: int
    count: int


def read_faults(trace: Trace) -> list[Fault]:
    with trace.connection() as connection:
        return tables.rows_if_stored(connection, "faults", Fault)


def read_failed_starts(trace: Trace, windows: Iterable[tuple[int, int]]) -> list[FailedStarts]:
    """Those of the ocalls that began in one of the windows."""
    with trace.connection() as connection:
        if not has_table(connection, "failed_thread_starts"):
            return []
        if not connection.execute("SELECT 1 FROM failed_thread_starts").fetchone():
            return []
        found = []
        for start_ns, end_ns in windows:
            query = _FAILED_STARTS.format(f"c.start_ns >= {start_ns:d} AND c.start_ns < {end_ns:d}")
            found += tables.typed_result(connection, query, FailedStarts, "failed_thread_starts")
        if any(
            not {f.function_id, f.ecall_id or f.function_id} <= trace.functions.keys()
            for f in found
        ):
            raise Damage("a call refers to a missing function")
        return found
