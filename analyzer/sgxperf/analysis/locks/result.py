"""Who slept and who woke them, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass

from sgxperf.runtimes.runtime import Role


@dataclass(frozen=True)
class WakeEdge:
    waker_thread_id: int
    sleeper_thread_id: int
    count: int
    slept_ns: int


@dataclass(frozen=True, kw_only=True)
class Synchronisation:
    """Sleeps and wakes of the runtime's locks and condition variables."""

    sleeps: int = 0
    wakes: int = 0
    sleeps_without_wake: int = 0
    wakes_before_sleep: int = 0
    slept_ns: int = 0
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
