"""The run as a whole, as plain data. Moments count from the start of the trace."""

import enum
from dataclasses import astuple, dataclass

from sgxperf.analysis.threads.result import SlotPressure
from sgxperf.runtimes.runtime import Runtime, Status
from sgxperf.trace import model
from sgxperf.trace.period import Period


@dataclass(frozen=True, kw_only=True)
class Environment(model.Environment):
    """With what the trace's processes say of themselves."""

    executables: tuple[str, ...]
    process_count: int
    runtime: str | None
    runtime_version: str | None
    mode: str | None  # 'hardware', 'simulation' or 'stand-in'

    @property
    def loaded_cpu_count(self) -> int:
        """The load is that of the whole machine, wherever the program may run."""
        return self.machine_cpu_count or self.cpu_count or 0

    @property
    def was_busy(self) -> bool:
        return 0 < self.loaded_cpu_count <= (self.load or 0)


@dataclass(frozen=True)
class Completeness:
    """Each field is something that the trace lacks."""

    lost_events: int
    unfinished_calls: int
    killed_pids: tuple[int, ...]  # ended unseen: killed, crashed or replaced by exec
    paused_ns: int
    live: bool  # the program was still running
    lost_function_calls: int = 0
    stopped: bool = False  # the recording ended before the program, for want of room
    abandoned: bool = False  # it is unfinished, and no program records into it
    kill_signals: tuple[int | None, ...] = ()  # for each of killed_pids

    @property
    def is_complete(self) -> bool:
        return not any(astuple(self))


class Reason(enum.Enum):
    """Why something was not measured."""

    RECORDER_SAYS = enum.auto()
    ONLY_ON_HARDWARE = enum.auto()
    NO_EPC_IN_USE = enum.auto()
    DISTORTED = enum.auto()
    ADDED_EXITS = enum.auto()
    NOT_TIMED = enum.auto()
    STRIPPED = enum.auto()
    FOLDED = enum.auto()
    NO_EDL = enum.auto()
    TOO_MANY_PAIRS = enum.auto()
    NO_COSTS = enum.auto()
    OWN_FILTER = enum.auto()
    UNKNOWN_LAYOUT = enum.auto()
    ONLY_A_WINDOW = enum.auto()
    TOO_MANY_PARENTS = enum.auto()
    TOO_MANY_USES = enum.auto()
    TOO_MANY_DURATIONS = enum.auto()
    TOO_MANY_INTERVALS = enum.auto()


@dataclass(frozen=True)
class NotMeasured:
    reason: Reason
    measurement: str | None = None  # the topic, where it is one of the trace's measurements
    details: tuple[object, ...] = ()  # the recorder's words, or the limits that were passed


@dataclass(frozen=True)
class SignalCount:
    pid: int
    number: int
    count: int


@dataclass(frozen=True)
class ThreadExits:
    """A thread's asynchronous exits outside any ecall, as on one that was made in the enclave."""

    pid: int
    tid: int
    start_routine: str | None
    count: int


@dataclass(frozen=True)
class PhaseSummary:
    name: str
    start_ns: int
    end_ns: int
    calls: int

    @property
    def length_ns(self) -> int:
        return self.end_ns - self.start_ns


@dataclass(frozen=True)
class EnclaveSummary:
    """One attempt to create an enclave."""

    row: model.Enclave
    pid: int
    path: str | None
    failure: Status | None
    create_start_ns: int | None  # unlike the row's, from the start of the trace
    calls: int
    pressure: SlotPressure | None


@dataclass(frozen=True)
class CallsOutside:
    """Calls of one function that the trace holds, but that lie outside its period."""

    name: str
    count: int
    failed: int
    first_ns: int


@dataclass(frozen=True)
class NestedCalls:
    name: str
    count: int
    total_ns: int


@dataclass(frozen=True)
class Trigger:
    """The call that set a snapshot off."""

    call_id: int
    name: str
    tid: int
    start_ns: int
    duration_ns: int
    failure: Status | None
    nested: tuple[NestedCalls, ...]  # made directly in it; those with the most time first
    has_all_nested: bool  # not if it began before its thread's window
    is_in_period: bool


@dataclass(frozen=True)
class Run:
    trace_path: str
    selection: str | None  # as Selection describes itself; None for the whole trace
    runtime: Runtime
    environment: Environment
    completeness: Completeness
    period: Period | None  # None for an ordinary trace of a whole run
    calls_outside: tuple[CallsOutside, ...]
    trigger: Trigger | None
    not_measured: tuple[NotMeasured, ...]
    start_ns: int  # of the selection
    end_ns: int
    attach_ns: int  # the recorder's own start-up, which is no part of the run
    stall_ns: int  # nor are its later slow steps, where the whole program waited for them
    run_ns: int  # without pauses; in a projection, what it would be
    first_call_ns: int | None
    signals: tuple[SignalCount, ...]
    exits_outside_ecalls: tuple[ThreadExits, ...] | None  # the most first; None if not measured
    phases: tuple[PhaseSummary, ...]
    enclaves: tuple[EnclaveSummary, ...]

    @property
    def length_ns(self) -> int:
        """Of the run as recorded, with its pauses but without the recorder's own steps."""
        return self.end_ns - self.start_ns - self.attach_ns - self.stall_ns

    @property
    def is_window(self) -> bool:
        """Whether earlier calls were dropped."""
        return bool(self.period and self.period.is_window)

    @property
    def created_enclaves(self) -> tuple[EnclaveSummary, ...]:
        """Without those whose creation was over before a window."""
        from_ns = self.period.from_ns if self.period else 0
        return tuple(
            each
            for each in self.enclaves
            if not from_ns
            or (each.create_start_ns or 0) + (each.row.create_duration_ns or 0) >= from_ns
        )

    @property
    def is_creation_untimed(self) -> bool:
        return all(enclave.row.create_duration_ns is None for enclave in self.enclaves)
