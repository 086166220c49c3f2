"""The profile of the program's own functions, as plain data: one call tree across the boundary.

A margin is half the width of a 95% confidence interval. What is exact has a margin of 0.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from sgxperf.analysis.functions import cpp_names
from sgxperf.analysis.functions.source_files import short_name

Side = Literal["enclave", "host"]
FrameKind = Literal["enclave", "host", "ecall", "ocall", "gap"]
# Whose code a function is. What a "closed" library function calls is the library's too.
Owner = Literal["user", "library", "closed"]


class Line(NamedTuple):
    file: str
    line: int | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    @property
    def short(self) -> str:
        return str(Line(short_name(self.file), self.line))


@dataclass(frozen=True)
class Frame:
    """A function on one side of the boundary, a call across it, or a gap in a stack."""

    kind: FrameKind
    name: str
    module: str
    file: str | None = None
    line: int | None = None
    is_named: bool = field(default=True, repr=False, compare=False)  # or known by its address
    owner: Owner = field(default="library", repr=False, compare=False)
    label: str | None = field(default=None, repr=False, compare=False)  # a call's, for people
    is_unoptimised: bool = field(default=False, repr=False, compare=False)

    @property
    def is_function(self) -> bool:
        return self.kind in ("enclave", "host")

    @property
    def is_call(self) -> bool:
        return self.kind in ("ecall", "ocall")

    @property
    def brief_name(self) -> str:
        return self.label or cpp_names.brief(self.name)

    @property
    def source(self) -> str | None:
        return str(Line(self.file, self.line)) if self.file else None

    @property
    def short_source(self) -> str | None:
        return Line(self.file, self.line).short if self.file else None


TRANSITION = Frame("gap", "[transition]", "")
NOT_MEASURED = Frame("gap", "[not-measured]", "")
NOT_TAKEN = Frame("gap", "[not-taken]", "")  # none of an ocall's stacks was in the random subset
MISSING_CALLERS = Frame("gap", "[missing-callers]", "")
RARE_PATHS = Frame("gap", "[rare-paths]", "")  # for the callers, once the tree is full
DEEPER_CALLS = Frame("gap", "[deeper-calls]", "")


@dataclass(slots=True)
class Figures:
    calls: int | None = 0  # None where they were not counted: samples cannot
    own_ns: int = 0
    total_ns: int = 0  # with all that it calls; a recursive function's time counts once
    # The rest is 0 in a profile from hooks.
    samples: int = 0  # those of its own time
    guessed_ns: int = 0  # the part of total_ns on stacks with a guessed caller
    own_margin_ns: int = 0
    total_margin_ns: int = 0
    calls_variance: int = field(default=0, repr=False)
    own_variance: int = field(default=0, repr=False)
    total_variance: int = field(default=0, repr=False)

    @property
    def own_ns_per_call(self) -> float | None:
        return self.own_ns / self.calls if self.calls else None

    @property
    def is_mostly_guessed(self) -> bool:
        return 2 * self.guessed_ns > self.total_ns


class Spot(NamedTuple):
    """Where a path's own time was spent."""

    line: Line | None
    is_guessed: bool


@dataclass(eq=False, slots=True)
class CallPath:
    """A frame with one chain of callers, added up over threads, processes and instances."""

    frame: Frame
    parent: CallPath | None = field(repr=False)
    figures: Figures = field(default_factory=Figures)
    by_thread: dict[int, Figures] = field(default_factory=dict, repr=False)
    function_id: int | None = None  # of an ecall or ocall
    is_inlined: bool = False
    # The innermost function of the user's own inside its ecall, which may be this path itself.
    origin: CallPath | None = field(default=None, repr=False)
    is_in_closed_library: bool = field(default=False, repr=False)
    guessed_calls: int = field(default=0, repr=False)  # of an ocall, by the stacks taken at it
    pause_ns: int = field(default=0, repr=False)  # the part of its own time at a PAUSE instruction
    # Only stacks tell these two. The second has an ocall's calls, and a function's own time.
    own_ns_by_spot: dict[Spot, int] = field(default_factory=dict, repr=False)
    by_origin_line: dict[Line, int] = field(default_factory=dict, repr=False)

    @property
    def frames(self) -> list[Frame]:
        """From the outermost in."""
        return [path.frame for path in self.outwards()][::-1]

    @property
    def spots(self) -> dict[Spot, int]:
        """All its own time."""
        own_ns = self.figures.own_ns
        return self.own_ns_by_spot or ({Spot(None, False): own_ns} if own_ns else {})

    @property
    def ecall_id(self) -> int | None:
        """The function id of the innermost ecall on it."""
        return next((p.function_id for p in self.outwards() if p.frame.kind == "ecall"), None)

    def outwards(self) -> Iterator[CallPath]:
        path: CallPath | None = self
        while path:
            yield path
            path = path.parent


def spins(paths: Sequence[CallPath]) -> bool:
    """Whether their own time is mainly a busy wait. PAUSE takes most of such a loop's time."""
    return 2 * sum(path.pause_ns for path in paths) > sum(path.figures.own_ns for path in paths)


@dataclass(frozen=True)
class HotLine:
    source: Line
    own_ns: int
    own_margin_ns: int


