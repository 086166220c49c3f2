"""The outcome of a comparison, as plain data."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from sgxperf.analysis.interface.result import SourceLine
from sgxperf.gate.call_trees import TreeDifference
from sgxperf.gate.subjects import RUN, Subject

_NOTABLE_SHARE = 0.001
DIFFERENT_PROGRAMS = "different-programs"

# The most urgent first.
Status = Literal["fail", "warn", "accepted", "improved", "pass"]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True)
class Check:
    rule: str
    calls: tuple[Subject, ...]
    status: Status
    message: str
    # For a metric: its median over the runs, per unit of work where counts are taken so.
    measure: str | None = None
    base: float | None = None
    new: float | None = None
    limit: float | None = None  # of a budget
    p_value: float | None = None
    reason: str | None = None  # why it is accepted
    location: SourceLine | None = None


class Figure(NamedTuple):
    measure: str
    base_ns: float
    new_ns: float


@dataclass(frozen=True)
class CallChange:
    """Medians over the runs. The change in its total time is split between the two effects."""

    subject: Subject
    base_count: float | None
    new_count: float | None
    base_median_ns: float | None
    new_median_ns: float | None
    count_effect_ns: float | None
    duration_effect_ns: float | None
    changes: tuple[str, ...]  # such as "more calls" and "slower calls"
    status: Status
    figure: Figure | None = None  # the timing for which it is marked slower or faster

    @property
    def other_figure(self) -> Figure | None:
        """That figure, unless it is the one that the row shows anyway."""
        shown = (self.base_median_ns, self.new_median_ns)
        return self.figure if self.figure and self.figure[1:] != shown else None


@dataclass(frozen=True)
class Side:
    label: str
    runs: int
    periods: tuple[str, ...] = ()  # a sentence for each run of which the trace covers a part


@dataclass(frozen=True)
class Fact:
    """Something about the environment. None is "not recorded"."""

    topic: str
    base: str | None
    new: str | None

    @property
    def changed(self) -> bool:
        return self.base != self.new


@dataclass(frozen=True)
class Comparison:
    base: Side
    new: Side
    selection: str | None
    per: str | None
    timings_tested: bool
    checks: tuple[Check, ...]  # by status
    calls: tuple[CallChange, ...]  # by status, then by how much their time changed
    environment: tuple[Fact, ...]
    notes: tuple[str, ...]
    profile: TreeDifference | None = None
    counts_compared: bool = True  # not those of a rolling window, unless they are per a call

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.status == "fail"]

    @property
    def looks_unrelated(self) -> bool:
        return any(check.rule == DIFFERENT_PROGRAMS for check in self.checks)

    @property
    def run(self) -> CallChange | None:
        return next((call for call in self.calls if call.subject == RUN), None)

    @property
    def notable_calls(self) -> tuple[CallChange, ...]:
        """Those with a check, another count, or a change in time that the run would show."""
        least_ns = _NOTABLE_SHARE * ((self.run and self.run.base_median_ns) or 0)
        return tuple(
            call
            for call in self.calls
            if call.changes
            or call.base_count != call.new_count
            or abs(call.duration_effect_ns or 0) > least_ns
        )

    @property
    def call_totals(self) -> tuple[float, float]:
        """The ecalls and ocalls of BASE and of NEW."""
        calls = [c for c in self.calls if c.subject.kind == "call"]
        return sum(c.base_count or 0 for c in calls), sum(c.new_count or 0 for c in calls)
