"""Marshalled bytes, and the split of long calls by cause, as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from sgxperf.analysis.threads.result import Part

State = Literal["running", "waiting", "blocked", "waiting-or-blocked", "ambiguous", "refused"]
SizeGap = Literal["switchless", "no-ecall", "unfinished", "unknown-layout"]


class TimeSplit(NamedTuple):
    """The long stretches of some calls' own time. The fields are in the order of State."""

    running_ns: int = 0
    waiting_ns: int = 0  # for a CPU
    blocked_ns: int = 0  # until it ran again
    waiting_or_blocked_ns: int = 0  # both happened, in unknown parts
    # These two were not measured.
    ambiguous_ns: int = 0  # the time off the CPU could lie in other stretches as well
    refused_ns: int = 0  # a seccomp filter may forbid the readings

    @classmethod
    def sum_of(cls, splits: Iterable["TimeSplit"]) -> "TimeSplit":
        return cls(*map(sum, zip(*splits, strict=True)))

    @property
    def states(self) -> dict[State, int]:
        return dict(zip(get_args(State), self, strict=True))

    @property
    def total_ns(self) -> int:
        return sum(self)

    @property
    def off_cpu_ns(self) -> int:
        return self.waiting_ns + self.blocked_ns + self.waiting_or_blocked_ns

    @property
    def not_measured_ns(self) -> int:
        return self.ambiguous_ns + self.refused_ns

    @property
    def is_measured(self) -> bool:
        return self.total_ns > self.not_measured_ns


@dataclass(frozen=True)
class PartSplit:
    """One part of a Breakdown. The two fields add up to it."""

    long: TimeSplit
    short_ns: int  # in stretches too short to be split, or in calls that never returned


@dataclass(frozen=True)
class MarshalledBytes:
    """Of one ocall. The figures are None if none of its calls was measured."""

    calls: int  # that were measured
    total_bytes: int | None
    max_bytes: int | None
    gaps: Mapping[SizeGap, int]  # the other calls, by reason

    @property
    def mean_bytes(self) -> int | None:
        return None if self.total_bytes is None else round(self.total_bytes / self.calls)


@dataclass(frozen=True)
class Costs:
    """All is empty if the trace is from a recorder that did not measure these."""

    is_recorded: bool
    sizes: Mapping[int, MarshalledBytes] = field(default_factory=dict)  # by function id
    splits: Mapping[int, TimeSplit] = field(default_factory=dict)  # the same, if it has a stretch
    parts: Mapping[Part, PartSplit] = field(default_factory=dict)  # of all threads' Breakdown
    parts_by_thread: Mapping[int, Mapping[Part, PartSplit]] = field(default_factory=dict)


class CallCosts(NamedTuple):
    """One call, as in the view `call_costs`. None means not measured."""

    id: int
    kind: str
    name: str
    duration_ns: int | None
    marshalled_bytes: int | None
    running_ns: int | None
    waiting_ns: int | None
    blocked_ns: int | None
    waiting_or_blocked_ns: int | None
