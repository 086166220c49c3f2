"""The two profiles, made comparable: the same calls are scheduled, and counts are per unit."""

import math
from collections.abc import Sequence
from statistics import median

from sgxperf.errors import InputError, printable, suggestion
from sgxperf.gate.measures import CPU_WAIT, MEASURES
from sgxperf.gate.policy import Policy
from sgxperf.gate.profile import Profile
from sgxperf.gate.subjects import RUN, Subject

# Which of a few calls fall into a rolling window is chance.
FEWEST_IN_A_WINDOW = 100
GAINED_CPUS = "but BASE ran on a busy machine, where threads contend less"


class Scaled:
    """A profile whose counts are divided by each run's units of work."""

    def __init__(self, profile: Profile, per: str | None, label: str) -> None:
        self.profile = profile
        self.units = _units(profile, per, label) if per else [1.0] * profile.runs

    def series(self, measure: str, subject: Subject) -> list[float]:
        """The runs that measured it."""
        runs = zip(self.profile.values(measure, subject), self.units, strict=True)
        is_summed = MEASURES[measure].kind != "timing"
        return [v / units if is_summed else v for v, units in runs if v is not None]

    def typical(self, measure: str, subject: Subject) -> float | None:
        return middle(self.series(measure, subject))


class Sides:
    def __init__(self, base: Profile, new: Profile, policy: Policy) -> None:
        _check_comparable(base, new)
        self.policy = policy
        self.has_window = base.is_window or new.is_window
        # Threads that took turns on a busy machine contend once they have a CPU each.
        self.gained_cpus = base.was_busy and not new.was_busy
        self.counts_compared = bool(policy.per) or not self.has_window
        self.subjects = sorted(base.subjects() | new.subjects())
        self.scheduled = {
            subject
            for subject in self.subjects
            if subject.matches(policy.scheduled)
            or any(subject in side.metrics.get("scheduled_count", {}) for side in (base, new))
        }
        # A baseline without timings tells this only through its findings.
        for finding in (*base.findings, *new.findings):
            if finding.traits.calls_are_retried:
                self.scheduled.update(finding.calls)
        self.base = Scaled(base.with_scheduled(self.scheduled), policy.per, "BASE")
        self.new = Scaled(new.with_scheduled(self.scheduled), policy.per, "NEW")
        self.replacements = self._replacements("ecall") | self._replacements("ocall")

    def count_measure(self, subject: Subject) -> str:
        return "scheduled_count" if subject in self.scheduled else "count"

    def kind_of(self, subject: Subject) -> str | None:
        """Ecall or ocall."""
        entry = self.new.profile.interface.get(subject) or self.base.profile.interface.get(subject)
        return entry.kind if entry else None

    def typical(self, measure: str, subject: Subject) -> tuple[float | None, float | None]:
        """Of BASE and of NEW, as are the next two."""
        return self.base.typical(measure, subject), self.new.typical(measure, subject)

    def nested_per_call(self, subject: Subject) -> tuple[float, float]:
        nested, calls = (self.typical(m, subject) for m in ("nested", self.count_measure(subject)))
        return (nested[0] or 0) / (calls[0] or math.inf), (nested[1] or 0) / (calls[1] or math.inf)

    def without_cpu_waits_ns(self, subject: Subject) -> tuple[float | None, float | None]:
        def mean_ns(side: Scaled) -> float | None:
            values = (side.profile.values(measure, subject) for measure in ("mean_ns", CPU_WAIT))
            runs = zip(*values, strict=True)
            return middle([a - b for a, b in runs if a is not None and b is not None])

        return mean_ns(self.base), mean_ns(self.new)

    def is_comparable(self, measure: str, subject: Subject) -> bool:
        """Under --per, a set-up call and the length of the run do not follow the workload."""
        # Renaming or extracting a function is no regression; its cost shows in its ecall.
        sides = (self.base, self.new)
        if subject.kind == "function" and not all(any(s.profile.counts(subject)) for s in sides):
            return False
        if self.has_window and MEASURES[measure].kind != "timing":
            return self._is_comparable_in_window(measure, subject)
        if set(self.base.units) == set(self.new.units):
            return True
        if measure != "count":
            return subject != RUN
        counts = {*self.base.profile.counts(subject), *self.new.profile.counts(subject)}
        return len(counts) > 1 or (counts.pop() or 0) >= min(*self.base.units, *self.new.units)

    def _is_comparable_in_window(self, measure: str, subject: Subject) -> bool:
        """A window holds as many calls as fit, so only proportions and first failures tell."""
        base, new = (side.profile.values(measure, subject) for side in (self.base, self.new))
        if measure == "failed" and not any(base):
            return True
        return self.counts_compared and max(n or 0 for n in (*base, *new)) >= FEWEST_IN_A_WINDOW

    def count_change(self, subject: Subject) -> float:
        base, new = (side.typical("count", subject) or 0 for side in (self.base, self.new))
        return new - base if self.is_comparable("count", subject) else 0

    def _replacements(self, kind: str) -> set[Subject]:
        """New calls that only take the place of others, as after renaming, merging or batching."""
        own = [subject for subject in self.subjects if self.kind_of(subject) == kind]
        added = {
            s for s in own if self.count_change(s) > 0 and not any(self.base.series("count", s))
        }
        dropped = -sum(min(self.count_change(subject), 0) for subject in own)
        most_added = dropped * (1 + self.policy.count_increase)
        return added if sum(map(self.count_change, added)) <= most_added else set()


def middle(values: Sequence[float]) -> float | None:
    return median(values) if values else None


def _units(profile: Profile, per: str, label: str) -> list[float]:
    called = {s for s in profile.subjects() if any(profile.counts(s))}
    own = [profile.counts(subject) for subject in called if subject.is_called(per)]
    units = [sum(count or 0 for count in run) for run in zip(*own, strict=True)]
    if not units or not all(units):
        raise InputError(
            printable(f"counts cannot be taken per {per}: a run of {label} never calls it"),
            "Choose a call that every run makes."
            if units
            else suggestion(per, list(map(str, called))),
        )
    return units


def _check_comparable(base: Profile, new: Profile) -> None:
    if base.selection != new.selection:
        words = [side.selection or "everything" for side in (base, new)]
        raise InputError(
            printable(f"BASE selects {words[0]}, but NEW selects {words[1]}"),
            "Give the selection that the baseline was written with, or write it again.",
        )
    for kind in ("ecall", "ocall"):
        named = [
            {not name.is_unnamed for name, e in side.interface.items() if e.kind == kind}
            for side in (base, new)
        ]
        if named in ([{True}, {False}], [{False}, {True}]):
            label, flag = ("NEW", "--edl") if named[0] == {True} else ("BASE", "--base-edl")
            raise InputError(
                f"the {kind}s of {label} have no names, so they cannot be matched",
                f"Its binary is stripped: give {flag}. A baseline needs --edl when it is written.",
            )
