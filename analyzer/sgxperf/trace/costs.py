"""Reads the ocalls' sizes and the calls' long stretches. Earlier traces have neither."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sgxperf.grouping import grouped
from sgxperf.trace.columns import NONE, Column, Columns
from sgxperf.trace.database import MAX_NS, Damage, has_table
from sgxperf.trace.reading import Trace

_CALLS_PER_BLOCK = 128
_MOST_DIGITS = 10

_STRETCHES = """
SELECT s.call_id, s.start_ns, s.duration_ns, s.off_cpu_ns, s.cause,
       c.thread_id, c.enclave_id, c.function_id, c.start_ns
FROM long_stretches s LEFT JOIN call_records c ON c.id = s.call_id"""
_BLOCKS = "SELECT id, width, CAST(sizes AS BLOB) FROM ocall_size_blocks WHERE id BETWEEN ? AND ?"


class Cause(enum.IntEnum):
    """Why a thread was off the CPU or, for the last two, why that is not known."""

    NONE = 0
    WAITING = 1
    BLOCKED = 2
    BOTH = 3
    AMBIGUOUS = 4
    REFUSED = 5


@dataclass(frozen=True, eq=False)
class Stretches(Columns):
    call_id: Column
    start_ns: Column
    duration_ns: Column
    off_cpu_ns: Column
    cause: Column
    thread_id: Column
    enclave_id: Column
    function_id: Column
    call_start_ns: Column


def has_costs(trace: Trace) -> bool:
    """A trace of sgx-perf (2018) gets today's tables, but has nothing to put in them."""
    with trace.connection() as connection:
        has_tables = all(has_table(connection, t) for t in ("ocall_size_blocks", "long_stretches"))
        return has_tables and bool(
            connection.execute("SELECT 1 FROM meta WHERE key = 'long_stretch_ns'").fetchone()
        )


def read_stretches(trace: Trace, by_call: bool = False) -> Iterator[Stretches]:
    if has_costs(trace):
        query = _STRETCHES + (" ORDER BY s.call_id" if by_call else "")
        yield from trace.columns(Stretches, query, check=lambda chunk: _check(chunk, trace))


def _check(chunk: Stretches, trace: Trace) -> None:
    for ids, table in (
        (chunk.thread_id, trace.threads),
        (chunk.enclave_id, trace.enclaves),
        (chunk.function_id, trace.functions),
    ):
        if not np.isin(ids, list(table)).all():
            raise Damage("a row of long_stretches refers to a missing call")
    check_stretches(
        "long_stretches", chunk.start_ns, chunk.duration_ns, chunk.off_cpu_ns, chunk.cause
    )


def check_stretches(
    table: str, starts_ns: Column, durations_ns: Column, off_cpu_ns: Column, causes: Column
) -> None:
    possible = (causes >= 0) & (causes < len(Cause))
    possible &= (starts_ns >= 0) & (starts_ns <= MAX_NS)
    possible &= (durations_ns > 0) & (durations_ns <= MAX_NS)
    possible &= (causes >= Cause.AMBIGUOUS) | (off_cpu_ns >= 0) & (off_cpu_ns <= durations_ns)
    if not possible.all():
        raise Damage(f"a row of {table} has an impossible value")


def read_sizes(trace: Trace, call_ids: Column) -> Column:
    """The marshalled bytes of these calls, or NONE. The ids rise, and there is at least one."""
    blocks = call_ids // _CALLS_PER_BLOCK
    with trace.connection() as connection:
        rows = connection.execute(_BLOCKS, [int(blocks[0]), int(blocks[-1])]).fetchall()
        # One more row stands for every block that is not stored.
        ids = np.array([*(row[0] for row in rows), blocks[-1] + 1], np.int64)
        sizes = np.full((len(ids), _CALLS_PER_BLOCK), NONE, np.int64)
        for width, positions in grouped((row[1], i) for i, row in enumerate(rows)).items():
            sizes[positions] = _decoded([rows[i][2] for i in positions], width)
    found = np.searchsorted(ids, blocks)
    found[ids[found] != blocks] = len(rows)
    return np.asarray(sizes[found, call_ids % _CALLS_PER_BLOCK])


def _decoded(texts: list[bytes], width: object) -> Column:
    damage = Damage("a row of ocall_size_blocks has an impossible value")
    if not isinstance(width, int) or not 0 < width <= _MOST_DIGITS:
        raise damage
    length = _CALLS_PER_BLOCK * width
    joined = b"".join((text or b"").ljust(length) for text in texts)
    if len(joined) != length * len(texts) or joined.translate(None, b" 0123456789"):
        raise damage
    fields = np.frombuffer(joined, np.uint8).reshape(len(texts), _CALLS_PER_BLOCK, width)
    sizes = np.zeros(fields.shape[:2], np.int64)
    for place in range(width):
        sizes = sizes * 10 + (fields[..., place] & 15)  # a blank gives 0
    return np.where(fields[..., -1] == ord(" "), NONE, sizes)
