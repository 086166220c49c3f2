"""Adds up what held each function's calls up, so that the gate can leave the machine's load out."""

from typing import NamedTuple

import numpy as np

from sgxperf.analysis.costs.topic import CostTopic
from sgxperf.analysis.locks.topic import LockTopic
from sgxperf.analysis.streaming import Accumulator
from sgxperf.runtimes.runtime import LOCK_ROLES
from sgxperf.trace.delays import read_delays


class Delay(NamedTuple):
    """Parts of the total time of a function's successful calls, with the calls nested in them."""

    cpu_wait_ns: int
    blocked_ns: int
    lock_ns: int  # in the runtime's sleeps and wakes


class DelayTotals(Accumulator[dict[int, Delay]]):
    """By function id, where they were measured."""

    needs = (CostTopic, LockTopic)

    def result(self) -> dict[int, Delay]:
        if not self.results.of(CostTopic).is_recorded:
            return {}
        scope, roles = self.scope, self.results.of(LockTopic).roles
        totals = np.zeros((scope.function_slots, len(Delay._fields) + 1), np.int64)
        for read in read_delays(self.trace, [id_ for id_ in roles if roles[id_] in LOCK_ROLES]):
            rows = scope.enclaves[read.enclave_id] & scope.threads[read.thread_id]
            chunk = read.take(rows & scope.selection.in_windows(read.call_start_ns))
            times_ns = (chunk.cpu_wait_ns, chunk.blocked_ns, chunk.lock_ns, chunk.refused_ns)
            np.add.at(totals, chunk.function_id, np.column_stack(times_ns))
        return {
            id_: Delay(*totals[id_, :-1].tolist())
            for id_ in self.trace.functions
            if not totals[id_, -1]
        }
