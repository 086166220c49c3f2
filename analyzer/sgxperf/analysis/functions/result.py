"""The profile of the program's own functions, as plain data. The hooks' cost is taken out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from sgxperf.analysis.functions import cpp_names

FrameKind = Literal["enclave", "host", "ecall", "ocall"]


@dataclass(frozen=True)
class Frame:
    """A function on one side of the boundary, or a call across it."""

    kind: FrameKind
    name: str
    module: str
    file: str | None = None
    line: int | None = None
    is_named: bool = field(default=True, repr=False, compare=False)  # or known by its address

    @property
    def is_function(self) -> bool:
        return self.kind in ("enclave", "host")

    @property
    def brief_name(self) -> str:
        return cpp_names.brief(self.name)

    @property
    def source(self) -> str | None:
        return f"{self.file}:{self.line}" if self.file else None

    @property
    def short_source(self) -> str | None:
        return self.source and self.source.rpartition("/")[2]


@dataclass(slots=True)
class Figures:
    calls: int = 0
    own_ns: int = 0
    total_ns: int = 0  # with all that it calls; a recursive function's time counts once

    @property
    def own_ns_per_call(self) -> float | None:
        return self.own_ns / self.calls if self.calls else None


@dataclass(eq=False, slots=True)
class CallPath:
    """A frame with one chain of callers, added up over threads, processes and instances."""

    frame: Frame
    parent: CallPath | None = field(repr=False)
    figures: Figures = field(default_factory=Figures)
    by_thread: dict[int, Figures] = field(default_factory=dict, repr=False)

    @property
    def frames(self) -> list[Frame]:
        """From the outermost in."""
        return [path.frame for path in self.outwards()][::-1]

    def outwards(self) -> Iterator[CallPath]:
        path: CallPath | None = self
        while path:
            yield path
            path = path.parent


@dataclass(frozen=True)
class MethodStats:
    frame: Frame
    figures: Figures
    by_thread: dict[int, Figures]


@dataclass(frozen=True)
class OcallCause:
    """An enclave function that makes an ocall."""

    frame: Frame
    calls: int
    total_ns: int  # in those ocalls
    path: CallPath = field(repr=False)  # the one on which it makes the most


@dataclass(frozen=True)
class FunctionProfile:
    methods: tuple[MethodStats, ...]  # by own time
    paths: tuple[CallPath, ...] = field(repr=False)  # a parent comes before its children
    causes: dict[int, tuple[OcallCause, ...]]  # by the ocall's function id; the most calls first
    calls: int  # of functions
    total_ns: int  # the own time of every path
    clocks: tuple[str, ...]
    hook_cost_ns: int | None  # for each call
    hooks_ns: int  # what was taken out
    lost_calls: int
    lost_events: int
    path_limit: int  # of a thread; calls on further paths are lost
    has_functions: bool  # in the trace, whether or not they are selected
    has_unnamed: bool
    ignores_time_selection: bool  # the hooks add up as they go, so no period can be cut out
    counter_stalled_share: float  # of the time, the counter thread had no core

    def share(self, time_ns: int) -> float:
        return time_ns / max(self.total_ns, 1)
