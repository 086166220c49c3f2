"""What one enclave's protected files cost, and why."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from sgxperf.analysis.calls.result import CallStats
from sgxperf.rulekit import work
from sgxperf.rulekit.context import Context
from sgxperf.runtimes.work import Activity, FileStep

Cause = Literal["reopening", "flushing", "small-cache"]

_FOR_ROOM: tuple[Activity, ...] = ("file-miss", "file-eviction")
_ALL: tuple[Activity, ...] = (*_FOR_ROOM, "file-flush", "file-opening", "file-access")
# A call that misses the cache takes this much longer than the quickest: one block, or a few.
_MISS_NS = range(2_000, 80_000)
_TYPICAL_HIT = 1.25  # times the quickest call
_EVERY_CALL = 0.8
_MINORITY = 0.4


class FileUse:
    """`stake_ns` and `saves_ns` are thread time, by function id. The latter may be empty."""

    def __init__(self, image_id: int, ocalls: Sequence[CallStats], context: Context) -> None:
        self.ocalls, self._image_id, self._context = ocalls, image_id, context
        self._files = context.runtime.work.files
        self.is_sampled = work.activities(context).is_sampled
        self.counts: Counter[FileStep] = Counter()
        self._by_ecall: dict[FileStep, Counter[int]] = {s: Counter() for s in self._files.inside_ns}
        for call in ocalls:
            if step := self._files.steps.get(call.name):
                self.counts[step] += call.count
                self._by_ecall[step].update(
                    {e.parent_id: e.count for e in context.parents[call.id]}
                )
        self.openers, self.flushers = self._makers("open"), self._makers("flush")
        self.missing = [call for call in context.calls.values() if self._mostly_misses(call)]
        self.cause, self.is_certain = self._cause()
        inside_ns = self._sampled(*_ALL) if self.is_sampled else self._estimated()
        self._outside_ns = {call.id: float(call.own_ns) for call in ocalls}
        self.stake_ns = {id_: ns for id_, ns in {**inside_ns, **self._outside_ns}.items() if ns}
        self.saves_ns = self._saving(inside_ns)

    def _makers(self, step: FileStep) -> list[CallStats]:
        """The ecalls that take this step more than now and then."""
        counts = self._by_ecall[step].most_common()
        return [self._context.calls[id_] for id_, count in counts if 20 * count >= counts[0][1]]

    def _sampled(self, *activities: Activity) -> dict[int, float]:
        times_ns = work.time_of(work.activities(self._context).of(*activities), self._context)
        calls = self._context.calls
        return {id_: ns for id_, ns in times_ns.items() if calls[id_].image_id == self._image_id}

    def _whole_ns(self, *activities: Activity) -> float:
        """Inside the enclave and in the ocalls, by the stacks."""
        ocall_ns = work.activities(self._context).ocall_ns
        outside_ns = sum(ocall_ns.get((c.id, each), 0) for c in self.ocalls for each in activities)
        return sum(self._sampled(*activities).values()) + outside_ns

    def _mostly_misses(self, call: CallStats) -> bool:
        latency, context = call.latency, self._context
        if call.kind != "ecall" or call.image_id != self._image_id or not latency:
            return False
        if latency.count < context.min_calls or latency.median_ns < 2 * latency.min_ns:
            return False
        if latency.median_ns - latency.min_ns not in _MISS_NS:
            return False
        if max(self._by_ecall[s][call.id] for s in ("open", "flush")) > _MINORITY * call.count:
            return False
        if self.is_sampled:
            return 4 * self._sampled(*_FOR_ROOM).get(call.id, 0) >= call.own_ns
        if self.counts["read"]:  # this SDK shows each miss
            return 2 * self._by_ecall["read"][call.id] >= call.count
        return self._is_open_during(call)

    def _is_open_during(self, call: CallStats) -> bool:
        opening = [c for c in self.ocalls if self._files.steps.get(c.name) == "open"]
        closing = [c for c in self.ocalls if c.name in self._files.closing_ocalls]
        stays_open = sum(c.count for c in closing) < self.counts["open"]
        closes_later = any(c.span_ns[1] >= call.span_ns[1] for c in closing)
        opens_earlier = any(c.span_ns[0] <= call.span_ns[0] for c in opening)
        return opens_earlier and (stays_open or closes_later)

    def _cause(self) -> tuple[Cause | None, bool]:
        """With whether the trace leaves no doubt of it."""
        counts, least = self.counts, self._context.min_calls
        # Closing a changed file flushes it.
        if counts["open"] >= least and 2 * counts["open"] >= counts["flush"] and not self.missing:
            return "reopening", True
        if self.is_sampled:
            for_room_ns, asked_ns = self._whole_ns(*_FOR_ROOM), self._whole_ns("file-flush")
            if asked_ns > for_room_ns:
                return ("flushing" if counts["flush"] >= least else None), True
            return ("small-cache" if for_room_ns else None), True
        if counts["flush"] >= least:
            flushes = self._by_ecall["flush"]
            if flushes and all(_is_once_each(flushes[c.id], c) for c in self.flushers):
                return "flushing", True
            if self.flushers and self.flushers[0] in self.missing:
                return "small-cache", True
            if not self.missing:
                return "flushing", False
        if self.missing or counts["read"] >= least:
            return "small-cache", bool(self.missing and counts["read"])
        return None, False

    def _beyond_hits_ns(self, call: CallStats) -> float:
        assert call.latency
        hits_ns = _TYPICAL_HIT * call.latency.min_ns * call.latency.count
        # Calls that hit the cache would wait for a CPU too.
        hits_ns *= call.own_ns / max(call.own_ns - work.waiting_ns(call, self._context), 1)
        return max(call.own_ns - hits_ns, 0)

    def _estimated(self) -> dict[int, float]:
        running_ns: Counter[int] = Counter()
        for step, counts in self._by_ecall.items():
            running_ns.update({id_: n * self._files.inside_ns[step] for id_, n in counts.items()})
        context = self._context
        times_ns = {
            i: work.elapsed_ns(ns, context.calls[i], context) for i, ns in running_ns.items()
        }
        for call in self.flushers if self.cause == "flushing" else ():
            # Where few calls flush, a typical one shows what the others take without it.
            if call.latency and self._by_ecall["flush"][call.id] <= _MINORITY * call.count:
                beyond_ns = call.own_ns - call.latency.median_ns * call.latency.count
                times_ns[call.id] = max(times_ns[call.id], beyond_ns)
        return times_ns | {call.id: self._beyond_hits_ns(call) for call in self.missing}

    def _saving(self, inside_ns: dict[int, float]) -> dict[int, float]:
        """Only where most of the time was measured."""
        least = self._context.min_calls
        outside_ns = {c.id: self._outside_ns[c.id] for c in self.ocalls if c.count >= least}
        if self.cause == "small-cache":
            # Without calls that show both a hit and a miss, the file may be read only once.
            beyond_ns = {c.id: self._beyond_hits_ns(c) for c in self.missing}
            return outside_ns | beyond_ns if self.missing else {}
        if not self.is_certain:
            return {}
        if self.is_sampled:
            is_flushing = self.cause == "flushing"
            asked: tuple[Activity, ...] = ("file-flush",) if is_flushing else _ALL[:-1]
            inside_ns = self._sampled(*asked)
        elif sum(inside_ns.values()) > sum(outside_ns.values()):
            return {}
        makers = self.flushers if self.cause == "flushing" else self.openers
        return outside_ns | {call.id: inside_ns.get(call.id, 0) for call in makers}


def _is_once_each(steps: int, call: CallStats) -> bool:
    return _EVERY_CALL * call.count <= steps <= call.count
