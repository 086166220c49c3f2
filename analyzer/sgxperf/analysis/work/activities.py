"""Sorts the profile's time inside ecalls by what it is spent on.

The outermost function that is recognised decides: the cryptography of a protected file is the
file's, and the allocation in a bridge is marshalling.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sgxperf.analysis.functions import cpp_names
from sgxperf.analysis.functions.result import NOT_MEASURED, TRANSITION, CallPath, Frame, spins
from sgxperf.analysis.functions.topic import FunctionTopic, StackTopic, main_profile
from sgxperf.analysis.streaming import Accumulator
from sgxperf.analysis.work.names import activity_of, is_key_work, sets_up
from sgxperf.runtimes.work import Activity

# Where an inner function tells more: by the outer activity and its own.
_WITHIN: dict[tuple[Activity, Activity | None], Activity] = {
    ("passing", "bytewise-copying"): "bytewise-passing",
    ("passing", "switchless"): "switchless",
    ("cryptography", "cipher-delay"): "cipher-delay",
    ("cryptography", "key-work"): "key-work",
    ("file-access", "cryptography"): "file-miss",
    ("file-access", "key-work"): "file-miss",
    ("file-access", "file-flush"): "file-eviction",
}
_FEWEST_SAMPLES = 20
_BRIDGES_USE: tuple[Activity, ...] = ("copying", "allocation")


class Place(NamedTuple):
    """What a path's own time is part of."""

    ecall_id: int
    activity: Activity = "computing"
    entry: Frame | None = None  # the function with which the activity began
    user: Frame | None = None  # the user's innermost function at that point
    ocall_id: int | None = None  # whose generated function it lies in
    set_up: Frame | None = None  # the outermost function that prepares something


@dataclass(frozen=True)
class Use:
    place: Place
    paths: tuple[CallPath, ...] = field(repr=False)

    @functools.cached_property
    def own_ns(self) -> int:
        return sum(path.figures.own_ns for path in self.paths)

    @property
    def samples(self) -> int:
        return sum(path.figures.samples for path in self.paths)


@dataclass(frozen=True)
class Activities:
    """All is empty without a profile, with few samples, and where the hooks' cost drowns it."""

    is_sampled: bool = False
    uses: tuple[Use, ...] = ()
    inside_ns: Mapping[int, int] = field(default_factory=dict)  # the sum of an ecall's uses
    ocall_ns: Mapping[tuple[int, Activity], int] = field(default_factory=dict)  # by their cause

    @property
    def work_ns(self) -> int:
        """All but the transitions, and never 0."""
        return max(sum(use.own_ns for use in self.uses if use.place.activity != "crossing"), 1)

    def of(self, *activities: Activity) -> list[Use]:
        return [use for use in self.uses if use.place.activity in activities]


class ActivitySorter(Accumulator[Activities]):
    needs = (FunctionTopic, StackTopic)

    def result(self) -> Activities:
        hooked = self.results.of(FunctionTopic)
        profile = main_profile(hooked, self.results.of(StackTopic))
        if not profile or (hooked and profile is hooked and hooked.drowning):
            return Activities()
        self._is_sampled = profile.is_sampled
        self._known: dict[Frame, tuple[Activity | None, bool]] = {}
        places: dict[CallPath | None, Place | None] = {None: None}
        paths_at: dict[Place, list[CallPath]] = defaultdict(list)
        ocall_ns: Counter[tuple[int, Activity]] = Counter()
        for path in profile.paths:
            above = places[path.parent]
            place = places[path] = self._place(path, above)
            if path.frame.kind == "ocall":
                if above and path.function_id:
                    ocall_ns[path.function_id, above.activity] += path.figures.total_ns
            elif place and path.figures.own_ns:
                paths_at[_with_own_spinning(place, path)].append(path)
        uses = tuple(Use(place, tuple(paths)) for place, paths in paths_at.items())
        if not any(path.frame.is_function for use in uses for path in use.paths):
            return Activities()
        if profile.is_sampled and sum(use.samples for use in uses) < _FEWEST_SAMPLES:
            return Activities()
        inside_ns: Counter[int] = Counter()
        for use in uses:
            inside_ns[use.place.ecall_id] += use.own_ns
        return Activities(profile.is_sampled, uses, inside_ns, ocall_ns)

    def _place(self, path: CallPath, above: Place | None) -> Place | None:
        """None for what does not run inside an ecall."""
        frame = path.frame
        if frame.kind == "ecall" and path.function_id:
            is_housekeeping = self.scope.is_runtime[path.function_id]
            return None if is_housekeeping else Place(path.function_id)
        is_in_ocall = path.parent and path.parent.frame.kind == "ocall"
        if not above or frame.kind == "host" or (is_in_ocall and frame.kind == "gap"):
            return None
        if frame.kind == "gap":
            is_between = frame in (TRANSITION, NOT_MEASURED)
            return above._replace(activity="crossing") if is_between else above
        if frame.kind == "enclave":
            return self._in_function(path, above)
        if above.activity != "computing" or not self._is_sampled:
            return above
        user = path.origin.frame if path.origin else None
        return above._replace(activity="passing", user=user, ocall_id=path.function_id)

    def _in_function(self, path: CallPath, above: Place) -> Place:
        frame = path.frame
        activity, is_set_up = self._meaning(frame)
        if above.activity != "computing":
            refined = _WITHIN.get((above.activity, activity))
            return above._replace(activity=refined) if refined else above
        is_the_ecall = frame.name == self.trace.functions[above.ecall_id].label
        if is_set_up and not (above.set_up or is_the_ecall):
            above = above._replace(set_up=frame)
        if not activity:
            return above
        origin = path.parent.origin if path.parent else None
        if activity in _BRIDGES_USE and path.parent and path.parent.frame.kind == "ecall":
            activity = "passing"
        user = origin.frame if origin else None
        return above._replace(activity=activity, entry=frame, user=user)

    def _meaning(self, frame: Frame) -> tuple[Activity | None, bool]:
        """Its activity, and whether it sets something up."""
        if frame not in self._known:
            name, runtime = cpp_names.qualified(frame.name), self.trace.runtime
            is_set_up = bool(runtime.work.key_set_up.fullmatch(name))
            is_set_up |= frame.owner == "user" and sets_up(name.rpartition("::")[2])
            activity = activity_of(name, runtime)
            if activity == "cryptography" and is_key_work(name):
                activity = "key-work"
            self._known[frame] = activity, is_set_up
        return self._known[frame]


def _with_own_spinning(place: Place, path: CallPath) -> Place:
    """A home-made spin lock has no name to go by."""
    if place.activity != "computing" or not spins([path]):
        return place
    user = path.origin.frame if path.origin and path.origin is not path else None
    return place._replace(activity="spin-lock", entry=path.frame, user=user)
