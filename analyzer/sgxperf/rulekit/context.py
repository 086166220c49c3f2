"""What a rule is given, and what it hands back."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sgxperf.analysis.calls.marshalled import SizeCounter
from sgxperf.analysis.calls.result import CallSite, CallStats, DirectEdge
from sgxperf.analysis.interface.result import ImageSummary, InterfaceEntry
from sgxperf.analysis.topics import Analysis
from sgxperf.grouping import grouped
from sgxperf.rulekit.finding import Finding
from sgxperf.rulekit.rule import Rule
from sgxperf.runtimes.runtime import LOCK_ROLES

Weights = Mapping[str, float]
_Derived = TypeVar("_Derived")

# An ecall that ends a thread's function is a tail call, and seems to come from one of these.
_THREAD_LIBRARY = re.compile(r"(^|/)lib(c|pthread|stdc\+\+|c\+\+)\.so[.\d]*$")
WORKLOAD_CAVEAT = "This depends on the workload: it comes from what this run did not do."


@dataclass(frozen=True)
class Proposal:
    """A finding before its forecast, which depends on the others'."""

    finding: Finding
    # By function id: the transitions that the fix removes, and the calls that it changes.
    removes: Mapping[int, int] = field(default_factory=dict)
    changes: Mapping[int, int] = field(default_factory=dict)
    # Where proposals change the same calls, the one with the lowest precedence gets them.
    precedence: int = 0
    # Off the length of the run, and at stake in it, where that is not any function's own time.
    other_saving_ns: float = 0
    other_stake_ns: float = 0
    # By function id, in thread time: the part of its own time that the pattern holds, and the part
    # that the fix saves. The transitions in `removes` are added to both, so leave them out.
    stake_ns: Mapping[int, float] = field(default_factory=dict)
    saves_ns: Mapping[int, float] = field(default_factory=dict)


