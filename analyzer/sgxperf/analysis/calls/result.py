"""The ecalls and ocalls of a trace, as plain data. Ids are those of the trace's functions."""

import enum
import functools
from dataclasses import dataclass
from os.path import normpath
from typing import Literal

from sgxperf.analysis.interface.result import SourceLine
from sgxperf.edl.model import Function as Declaration
from sgxperf.runtimes.runtime import LOCK_ROLES, Kind, Role, Status
from sgxperf.targets import Target
from sgxperf.trace import model
from sgxperf.trace.model import Function

SHORT_LIMITS_NS = (1_000, 5_000, 10_000)


@dataclass(frozen=True)
class CallSite:
    """Where the program makes an ecall. Without debug information only the module is known."""

    module: str
    address: int
    symbol: str | None
    source: SourceLine | None
    count: int

    @classmethod
    def of(cls, row: model.CallSite, count: int) -> "CallSite":
        source = SourceLine(normpath(row.file), row.line) if row.file and row.line else None
        return cls(row.module, row.address, row.symbol, source, count)


class Interval(enum.IntEnum):
    """A stretch of time that holds one transition, and so shows what one costs at most."""

    WHOLE_ECALL = enum.auto()
    BEFORE_FIRST_OCALL = enum.auto()
    BETWEEN_OCALLS = enum.auto()
    AFTER_OCALL = enum.auto()


@dataclass(frozen=True)
class TransitionCost:
    """The time of one round trip across the boundary, as the breakdown and forecasts use it.

    `source` is 'trace' (estimated from it), 'assumed' (it holds no short crossing), 'given'
    (--transition-ns) or 'target' (--target). In a projection, `recorded_*` is what it replaced.
    """

    ecall_ns: int
    ocall_ns: int
    source: Literal["trace", "assumed", "given", "target"]
    recorded_ecall_ns: int
    recorded_ocall_ns: int
    # What the recorded cost was estimated from, with each function's name. Empty if it is assumed.
    evidence: tuple[tuple[Interval, str], ...]
    is_upper_bound: bool = False  # it is a whole ecall, with whatever work that does
    target: Target | None = None
    error: float = 0  # as in Latency, of the intervals that it was estimated from

    @property
    def is_projection(self) -> bool:
        return self.source in ("given", "target")

    def of(self, kind: Kind) -> int:
        return self.ecall_ns if kind == "ecall" else self.ocall_ns

    def recorded(self, kind: Kind) -> int:
        return self.recorded_ecall_ns if kind == "ecall" else self.recorded_ocall_ns


