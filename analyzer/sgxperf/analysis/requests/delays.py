"""When each request's thread was off the CPU, and beside how many other requests it ran."""

from dataclasses import dataclass

import numpy as np

from sgxperf.analysis.requests.table import Floats, Table
from sgxperf.analysis.streaming import Scope
from sgxperf.trace.columns import NONE, Column
from sgxperf.trace.costs import Cause, has_costs, read_stretches


@dataclass(frozen=True, eq=False)
class Delays:
    is_recorded: bool
    # These three are parts of each cell's own time.
    no_cpu_ns: Column
    blocked_ns: Column
    not_measured_ns: Column
    # These two are by request.
    recorder_ns: Column
    threads: Floats  # in a request at once, on average


def delays_of(table: Table, scope: Scope) -> Delays:
    trace, cells, slots = scope.trace, table.cells, scope.function_slots
    no_cpu_ns, blocked_ns, not_measured_ns = np.zeros((3, len(cells)), np.int64)
    keys = cells.request * slots + cells.function_id
    for read in read_stretches(trace):
        # The middle is safe from rounding in the clock's conversion.
        requests = table.holding(read.thread_id, read.start_ns + read.duration_ns // 2)
        wanted = requests * slots + read.function_id
        rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        found = (requests != NONE) & (keys[rows] == wanted)
        stretches, rows = read.take(found), rows[found]
        # Code in an enclave cannot sleep, and a sleep includes the wait for a CPU that follows it.
        is_known = stretches.cause < Cause.AMBIGUOUS
        slept = (stretches.cause >= Cause.BLOCKED) & ~scope.is_ecall[stretches.function_id]
        np.add.at(blocked_ns, rows, stretches.off_cpu_ns * (is_known & slept))
        np.add.at(no_cpu_ns, rows, stretches.off_cpu_ns * (is_known & ~slept))
        np.add.at(not_measured_ns, rows, stretches.duration_ns * ~is_known)
    return Delays(
        is_recorded=has_costs(trace),
        no_cpu_ns=np.minimum(no_cpu_ns, cells.own_ns),
        blocked_ns=np.minimum(blocked_ns, cells.own_ns),
        not_measured_ns=np.minimum(not_measured_ns, cells.own_ns),
        recorder_ns=recorder_ns(table, scope),
        threads=_at_once(table),
    )


def recorder_ns(table: Table, scope: Scope) -> Column:
    """How long each request waited for the recorder."""
    openers, lengths_ns = table.openers, table.end_ns - table.openers.start_ns
    stalled_ns = lengths_ns - scope.stalls.net_ns(openers.thread_id, openers.start_ns, lengths_ns)
    return np.asarray(np.minimum(stalled_ns, table.time_ns))


def _at_once(table: Table) -> Floats:
    starts_ns, count = table.openers.start_ns, len(table)
    lengths_ns = np.maximum(table.end_ns - starts_ns, 1)
    moments_ns = np.concatenate([starts_ns, starts_ns + lengths_ns])
    order = np.argsort(moments_ns, kind="stable")
    levels = np.cumsum(np.concatenate([table.weight, -table.weight])[order])
    area = np.zeros(2 * count)
    area[order[1:]] = np.cumsum(levels[:-1] * np.diff(moments_ns[order]))
    others = (area[count:] - area[:count]) / lengths_ns - table.weight
    return np.asarray(1 + np.maximum(others, 0))
