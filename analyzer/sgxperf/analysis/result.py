"""What the analysis of a trace found, as plain data.

None means "not measured". Every `*_ns` moment counts from the start of the trace (`origin_ns`).
Ids are the trace's own: of its functions, threads, enclaves and images.
"""

from dataclasses import dataclass, field
from typing import Literal

from sgxperf.analysis.method_profile import MethodProfile
from sgxperf.analysis.paging_result import Paging, PagingBurst
from sgxperf.analysis.plots import CallPlot
from sgxperf.analysis.timeline import Timeline
from sgxperf.analysis.working_set_result import WorkingSet
from sgxperf.edl.model import Function as Declaration
from sgxperf.edl.model import Interface

Kind = Literal["ecall", "ocall"]
# What a call is known to do. The first two are the runtime's locks.
Role = Literal[
    "sleep",
    "wake",
    "clock",
    "allocation",
    "print",
    "protected-file",
    "identity",
    "runtime",
    "ordinary",
]


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class CallSite:
    """Where the program makes an ecall. Without debug information only the module is known."""

    module: str
    address: int
    symbol: str | None
    source: SourceLine | None
    count: int

    def __str__(self) -> str:
        if self.source:
            return f"{self.source} in {self.symbol}" if self.symbol else str(self.source)
        return self.symbol or f"{self.module}+{self.address:#x}"


@dataclass(frozen=True)
class Environment:
    recorded_at: str | None
    recorder_version: str | None
    executables: tuple[str, ...]
    process_count: int
    runtime: str | None
    runtime_version: str | None
    mode: str | None  # 'hardware', 'simulation' or 'stand-in'
    cpu: str | None
    cpu_count: int | None
    microcode: str | None
    kernel: str | None
    load: int | None  # other tasks that wanted a CPU when recording began

    @property
    def was_busy(self) -> bool:
        return bool(self.load and self.cpu_count and self.load >= self.cpu_count)


@dataclass(frozen=True)
class Completeness:
    lost_events: int
    unfinished_calls: int
    killed_pids: tuple[int, ...]  # ended unseen: killed, crashed or replaced by exec
    paused_ns: int
    live: bool  # the program was still running
    lost_function_calls: int = 0

    @property
    def is_complete(self) -> bool:
        return not (
            self.lost_events
            or self.unfinished_calls
            or self.killed_pids
            or self.paused_ns
            or self.live
            or self.lost_function_calls
        )


@dataclass(frozen=True)
class NotMeasured:
    topic: str
    reason: str


@dataclass(frozen=True)
class TransitionCost:
    """The time of one round trip across the boundary, as the breakdown and forecasts use it.

    `source` is 'trace' (estimated from it), 'assumed' (it holds no short crossing), 'given'
    (--transition-ns) or 'target' (--target). In a projection, `recorded_*` is what it replaced.
    """

    ecall_ns: int
    ocall_ns: int
    source: Literal["trace", "assumed", "given", "target"]
    basis: str
    recorded_ecall_ns: int
    recorded_ocall_ns: int
    recorded_basis: str
    is_upper_bound: bool = False  # it is a whole ecall, with whatever work that does

    @property
    def qualifier(self) -> str:
        """What to put before a figure that is drawn from this cost."""
        return "at most " if self.is_upper_bound else ""

    @property
    def is_projection(self) -> bool:
        return self.source in ("given", "target")

    def of(self, kind: Kind) -> int:
        return self.ecall_ns if kind == "ecall" else self.ocall_ns

    def recorded(self, kind: Kind) -> int:
        return self.recorded_ecall_ns if kind == "ecall" else self.recorded_ocall_ns


BREAKDOWN_LABELS = {
    "creation_ns": "enclave creation",
    "inside_ns": "work inside",
    "transitions_ns": "transitions",
    "ocall_work_ns": "ocall work",
    "lock_waits_ns": "lock waits",
    "outside_ns": "outside",
    "unobserved_ns": "paused or not selected",
}