@dataclass(frozen=True)
class MethodStats:
    frame: Frame
    figures: Figures
    by_thread: dict[int, Figures]
    lines: tuple[HotLine, ...] = ()  # the hottest few, where samples tell them
    is_inlined: bool = False  # into every caller


@dataclass(frozen=True)
class Route:
    """A chain of callers through which an origin is reached."""

    callers: tuple[Frame, ...]  # the outermost first
    is_whole: bool  # otherwise its calls come to the first caller in several ways
    forks: tuple[int, ...]  # the positions of the callers that tell it from the other routes
    calls: int
    share: float  # of all the ocall's calls
    share_margin: float


@dataclass(frozen=True)
class OcallCause:
    """An origin of an ocall: the innermost function of the user's own when it is made."""

    frame: Frame
    calls: int
    total_ns: int  # in those ocalls
    path: CallPath = field(repr=False)  # the ocall's, on which it makes the most
    share: float = 1  # of all the ocall's calls
    share_margin: float = 0
    total_margin_ns: int = 0
    is_mostly_guessed: bool = False
    # The main lines that lead to the ocall. Hooks tell only where the function begins.
    lines: tuple[Line, ...] = ()
    routes: tuple[Route, ...] = ()  # the main ones, the most calls first


@dataclass(frozen=True)
class FunctionProfile:
    is_sampled: ClassVar[bool] = False

    methods: tuple[MethodStats, ...]  # by own time
    paths: tuple[CallPath, ...] = field(repr=False)  # a parent comes before its children
    causes: dict[int, tuple[OcallCause, ...]]  # by the ocall's function id; the most calls first
    total_ns: int  # the own time of every path
    has_unnamed: bool

    def share(self, time_ns: int) -> float:
        return time_ns / max(self.total_ns, 1)


@dataclass(frozen=True)
class Drowning:
    """The small functions whose hooks cost too much beside the time that is to be measured."""

    culprits: tuple[Frame, ...]  # the most calls first
    calls: int
    hooks_ns: int
    # How to leave them out. gcc looks for these texts anywhere in a path or a name.
    excluded_files: tuple[str, ...]
    excluded_functions: tuple[str, ...]
    to_mark: tuple[Frame, ...]  # no text matches these alone


@dataclass(frozen=True)
class HookedProfile(FunctionProfile):
    """From `record --methods`. The hooks' cost is taken out."""

    calls: int  # of functions
    clocks: tuple[str, ...]
    hook_cost_ns: int | None  # for each call
    hooks_ns: int  # what was taken out
    lost_calls: int
    lost_events: int
    path_limit: int  # of a thread; calls on further paths are lost
    has_functions: bool  # in the trace, whether or not they are selected
    ignores_time_selection: bool  # the hooks add up as they go, so no period can be cut out
    counter_stalled_share: float  # of the time, the counter thread had no core
    drowning: Drowning | None


@dataclass(frozen=True)
class Portion:
    """A function's part of the samples on one side."""

    frame: Frame
    line: Line | None  # its hottest
    share: float
    share_margin: float
    is_mostly_guessed: bool
    spins: bool


@dataclass(frozen=True)
class Operation:
    """The innermost of the user's functions under which most of one side's samples fell."""

    frame: Frame
    share: float
    callers: tuple[Frame, ...]  # the outermost first; each has most of the samples under it too


@dataclass(frozen=True)
class HotSpot:
    """Where the samples fell: inside the enclave, in one ocall, or outside any call."""

    samples: int
    time_ns: int
    hottest: Portion  # by own time
    runner_up: Portion | None
    operation: Operation | None  # that the hottest is part of, if that says more than the call
    # If library code matters more than the user's own: the origin, or else the call, that spends
    # the most in it, and the function through which it mainly enters.
    library_user: Portion | None
    library_entry: Frame | None
    waits_for_worker: bool  # most of that library code spins until a switchless ocall is served

    @property
    def culprit(self) -> Portion:
        return self.library_user or self.hottest

    @property
    def is_in_a_bridge(self) -> bool:
        return bool(self.library_entry and self.library_entry.is_call)


@dataclass(frozen=True)
class Gap:
    """Why stacks, or their names, are missing."""

    image: str | None  # None if it concerns the host
    reason: str  # the recorder's words


@dataclass(frozen=True)
class SampledProfile(FunctionProfile):
    """From `record --stacks`: processor time as sampled, and the ocalls' time as measured."""

    is_sampled: ClassVar[bool] = True

    samples: int
    sampled_ns: int  # the processor time that they stand for
    guessed_samples: int
    cut_samples: int
    unmeasured_samples: int
    ocalls: int
    ocall_stacks: int  # the ocalls at which one was taken
    cut_ocall_stacks: int
    unmeasured_ocall_stacks: int
    # Of the selected threads, over the whole run. None if the trace does not tell.
    cpu_ns: int | None
    unsampled_ns: int | None
    gaps: tuple[Gap, ...]
    hot_spots: dict[Side, HotSpot]
    ocall_hot_spots: dict[int, HotSpot]  # by function id
    path_limit: int | None  # if the tree was full
