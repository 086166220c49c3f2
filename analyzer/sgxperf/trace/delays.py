"""Reads what held calls up, counting the calls nested in them. Earlier traces do not tell."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sgxperf.trace.columns import Column, Columns
from sgxperf.trace.costs import Cause
from sgxperf.trace.reading import Trace

# An ambiguous stretch is taken to have waited for as much as it outlasts what any other stretch of
# its function is known to need. A parent has the lower id, so a damaged trace leads to no circle.
_DELAYS = f"""
WITH RECURSIVE stretch AS (
    SELECT call_id, function_id, s.duration_ns, off_cpu_ns, cause,
           CASE WHEN cause IN ({Cause.WAITING:d}, {Cause.BOTH:d}) THEN off_cpu_ns ELSE 0 END wait_ns
    FROM long_stretches s CROSS JOIN call_records c ON c.id = call_id
    WHERE function_id NOT IN ({{locks}})
), known AS (
    SELECT function_id, max(duration_ns - wait_ns) AS longest_ns FROM stretch
    WHERE cause < {Cause.AMBIGUOUS:d} GROUP BY function_id
), delay (call_id, cpu_wait_ns, blocked_ns, lock_ns, refused_ns) AS (
    SELECT call_id,
           CASE cause WHEN {Cause.AMBIGUOUS:d} THEN max(duration_ns - coalesce(longest_ns, 0), 0)
                      ELSE wait_ns END,
           CASE cause WHEN {Cause.BLOCKED:d} THEN off_cpu_ns ELSE 0 END, 0,
           CASE cause WHEN {Cause.REFUSED:d} THEN duration_ns ELSE 0 END
    FROM stretch LEFT JOIN known USING (function_id) WHERE cause != {Cause.NONE:d}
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
    cpu_wait_ns: Column
    blocked_ns: Column
    lock_ns: Column
    refused_ns: Column


def read_delays(trace: Trace, lock_ids: Collection[int]) -> Iterator[Delays]:
    """`lock_ids` are the functions of the runtime's locks, whose calls are a delay as a whole."""
    locks = ", ".join(f"{id_:d}" for id_ in lock_ids)
    query = _DELAYS.format(locks=locks, has_locks=bool(lock_ids))
    return trace.columns(Delays, query)