@dataclass(frozen=True)
class Breakdown:
    """Thread time, split without overlap. Creation includes destruction."""

    creation_ns: int = 0
    inside_ns: int = 0
    transitions_ns: int = 0
    ocall_work_ns: int = 0
    lock_waits_ns: int = 0
    outside_ns: int = 0
    unobserved_ns: int = 0

    @property
    def total_ns(self) -> int:
        return sum(vars(self).values())

    def parts(self) -> list[tuple[str, int]]:
        """Each label with its time. The last part is left out where there is none of it."""
        return [
            (label, getattr(self, name))
            for name, label in BREAKDOWN_LABELS.items()
            if name != "unobserved_ns" or self.unobserved_ns
        ]


@dataclass(frozen=True)
class Latency:
    """Durations as recorded, of the calls that returned success. Percentiles are nearest-rank."""

    count: int
    total_ns: int
    own_ns: int  # without the calls nested in them
    mean_ns: float
    stddev_ns: float
    min_ns: int
    median_ns: int
    p90_ns: int
    p95_ns: int
    p99_ns: int
    max_ns: int


@dataclass(frozen=True)
class Switchless:
    served: int
    fallback: int
    unknown: int
    served_median_ns: int | None
    fallback_median_ns: int | None
    served_mean_ns: float | None


@dataclass(frozen=True)
class AexStats:
    """Asynchronous exits. A burst is a call with far more of them than the timer explains."""

    total: int
    most_in_one_call: int
    burst_calls: int
    burst_exits: int
    burst_delay_ns: int  # how much longer those calls took than the function's others


@dataclass(frozen=True)
class CallStats:
    """One function, over all processes and all instances of its image."""

    id: int
    image_id: int
    kind: Kind
    index: int
    name: str
    role: Role
    count: int  # failed and unfinished calls too
    latency: Latency | None  # None if no call succeeded
    failures: dict[str, int]  # by status name
    unfinished: int
    transitions: int  # the calls that crossed the boundary
    nested: int  # the calls that have a direct parent
    switchless: Switchless | None
    aex: AexStats | None
    thread_count: int
    # How many threads make these calls at once: a saving shortens the run by 1/parallelism of it.
    parallelism: float
    active_ns: int  # how long any thread was between its first and its last such call
    span_ns: tuple[int, int]  # from the start of its first call to the end of its last
    # Successful calls under 1, 5 and 10 µs; an ecall's transition is subtracted first.
    short_counts: tuple[int, int, int]
    sites: tuple[CallSite, ...]  # the commonest first
    declaration: Declaration | None
    location: SourceLine | None  # of the declaration


@dataclass(frozen=True)
class DirectEdge:
    """`child` ran inside `parent`. The pairs count distances of 0-10 and 10-20 µs."""

    parent_id: int
    child_id: int
    count: int
    near_start: tuple[int, int]
    near_end: tuple[int, int]
    # The distances from the start less those to the end, each counted up to 20 µs.
    lateness_total_ns: int


@dataclass(frozen=True)
class IndirectEdge:
    """`child` came next after `parent`. `gaps` counts 0-1, 1-5, 5-10 and 10-20 µs between them."""

    parent_id: int
    child_id: int
    count: int
    gaps: tuple[int, int, int, int]
    close_gap_total_ns: int  # over the gaps counted in `gaps`


@dataclass(frozen=True)
class WakeEdge:
    waker_thread_id: int
    sleeper_thread_id: int
    count: int
    slept_ns: int


@dataclass(frozen=True)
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
    short_sleeps_by_ecall: dict[int, int] = field(default_factory=dict)  # the most first
    edges: tuple[WakeEdge, ...] = ()  # the most frequent first
    # The other sleeps that a wake ended.
    long_sleeps_by_ecall: dict[int, int] = field(default_factory=dict)
    long_slept_ns_by_ecall: dict[int, int] = field(default_factory=dict)  # the most first


@dataclass(frozen=True)
class ThreadSummary:
    id: int
    pid: int
    tid: int
    name: str | None
    start_routine: str | None
    creator_tid: int | None
    start_ns: int
    end_ns: int
    ecalls: int
    ocalls: int
    # None for a thread that never used an enclave, and for the SDK's switchless workers.
    breakdown: Breakdown | None

    @property
    def label(self) -> str:
        return f"{self.name} ({self.tid})" if self.name else str(self.tid)


@dataclass(frozen=True)
class SignalCount:
    pid: int
    number: int
    name: str
    count: int


