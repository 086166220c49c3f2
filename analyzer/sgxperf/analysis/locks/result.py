"""Who slept and who woke them, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass

from sgxperf.runtimes.runtime import Role, SleepKind
from sgxperf.trace.columns import Column, Columns


@dataclass(frozen=True, eq=False)
class Sleeps(Columns):
    """Moments are on the trace's own clock."""

    thread_id: Column
    function_id: Column
    start_ns: Column
    end_ns: Column  # NONE if it never woke
    waker_thread_id: Column  # NONE if no wake ended it
    woken_ns: Column


@dataclass(frozen=True)
class SleepGroup:
    kind: SleepKind
    ecall_id: int | None  # None on a thread that the enclave started
    count: int
    slept_ns: int


@dataclass(frozen=True)
class WakeEdge:
    waker_thread_id: int
    sleeper_thread_id: int
    count: int
    slept_ns: int


@dataclass(frozen=True, kw_only=True)
class Synchronisation:
    """Sleeps and wakes of the runtime's locks, condition variables and threads."""

    sleeps: int = 0
    wakes: int = 0
    sleeps_without_wake: int = 0
    wakes_before_sleep: int = 0
    slept_ns: int = 0
    groups: tuple[SleepGroup, ...]  # the most time first
    longest: Sleeps  # of those that are not short, selected or not
    # The rest, apart from the edges, leaves out the waits for a thread to start or to end.
    lock_sleeps: int = 0
    lock_slept_ns: int = 0
    # A sleep is short if the lock was held only briefly while it lasted.
    short_sleeps: int = 0
    short_slept_ns: int = 0
    handover_ns: int = 0  # how long any short sleeper had been woken but was not yet running
    short_sleeps_by_ecall: dict[int, int]  # the most first
    edges: tuple[WakeEdge, ...]  # the most frequent first
    # The other sleeps that a wake ended.
    long_sleeps_by_ecall: dict[int, int]
    long_slept_ns_by_ecall: dict[int, int]  # the most first
    # Of every function. An ocall that slept or woke has that role, whatever its name.
    roles: Mapping[int, Role]
