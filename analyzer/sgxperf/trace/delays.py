"""Reads what held calls up, counting the calls nested in them. Earlier traces do not tell."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sgxperf.trace.columns import Column, Columns
from sgxperf.trace.costs import Cause
from sgxperf.trace.reading import Trace

_CHUNK_ROWS = 1 << 16

# A parent always has the lower id, so even a damaged trace leads to no circle.
_DELAYS = f"""
WITH RECURSIVE delay (call_id, cpu_wait_ns, blocked_ns, lock_ns, refused_ns) AS (
    SELECT s.call_id,
           CASE WHEN s.cause IN ({Cause.WAITING:d}, {Cause.BOTH:d}) THEN s.off_cpu_ns
                WHEN s.cause = {Cause.AMBIGUOUS:d} THEN s.duration_ns ELSE 0 END,
           CASE s.cause WHEN {Cause.BLOCKED:d} THEN s.off_cpu_ns ELSE 0 END, 0,
           CASE s.cause WHEN {Cause.REFUSED:d} THEN s.duration_ns ELSE 0 END
    FROM long_stretches s JOIN call_records c ON c.id = s.call_id
    WHERE s.cause != {Cause.NONE:d} AND c.function_id NOT IN ({{locks}})
    UNION ALL
    SELECT parent_id, 0, 0, duration_ns, 0 FROM call_records
    WHERE {{has_locks:d}} AND function_id IN ({{locks}}) AND duration_ns NOT NULL
    UNION ALL
    SELECT c.parent_id, cpu_wait_ns, blocked_ns, lock_ns, refused_ns
    FROM delay JOIN call_records c ON c.id = call_id WHERE c.parent_id < c.id
)
SELECT thread_id, enclave_id, function_id, start_ns, cpu_wait_ns, blocked_ns, lock_ns, refused_ns
FROM delay CROSS JOIN call_records c ON c.id = call_id WHERE status = 0 AND duration_ns NOT NULL"""


@dataclass(frozen=True, eq=False)
class Delays(Columns):
    """A row for each delay and each successful call that it lies in."""

    thread_id: Column
    enclave_id: Column
    function_id: Column
    call_start_ns: Column
    cpu_wait_ns: Column  # with all time that may have been such a wait
    blocked_ns: Column
    lock_ns: Column
    refused_ns: Column


def read_delays(trace: Trace, lock_ids: Collection[int]) -> Iterator[Delays]:
    """`lock_ids` are the functions of the runtime's locks, whose calls are a delay as a whole."""
    locks = ", ".join(f"{id_:d}" for id_ in lock_ids)
    query = _DELAYS.format(locks=locks, has_locks=bool(lock_ids))
    return trace.columns(Delays, query, _CHUNK_ROWS)
