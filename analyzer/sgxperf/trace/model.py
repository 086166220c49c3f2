"""The small tables of a trace, as typed data. Ids are the trace's own; None is "not measured"."""

import enum
from dataclasses import dataclass
from typing import Literal

from sgxperf.runtimes.runtime import Kind

# The modes in which an enclave is ordinary memory.
SIMULATED_MODES = frozenset({"simulation", "stand-in"})


class Dispatch(enum.IntEnum):
    """How a call crossed the boundary."""

    ORDINARY = 0
    SERVED = 1  # switchless, served by a worker
    FALLBACK = 2  # switchless, but made as an ordinary call
    SWITCHLESS = 3  # switchless, outcome unknown


@dataclass(frozen=True)
class Environment:
    """The recording and its machine."""

    recorded_at: str | None = None
    recorder_version: str | None = None
    clock: str | None = None
    cpu: str | None = None
    cpu_count: int | None = None  # those that the program was started with
    microcode: str | None = None
    kernel: str | None = None
    load: int | None = None  # other tasks that wanted a CPU when recording began
    clock_read_ns: int | None = None
    machine_cpu_count: int | None = None  # where a trace lacks it, `cpu_count` is this
    epc_bytes: int | None = None


@dataclass(frozen=True)
class Measurement:
    """An optional measurement: how it was taken or, where `method` is None, why it was not."""

    topic: str
    method: str | None
    reason: str | None
    was_requested: bool = True  # if not, `reason` says how to ask for it


@dataclass(frozen=True)
class Process:
    id: int
    pid: int
    parent_pid: int | None
    executable: str | None
    runtime: str | None
    runtime_version: str | None
    mode: str | None
    start_ns: int
    end_ns: int | None
    exit_status: int | None
    # The time that it waited for the recorder to start.
    attach_start_ns: int | None
    attach_duration_ns: int | None
    # Where it has no end: when it was seen to be gone, and the signal that ended it.
    killed_ns: int | None
    killed_by: int | None

    @property
    def gone_ns(self) -> int | None:
        return self.end_ns or self.killed_ns


@dataclass(frozen=True)
class Thread:
    id: int
    process_id: int
    tid: int
    name: str | None
    start_ns: int
    end_ns: int | None
    creator_tid: int | None
    start_routine: str | None
    joining_since_ns: int | None  # if it was in pthread_join at the end

    @property
    def is_fibre(self) -> bool:
        """Whether it stands for a further stack of the thread that has the same tid."""
        return bool(self.tid) and self.creator_tid == self.tid


@dataclass(frozen=True)
class Image:
    """An enclave file, shared by all its instances."""

    id: int
    digest: str
    path: str | None
    interface: str | None
    ecall_count: int | None
    ocall_count: int | None
    tcs_count: int | None
    tcs_max: int | None
    tcs_policy: str | None

    @property
    def label(self) -> str:
        return self.path.rpartition("/")[2] if self.path else f"image#{self.id}"


@dataclass(frozen=True)
class Function:
    id: int
    image_id: int
    kind: Kind
    call_index: int
    name: str | None
    is_private: bool | None
    is_switchless: bool | None
    # Of an ocall: the indices of the ecalls that it allows. None where the trace does not tell.
    allowed_ecall_indices: tuple[int, ...] | None = None

    @property
    def label(self) -> str:
        """The name or, for a stripped binary, `ecall#3`."""
        return self.name or f"{self.kind}#{self.call_index}"


@dataclass(frozen=True)
class Enclave:
    id: int
    process_id: int
    image_id: int
    sgx_id: int | None
    status: int | None
    base_address: int | None
    size_bytes: int | None
    create_thread_id: int | None
    create_start_ns: int | None
    create_duration_ns: int | None
    destroy_thread_id: int | None
    destroy_start_ns: int | None
    destroy_duration_ns: int | None

    @property
    def steps(
        self,
    ) -> list[tuple[Literal["create", "destroy"], int | None, int | None, int | None]]:
        """Each with its thread, start and duration."""
        return [
            ("create", self.create_thread_id, self.create_start_ns, self.create_duration_ns),
            ("destroy", self.destroy_thread_id, self.destroy_start_ns, self.destroy_duration_ns),
        ]


@dataclass(frozen=True)
class CallSite:
    id: int
    module: str
    address: int
    symbol: str | None
    file: str | None
    line: int | None

    @property
    def label(self) -> str:
        if self.file and self.line:
            return f"{self.file}:{self.line}"
        return self.symbol or f"{self.module}+{self.address:#x}"


@dataclass(frozen=True)
class Signal:
    process_id: int
    tid: int
    time_ns: int
    number: int


@dataclass(frozen=True)
class ExitsOutsideEcalls:
    """Asynchronous exits from the entries that the runtime made by itself on one thread."""

    thread_id: int
    aex_count: int


@dataclass(frozen=True)
class Stall:
    """A slow step of the logger, for which one thread waited."""

    start_ns: int
    duration_ns: int
    tid: int | None  # None in earlier traces


@dataclass(frozen=True)
class Mark:
    time_ns: int
    kind: Literal["phase", "pause", "resume"]
    name: str | None


@dataclass(frozen=True)
class Phase:
    """The time from one phase mark to the next. The last has no end."""

    name: str
    start_ns: int
    end_ns: int | None
