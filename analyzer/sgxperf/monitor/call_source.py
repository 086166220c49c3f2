"""Ecalls and ocalls, from the programs that run with the logger in metrics-only mode."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from sgxperf.monitor import cgroups, metrics
from sgxperf.monitor.counter_file import (
    FILE_PREFIX,
    SLOT_BYTES,
    CounterFile,
    counts_since,
    labels_of,
    read_counter_file,
)
from sgxperf.monitor.ledger import Ledger
from sgxperf.monitor.metrics import Program, Snapshot, label_text
from sgxperf.monitor.settings import Settings
from sgxperf.runtimes import runtime_named
from sgxperf.runtimes.runtime import Runtime

# Each process's last counts are kept, to work out their increase. Most need a few KiB.
_MOST_KEPT_BYTES = 32 << 20


@dataclass
class _Process:
    program: Program
    slots: bytes = b""
    uncounted_calls: int = 0


class CallSource:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ledger = Ledger(settings.most_series, settings.forget_after_s)
        self._running: dict[str, _Process] = {}
        self._ignored_files: set[str] = set()  # they have ended, or a filter leaves them out
        self._is_first_poll = True
        self._problem = ""
        self._file_problem = ""
        self._free_bytes = 0
        self._pid_namespace = Path("/proc/self/ns/pid").stat().st_ino

    def poll(self, now_s: float) -> None:
        folder = self._settings.metrics_folder
        alive = {process.program for process in self._running.values()}
        self._ledger.advance(now_s, alive.__contains__)
        self._problem = self._file_problem = ""
        try:
            with os.scandir(folder) as entries:
                names = {entry.name for entry in entries if entry.name.startswith(FILE_PREFIX)}
        except OSError as error:
            self._problem = f"cannot read {folder}: {error.strerror}"
            names = set()
        self._ignored_files &= names
        self._running = {name: self._running[name] for name in self._running.keys() & names}
        self._free_bytes = _MOST_KEPT_BYTES - sum(len(p.slots) for p in self._running.values())
        for name in names - self._ignored_files:
            self._read(folder / name)
        self._is_first_poll = False

    def copy_into(self, snapshot: Snapshot) -> None:
        snapshot.problems["calls"] = self._problem
        if not self._problem:
            snapshot.problems["call_files"] = self._file_problem
            self._ledger.copy_into(snapshot)

    def _read(self, path: Path) -> None:
        try:
            file = read_counter_file(path)
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self._file_problem = f"a program's counts cannot be read: {error.strerror}"
            return
        if file is None:
            self._file_problem = "a file of counts is damaged, or of another release"
            return
        process = self._running.pop(path.name, None)
        if process is None and not (file.has_ended and self._is_first_poll):
            process = self._identify(file)
        if process:
            growth_bytes = len(file.slots) - len(process.slots)
            if growth_bytes <= self._free_bytes or file.has_ended:
                self._free_bytes -= 0 if file.has_ended else growth_bytes
                self._add_increases(process, file)
            else:
                self._file_problem = "too many programs are counting; choose some with a filter"
        if process and not file.has_ended:
            self._running[path.name] = process
        else:
            self._ignored_files.add(path.name)

    def _identify(self, file: CounterFile) -> _Process | None:
        pid, cgroup = file.pid, cgroups.cgroup_in(file.cgroups)
        if file.pid_namespace != self._pid_namespace:
            # The pid and cgroup that a process sees in its container are not the host's.
            pid = 0 if file.has_ended else _lock_holder(file.device_and_inode)
            with contextlib.suppress(OSError):
                text = os.fsdecode(Path(f"/proc/{pid}/cgroup").read_bytes())
                cgroup = cgroups.cgroup_in(text)
        if not self._settings.wants(pid, file.command, cgroup):
            return None
        shown_pid = str(pid) if pid and self._settings.by_pid else ""
        return _Process(Program(label_text(file.command), cgroups.container_of(cgroup), shown_pid))

    def _add_increases(self, process: _Process, file: CounterFile) -> None:
        runtime = runtime_named(file.runtime_name)
        for start in range(0, len(file.slots), SLOT_BYTES):
            slot = file.slots[start : start + SLOT_BYTES]
            earlier = process.slots[start : start + SLOT_BYTES]
            if slot != earlier:
                self._add_slot(process.program, runtime, slot, earlier)
        uncounted = max(file.uncounted_calls - process.uncounted_calls, 0)
        self._ledger.add(process.program, metrics.UNCOUNTED_CALLS, (), uncounted)
        process.slots, process.uncounted_calls = file.slots, file.uncounted_calls

    def _add_slot(self, program: Program, runtime: Runtime, slot: bytes, earlier: bytes) -> None:
        add = self._ledger.add
        labels = labels_of(slot)
        call = (labels.enclave, labels.kind, labels.name)
        calls, served, sleeps, total_ns, *buckets = counts_since(slot, earlier)
        if labels.status:
            add(program, metrics.CALL_FAILURES, (*call, runtime.status(labels.status).name), calls)
            return
        add(program, metrics.CALLS, call, calls)
        add(program, metrics.CALL_DURATION, call, total_ns, *buckets)
        if served:
            add(program, metrics.SWITCHLESS_CALLS, call, served)
        # These series start at zero, because rate() misses the first value of a new series.
        if labels.kind == "ecall" and not earlier:
            refusal = runtime.status(runtime.no_free_slot).name
            add(program, metrics.CALL_FAILURES, (*call, refusal), 0)
        has_ever_slept = counts_since(slot, b"")[2] > 0
        add(program, metrics.LOCK_SLEEPS, call[:1], sleeps)
        add(program, metrics.LOCK_SLEEP_TIME, call[:1], total_ns if has_ever_slept else 0)


def _lock_holder(device_and_inode: str) -> int:
    """The pid, in our namespace, of the process that has locked the file; 0 if there is none."""
    with contextlib.suppress(OSError), Path("/proc/locks").open() as locks:
        for line in locks:
            fields = line.split()
            if fields[1] == "FLOCK" and fields[3] == "WRITE" and fields[5] == device_and_inode:
                return int(fields[4])
    return 0
