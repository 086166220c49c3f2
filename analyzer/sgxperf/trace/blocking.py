"""Reads when threads were blocked, in the host and in calls. Earlier traces do not tell."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sgxperf.trace.columns import Column, Columns
from sgxperf.trace.costs import Cause, check_stretches, has_costs
from sgxperf.trace.database import Damage, has_table
from sgxperf.trace.reading import Trace

# A thread that also waited for a CPU counts as blocked only if it hardly ran at all.
_MOSTLY_OFF_CPU = 0.8

_IN_HOST = """
SELECT thread_id, NULL, NULL, start_ns, duration_ns, off_cpu_ns, cause FROM host_stretches"""
_IN_CALLS = f"""
SELECT c.thread_id, c.function_id, p.duration_ns, s.start_ns, s.duration_ns, s.off_cpu_ns, s.cause
FROM long_stretches s JOIN call_records c ON c.id = s.call_id
LEFT JOIN call_records p ON p.id = c.parent_id
WHERE s.cause IN ({Cause.BLOCKED.value}, {Cause.BOTH.value})"""


@dataclass(frozen=True, eq=False)
class Blockings(Columns):
    thread_id: Column
    function_id: Column  # NONE in the host
    parent_duration_ns: Column  # of the enclosing call; NONE if there is none, or it never returned
    start_ns: Column
    duration_ns: Column
    off_cpu_ns: Column
    cause: Column

    @property
    def end_ns(self) -> Column:
        return self.start_ns + self.duration_ns

    @property
    def blocked_ns(self) -> Column:
        is_mostly_off = self.off_cpu_ns >= _MOSTLY_OFF_CPU * self.duration_ns
        is_blocked = (self.cause == Cause.BLOCKED) | (self.cause == Cause.BOTH) & is_mostly_off
        return np.where(is_blocked, self.off_cpu_ns, 0)


def has_host_stretches(trace: Trace) -> bool:
    with trace.connection() as connection:
        return has_table(connection, "host_stretches") and has_costs(trace)


def read_blockings(trace: Trace) -> Iterator[Blockings]:
    """Every long stretch in the host, and those in calls during which the thread slept."""
    if has_host_stretches(trace):
        yield from _read(trace, "host_stretches", _IN_HOST)
    if has_costs(trace):
        yield from _read(trace, "long_stretches", _IN_CALLS)


def read_host_delays(trace: Trace) -> Iterator[Blockings]:
    """The long stretches in the host during which the thread waited for a CPU, and never slept."""
    if has_host_stretches(trace):
        yield from _read(trace, "host_stretches", f"{_IN_HOST} WHERE cause = {Cause.WAITING.value}")


def _read(trace: Trace, table: str, query: str) -> Iterator[Blockings]:
    def check(chunk: Blockings) -> None:
        if not np.isin(chunk.thread_id, list(trace.threads)).all():
            raise Damage(f"a row of {table} refers to a missing thread")
        check_stretches(table, chunk.start_ns, chunk.duration_ns, chunk.off_cpu_ns, chunk.cause)

    return trace.columns(Blockings, query, check=check)