@dataclass(frozen=True)
class PhaseSummary:
    name: str
    start_ns: int
    end_ns: int
    calls: int


@dataclass(frozen=True)
class SlotPressure:
    """An enclave instance that refused ecalls with SGX_ERROR_OUT_OF_TCS."""

    refused: int
    peak_concurrency: int
    distinct_threads: int


@dataclass(frozen=True)
class EnclaveSummary:
    """One attempt to create an enclave."""

    id: int
    image_id: int
    pid: int
    path: str | None
    failure: str | None  # the status name, if the creation failed
    size_bytes: int | None
    create_thread_id: int | None
    create_start_ns: int | None
    create_ns: int | None
    destroy_ns: int | None
    calls: int
    pressure: SlotPressure | None = None


@dataclass(frozen=True)
class InterfaceEntry:
    """An ecall or ocall of an image, called or not. The EDL tells, else the enclave's symbols."""

    id: int | None
    kind: Kind
    index: int
    name: str
    is_public: bool | None
    allowed: tuple[str, ...] | None  # the ecalls that an ocall allows
    from_sdk: bool  # imported from an EDL that the user cannot change
    declaration: Declaration | None
    location: SourceLine | None


@dataclass(frozen=True)
class Usage:
    """How the whole run, whatever is selected, called the ecalls of one image. By name."""

    root_ecalls: frozenset[str] = frozenset()  # called outside the enclave's own ocalls
    nested_ecalls: dict[str, dict[str, int]] = field(default_factory=dict)  # counts, by ocall
    # Called from inside another enclave's ocall, so deep that one of its own may have been open.
    untraceable_ecalls: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ImageSummary:
    """An enclave file."""

    id: int
    name: str
    path: str | None
    instances: int
    tcs_count: int | None
    tcs_max: int | None
    tcs_policy: str | None
    entries: tuple[InterfaceEntry, ...]
    interface: Interface | None = field(repr=False)
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class LeftOut:
    """Calls made directly inside selected ones, of a function that is not selected."""

    name: str
    kind: Kind
    transitions: int


@dataclass(frozen=True)
class Analysis:
    trace_path: str
    selection: str | None  # in words; None for the whole trace
    environment: Environment
    completeness: Completeness
    not_measured: tuple[NotMeasured, ...]
    origin_ns: int  # the start of the trace, on its own clock
    start_ns: int  # of the selection
    end_ns: int
    attach_ns: int  # the recorder's own start-up, which is no part of the run
    stall_ns: int  # nor are its later slow steps, where the whole program waited for them
    # The length of the run, without pauses; in a projection, what it would be.
    run_ns: int
    first_call_ns: int | None
    setup_ns: int  # the part of the run before that call
    transition: TransitionCost
    breakdown: Breakdown  # the sum of the threads'
    calls: tuple[CallStats, ...]  # the functions that were called, by own time
    direct_edges: tuple[DirectEdge, ...]
    indirect_edges: tuple[IndirectEdge, ...]
    synchronisation: Synchronisation
    threads: tuple[ThreadSummary, ...]
    signals: tuple[SignalCount, ...]
    phases: tuple[PhaseSummary, ...]
    enclaves: tuple[EnclaveSummary, ...]
    images: tuple[ImageSummary, ...]
    # The SDK's switchless worker and set-up ecalls, which are left out of everything above.
    runtime_calls: int = 0
    unselected_function_ids: frozenset[int] = frozenset()  # by --call
    left_out: tuple[LeftOut, ...] = ()  # the commonest first
    warnings: tuple[str, ...] = ()
    methods: MethodProfile | None = None  # None unless recorded with --methods
    paging: Paging | None = None
    working_set: WorkingSet | None = None  # where there is one, it has distorted the timings
    # Gathered only when pictures are wanted.
    paging_bursts: tuple[PagingBurst, ...] = field(default=(), repr=False)
    plots: dict[int, CallPlot] = field(default_factory=dict, repr=False)  # by function id
    timeline: Timeline = field(default_factory=Timeline, repr=False)

    @property
    def length_ns(self) -> int:
        """Of the run as recorded, with its pauses but without the recorder's own steps."""
        return self.end_ns - self.start_ns - self.attach_ns - self.stall_ns
