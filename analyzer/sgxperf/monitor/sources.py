"""Starts the sources that can work here, and takes snapshots of them all."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

from sgxperf.monitor import system_source
from sgxperf.monitor.bpf import UnavailableError
from sgxperf.monitor.call_source import CallSource
from sgxperf.monitor.epc_source import EpcCapacitySource, EpcSource
from sgxperf.monitor.metrics import Snapshot
from sgxperf.monitor.settings import Settings

# Sources are polled between scrapes too, to read an ended program's counts before they are removed.
POLL_INTERVAL_S = 1.0


class Source(Protocol):
    def poll(self, now_s: float) -> None: ...

    def copy_into(self, snapshot: Snapshot) -> None: ...


# For each source: its name in --sources, its class, and its labels in sgxperf_source_up.
_SOURCES: list[tuple[str, Callable[[Settings], Source], tuple[str, ...]]] = [
    ("calls", CallSource, ("calls",)),
    ("system", system_source.SystemSource, system_source.SOURCES),
    ("epc", EpcSource, ("epc",)),
    ("epc", EpcCapacitySource, ("epc_capacity",)),
]


class Sources:
    def __init__(self, settings: Settings) -> None:
        self._lock = threading.Lock()
        self._working: list[Source] = []
        self._problems: dict[str, str] = {}
        for group, start, names in _SOURCES:
            try:
                if group in settings.groups:
                    self._working.append(start(settings))
            except UnavailableError as error:
                self._problems.update(dict.fromkeys(names, str(error)))

    def snapshot(self) -> Snapshot:
        with self._lock:
            snapshot = Snapshot(time.monotonic())
            for source in self._working:
                source.poll(snapshot.time_s)
                source.copy_into(snapshot)
        snapshot.problems.update(self._problems)
        return snapshot

    def keep_up(self, duration_s: float, wait: Callable[[float], bool]) -> bool:
        """Polls for that long. False if `wait`, which sleeps, said that it is time to stop."""
        end_s = time.monotonic() + duration_s
        while (left_s := end_s - time.monotonic()) > POLL_INTERVAL_S:
            if wait(POLL_INTERVAL_S):
                return False
            self.snapshot()
        return not wait(max(left_s, 0))