@dataclass(frozen=True)
class Latency:
    """Durations as recorded, of the calls that returned success. Percentiles are nearest-rank."""

    count: int
    total_ns: int
    covered_ns: int  # the part of that within the trace's period
    own_ns: int  # that part, without the calls nested in them
    mean_ns: float
    stddev_ns: float
    min_ns: int
    median_ns: int
    p90_ns: int
    p95_ns: int
    p99_ns: int
    max_ns: int  # without the recorder's stalls, and no percentile is above it
    stall_ns: int = 0  # the recorder's part of the total
    # With too many different durations, the percentiles and the deviation are of rounded ones.
    error: float = 0  # they were lowered by no more than this share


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
    label: str  # the name for people: with its enclave's file, where several enclaves have it
    enclave_file: str
    role: Role
    count: int  # failed, unfinished and running calls too
    latency: Latency | None  # None if no call succeeded
    failures: dict[Status, int]
    unfinished: int  # never returned
    running: int  # still open when the trace ended, while the program went on
    running_own_ns: int  # within the period, the own time of those and of those open at a kill
    transitions: int  # the calls that crossed the boundary
    nested: int  # the calls that have a direct parent
    switchless: Switchless | None
    aex: AexStats | None
    thread_count: int
    # How many threads make these calls at once: a saving shortens the run by 1/parallelism of it.
    parallelism: float
    active_ns: int  # how long any thread was between its first and its last such call
    span_ns: tuple[int, int]  # from the start of its first call to the end of its last
    # Successful calls under each of SHORT_LIMITS_NS; an ecall's transition is subtracted first.
    short_counts: tuple[int, int, int]
    sites: tuple[CallSite, ...]  # the commonest first
    failing_sites: tuple[CallSite, ...]  # the same, of the calls that failed
    declaration: Declaration | None
    location: SourceLine | None  # of the declaration

    @property
    def own_ns(self) -> int:
        """Of the successful calls and the running ones."""
        return (self.latency.own_ns if self.latency else 0) + self.running_own_ns

    @property
    def failed(self) -> int:
        return sum(self.failures.values())

    @property
    def refused_a_slot(self) -> int:
        return sum(n for status, n in self.failures.items() if status.meaning == "no-free-slot")

    @property
    def is_scheduled(self) -> bool:
        """Whether its count depends on scheduling. A refused call is usually tried again."""
        return self.role in LOCK_ROLES or self.refused_a_slot > 0

    def share(self, calls: int) -> float:
        return calls / self.count

    @property
    def short_shares(self) -> dict[int, float]:
        """Of the successful calls, by limit in microseconds."""
        pairs = zip(SHORT_LIMITS_NS, self.short_counts, strict=True)
        return {ns // 1000: n / self.latency.count for ns, n in pairs} if self.latency else {}


@dataclass(frozen=True)
class DirectEdge:
    """`child` ran inside `parent`. The pairs count distances of 0-10 and 10-20 µs."""

    parent_id: int
    child_id: int
    count: int
    near_start: tuple[int, int]
    near_end: tuple[int, int]
    # Above 0 if the calls lie nearer the end: the sum of their distances from the start, less
    # that of their distances to the end, each counted up to 20 µs.
    lateness_total_ns: int
    nesting_parents: int  # the calls of `parent` that have a child, of any function
    # Those within 20 µs of the call before, where that is of the same function, and of another.
    repeated: int
    following: int
    foreign: int  # the ecalls into another enclave than the one that made `parent`


@dataclass(frozen=True)
class IndirectEdge:
    """`child` came next after `parent`. `gaps` counts 0-1, 1-5, 5-10 and 10-20 µs between them."""

    parent_id: int
    child_id: int
    count: int
    gaps: tuple[int, int, int, int]
    close_gap_total_ns: int  # over the gaps counted in `gaps`


@dataclass(frozen=True)
class RareParents:
    """With too many direct edges, each function keeps only its usual parents. This is the rest."""

    parents_kept: int
    by_child: dict[int, DirectEdge]  # all of them as one, whose parent is NONE
    calls_by_parent: dict[int, int]
    steady_calls_by_parent: dict[int, int]  # without those whose count depends on scheduling


@dataclass(frozen=True)
class CallGraph:
    direct: tuple[DirectEdge, ...]
    rare: RareParents | None
    indirect: tuple[IndirectEdge, ...]
    # With too many pairs of successive calls, each function keeps only this many predecessors.
    predecessors_kept: int | None
    enclave_ids: dict[int, frozenset[int]]  # by function id; empty if the trace has one enclave

    def unlisted_calls_in(self, parent_id: int) -> int:
        return self.rare.calls_by_parent.get(parent_id, 0) if self.rare else 0

    def unlisted_steady_calls_in(self, parent_id: int) -> int:
        return self.rare.steady_calls_by_parent.get(parent_id, 0) if self.rare else 0


@dataclass(frozen=True)
class CallSummary:
    functions: tuple[CallStats, ...]  # those that were called, by own time
    graph: CallGraph
    transition: TransitionCost
    # The transitions made directly inside selected calls by unselected functions, the most first.
    left_out: dict[Function, int]
    # The SDK's switchless worker and set-up ecalls, which are left out of everything else.
    runtime_count: int

    @functools.cached_property
    def by_id(self) -> dict[int, CallStats]:
        return {call.id: call for call in self.functions}

    def count(self, kind: Kind | None = None) -> int:
        return sum(call.count for call in self.functions if kind in (None, call.kind))