class Context:
    def __init__(self, analysis: Analysis, weights: Weights, min_count: int = 0) -> None:
        self.analysis, self.weights = analysis, weights
        self._derived: dict[object, Any] = {}
        self.min_calls = max(weights["findings.min_calls"], min_count, 1)
        self.calls = analysis.calls.by_id
        self.run, self.transition = analysis.run, analysis.calls.transition
        self.runtime = analysis.run.runtime
        self.oversized, self.buffer_ocalls = _oversized(analysis, self.min_calls)
        # The calls that the paper's rules look at.
        self.ordinary = {
            call.id: call
            for call in analysis.calls.functions
            if call.transitions >= self.min_calls
            and call.role not in LOCK_ROLES
            and not call.switchless
            and call.count - self.buffer_ocalls.get(call.id, 0) >= self.min_calls
        }
        self.called_image_ids = {call.image_id for call in analysis.calls.functions}
        self.switchless = [call for call in analysis.calls.functions if call.switchless]
        self.waits = waits = analysis.waits
        self.busy_ns = max(self.run.run_ns - waits.idle_ns, 1)
        # A long set-up or wind-down would make every finding look small, so it is then left out.
        are_margins_long = 2 * (waits.before_calls_ns + waits.after_calls_ns) > self.busy_ns
        are_margins_long &= not (self.run.selection or self.run.is_window)
        self.starts_late = are_margins_long and 4 * waits.before_calls_ns > self.busy_ns
        self.ends_late = are_margins_long and 4 * waits.after_calls_ns > self.busy_ns
        margins_ns = (
            self.starts_late * waits.before_calls_ns + self.ends_late * waits.after_calls_ns
        )
        self.judged_ns = max(self.busy_ns - margins_ns, 1)
        self.sdk_ids = {e.id for _, e in analysis.interface.selected_entries if e.from_sdk}
        self.parents = grouped((edge.child_id, edge) for edge in analysis.calls.graph.direct)
        self.children = grouped((edge.parent_id, edge) for edge in analysis.calls.graph.direct)

    def waited_for_ns(self, thread_ns: Mapping[int, float]) -> float:
        """How much of this own time, by function id, the user waits for. Compare to `judged_ns`."""
        return sum(time_ns * self.waits.shares[id_].time for id_, time_ns in thread_ns.items())

    def derived(self, derive: Callable[["Context"], _Derived]) -> _Derived:
        """What several rules ask for is worked out once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        result: _Derived = self._derived[derive]
        return result

    @property
    def judged_words(self) -> str:
        """What `judged_ns` is called."""
        if self.starts_late or self.ends_late:
            ends = ["after the first ecall"] * self.starts_late
            return "the time " + " and ".join(ends + ["up to the last call"] * self.ends_late)
        if self.analysis.is_often_idle:
            return "the busy time"
        return "this period" if self.run.is_window else "the run"

    def own_entries(self) -> Iterator[tuple[ImageSummary, InterfaceEntry]]:
        """The ecalls and ocalls that the user can change, of the selected enclaves and names."""
        interface = self.analysis.interface
        for image, entry in interface.selected_entries:
            if not entry.from_sdk and entry.id not in interface.unselected_function_ids:
                yield image, entry

    def workload_caveat(self) -> str:
        if self.run.period and self.run.period.snapshot_ns:
            return f"{WORKLOAD_CAVEAT} The run went on after this snapshot."
        if self.run.completeness.is_complete:
            return WORKLOAD_CAVEAT
        return f"{WORKLOAD_CAVEAT} The trace is incomplete, so it may have missed a use."

    def about_calls(
        self, rule: Rule, calls: Sequence[CallStats], parent: CallStats | None = None, **fields: Any
    ) -> Finding:
        """A finding that points at the first call's declaration and at its call site."""
        own = [call for call in calls if call.id not in self.sdk_ids]
        # The enclave hides where an ocall is made, so its ecall's site stands for it.
        ecall = calls[0] if calls[0].kind == "ecall" else parent or self.main_parent(calls[0])
        defaults: dict[str, Any] = {"location": own[0].location if own else None}
        site = self._site(ecall, calls[0]) if ecall and ecall.sites else None
        if ecall and site and not _THREAD_LIBRARY.search(site.module):
            defaults.update(site=site, site_ecall=ecall.name)
        return Finding(
            rule=rule,
            calls=tuple(call.name for call in calls),
            function_ids=tuple(call.id for call in calls),
            **{**defaults, **fields},
        )

    def _site(self, ecall: CallStats, call: CallStats) -> CallSite:
        """A dispatcher makes an ocall when it is called from one place, maybe not the commonest."""
        made = (
            (use.calls * variant.count, variant.site)
            for kind in self.analysis.requests.ecalls
            if len(ecall.sites) > 1 and kind.function.id == ecall.id
            for variant in kind.variants
            for use in variant.ocalls
            if use.function.id == call.id and variant.site
        )
        return max(made, key=lambda pair: pair[0], default=(0, ecall.sites[0]))[1]

    def all_parents(self, call: CallStats) -> list[DirectEdge]:
        """For sums: `parents`, and one more edge for those that a huge graph leaves out."""
        rare = self.analysis.calls.graph.rare
        rest = rare.by_child.get(call.id) if rare else None
        return [*self.parents[call.id], *filter(None, [rest])]

    def main_parent(self, call: CallStats) -> CallStats | None:
        edge = max(self.parents[call.id], key=lambda edge: edge.count, default=None)
        return self.calls[edge.parent_id] if edge else None


def _oversized(analysis: Analysis, min_calls: float) -> tuple[dict[int, int], dict[int, int]]:
    """By function id: the ocalls that outgrew the runtime's buffer, and those made for them."""
    if not (buffer := analysis.run.runtime.ocall_buffer):
        return {}, {}
    calls, counts = analysis.calls.functions, analysis.results.of(SizeCounter).over_buffer
    over = [call for call in calls if counts[call.id] >= min_calls and not call.switchless]
    hidden = {
        call.id: min(
            call.count, sum(int(counts[o.id]) for o in over if o.image_id == call.image_id)
        )
        for call in calls
        if call.name in (buffer.allocating_ocall, buffer.freeing_ocall)
    }
    return {call.id: int(counts[call.id]) for call in over}, hidden


def about_entries(rule: Rule, entries: Sequence[InterfaceEntry], **fields: Any) -> Proposal:
    return Proposal(
        Finding(
            rule=rule,
            calls=tuple(entry.name for entry in entries),
            function_ids=tuple(entry.id for entry in entries),
            location=entries[0].location,
            **fields,
        )
    )
