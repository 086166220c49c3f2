"""Splits the change in each call's total time into what its count and what its duration did."""

from typing import NamedTuple

from sgxperf.gate.measures import TRANSITION
from sgxperf.gate.sides import Sides
from sgxperf.gate.subjects import RUN, Subject


class Effects(NamedTuple):
    count_ns: float | None = None
    duration_ns: float | None = None


class Attribution:
    """A call that was added counts in its own row, with its transition, and not in its parent's."""

    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._added_call_ns = {kind: self._mean_of_added(kind) for kind in ("ecall", "ocall")}

    def of(self, subject: Subject) -> Effects:
        base_count, new_count = self.counts(subject)
        if base_count is None or new_count is None:
            return Effects()
        base_ns, new_ns = self._means_ns(subject)
        count_ns = duration_ns = None
        if (each_ns := self._with_transition_ns(subject)) is not None:
            count_ns = (new_count - base_count) * each_ns if self._sides.counts_compared else None
        if base_ns is not None and new_ns is not None:
            duration_ns = (new_ns - base_ns - self._nested_change_ns(subject)) * new_count
        return Effects(count_ns, duration_ns)

    def counts(self, subject: Subject) -> tuple[float | None, float | None]:
        if subject == RUN or self._sides.new.profile.is_benchmark:
            return None, None
        return self._sides.typical(self._sides.count_measure(subject), subject)

    def _means_ns(self, subject: Subject) -> tuple[float | None, float | None]:
        """Without waits for a CPU, or on a busy machine they would mostly measure preemption."""
        sides = self._sides
        if subject.kind != "call":
            return sides.typical("own_ns" if subject.kind == "function" else "duration_ns", subject)
        walls_ns, less_ns = sides.typical("mean_ns", subject), sides.without_cpu_waits_ns(subject)
        return less_ns if less_ns.count(None) == walls_ns.count(None) else walls_ns

    def _with_transition_ns(self, subject: Subject) -> float | None:
        """What one more call costs. An ocall's duration lacks its transition."""
        each_ns, transition_ns = (
            next((time_ns for time_ns in pair if time_ns is not None), None)
            for pair in (self._means_ns(subject), self._sides.typical(TRANSITION, subject))
        )
        return None if each_ns is None else each_ns + (transition_ns or 0)

    def _mean_of_added(self, kind: str) -> dict[bool, float]:
        """What one call cost, of the added ones (True) and of the removed ones (False)."""
        sides, calls, times_ns = self._sides, {True: 0.0, False: 0.0}, {True: 0.0, False: 0.0}
        for subject in sides.subjects:
            if sides.kind_of(subject) == kind and (change := sides.count_change(subject)):
                calls[change > 0] += change
                times_ns[change > 0] += change * (self._with_transition_ns(subject) or 0)
        return {key: times_ns[key] / calls[key] if calls[key] else 0 for key in calls}

    def _nested_change_ns(self, subject: Subject) -> float:
        """Of one call. A profile has only the number of its nested calls, and not their names."""
        base, new = self._sides.nested_per_call(subject)
        inner = "ocall" if self._sides.kind_of(subject) == "ecall" else "ecall"
        return (new - base) * self._added_call_ns[inner][new > base]
