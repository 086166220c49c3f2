"""Who woke the threads that are asleep at the end. It is worth a look only if there are some."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sgxperf.analysis.locks.wake_pairs import pair_up
from sgxperf.analysis.streaming import Accumulator, Tally
from sgxperf.trace.columns import NONE


class Wakers(NamedTuple):
    """A thread that the enclave started has no ecall, which is given as None."""

    slept_ns: dict[int | None, Counter[int | None]]  # by the sleeper's ecall, then the waker's
    thread_ids: dict[int | None, set[int]]  # of the wakers, by the sleeper's ecall


class WakerFinder(Accumulator[Wakers]):
    def result(self) -> Wakers:
        by_ecall, by_thread = Tally(np.add), Tally()
        functions, threads = self.scope.function_slots, self.scope.thread_slots
        for sleeps, wakes, rows in pair_up(self.trace.sync_events(self.scope.chunk_rows)):
            rows = rows & (sleeps.duration_ns != NONE)
            sleepers = sleeps.parent_function_id[rows] + 1
            wakers = wakes.parent_function_id[rows] + 1
            by_ecall.add(sleepers * functions + wakers, sleeps.duration_ns[rows])
            by_thread.add(sleepers * threads + wakes.thread_id[rows])
        found = Wakers({}, {})
        for key, _, slept_ns in by_ecall.rows():
            sleeper, waker = map(_ecall_id, divmod(key, functions))
            found.slept_ns.setdefault(sleeper, Counter())[waker] = slept_ns
        for key, _ in by_thread.rows():
            found.thread_ids.setdefault(_ecall_id(key // threads), set()).add(key % threads)
        return found


def _ecall_id(slot: int) -> int | None:
    return slot - 1 if slot else None
