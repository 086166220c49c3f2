"""Counts and durations for each function."""

import dataclasses
from collections import defaultdict

import numpy as np

from sgxperf.analysis.calls.aex import AexCounter
from sgxperf.analysis.calls.result import SHORT_LIMITS_NS, CallSite, CallStats, Latency, Switchless
from sgxperf.analysis.calls.transitions import TransitionEstimator
from sgxperf.analysis.interface.result import InterfaceEntry
from sgxperf.analysis.interface.topic import InterfaceTopic
from sgxperf.analysis.locks.topic import LockTopic
from sgxperf.analysis.streaming import Accumulator, Batch, Periods, Results, Tally
from sgxperf.analysis.streaming.distributions import Distribution, Distributions
from sgxperf.analysis.streaming.groups import runs, sums
from sgxperf.runtimes.runtime import Status
from sgxperf.trace.columns import NONE, Column, positions
from sgxperf.trace.model import Dispatch, Function

# Over all functions. A run of hours can have a different one for nearly every call.
MOST_DURATIONS = 2_000_000
_SITES_KEPT = 10
_LOW_BITS = 32  # of a key that holds a function and a status or call site


class Statistics(Accumulator[tuple[CallStats, ...]]):
    needs = (InterfaceTopic, LockTopic, TransitionEstimator, AexCounter)

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        size = self.scope.function_slots
        self._by_dispatch = np.zeros((size, len(Dispatch)), np.int64)
        self._transitions = np.zeros(size, np.int64)
        self._ever_served = np.zeros(size, bool)  # selected or not
        self._nested = np.zeros(size, np.int64)
        self._unfinished = np.zeros(size, np.int64)
        self._running = np.zeros(size, np.int64)
        self._running_own_ns = np.zeros(size, np.int64)
        self._children_ns = np.zeros(size, np.int64)
        self._uncovered_ns = np.zeros(size, np.int64)
        self._max_ns = np.zeros(size, np.int64)
        self._stall_ns = np.zeros(size, np.int64)
        # Each function has two groups: the calls that a switchless worker served, and the rest.
        self._durations = Distributions(2 * size, MOST_DURATIONS)
        self._failures = Tally()
        self._sites, self._failing_sites = Tally(), Tally()
        self._spans = Tally(np.minimum, np.maximum)  # by function and thread

    def add(self, batch: Batch) -> None:
        self._add_counts(batch)
        if self.scope.selection.counts_open_calls:
            self._add_running(batch)
        self._add_times(batch)
        self._add_places(batch)

    def _add_counts(self, batch: Batch) -> None:
        calls, size = batch.calls, self.scope.function_slots
        # One count serves all three: by function, dispatch, transition and nesting.

        chosen, crossed = batch.selected_calls, batch.crossed[batch.selected_rows]
        groups = (chosen.function_id * len(Dispatch) + chosen.dispatch) * 4
        groups += crossed * np.uint8(2) + (chosen.depth > 0)
        counts = np.bincount(groups, minlength=4 * self._by_dispatch.size).reshape(size, -1, 2, 2)
        self._by_dispatch += counts.sum(axis=(2, 3))
        self._transitions += counts[:, :, 1].sum(axis=(1, 2))
        self._nested += counts[:, :, :, 1].sum(axis=(1, 2))
        rows = batch.selected & (calls.duration_ns == NONE)
        if rows.any():
            rows &= ~self.scope.selection.is_running(calls)
        self._unfinished += np.bincount(calls.function_id[rows], minlength=size)

    def _add_times(self, batch: Batch) -> None:
        calls, functions, size = batch.calls, batch.calls.function_id, self.scope.function_slots

        served = calls.dispatch == Dispatch.SERVED.value
        self._ever_served[functions[served]] = True
        timed = positions(batch.timed)
        self._durations.add((functions * 2 + served)[timed], calls.duration_ns[timed])
        np.maximum.at(self._max_ns, functions[timed], batch.net_ns[timed])
        stalled = np.flatnonzero(batch.net_ns != calls.duration_ns)
        stalled = stalled[batch.timed[stalled]]
        stalls_ns = calls.duration_ns[stalled] - batch.net_ns[stalled]
        np.add.at(self._stall_ns, functions[stalled], stalls_ns)
        rows = batch.parent_selected & (calls.parent_status <= 0) & (calls.duration_ns != NONE)
        rows &= calls.parent_duration_ns != NONE
        nested = positions(rows)
        self._children_ns += sums(calls.parent_function_id[nested], batch.covered_ns[nested], size)
        if self.scope.selection.is_cut:
            uncovered_ns = (calls.duration_ns - batch.covered_ns)[batch.timed]
            self._uncovered_ns += sums(functions[batch.timed], uncovered_ns, size)

    def _add_places(self, batch: Batch) -> None:
        """The statuses, call sites and threads of each function."""
        calls, functions, selected = batch.calls, batch.calls.function_id, batch.selected
        rows = selected & batch.failed
        self._failures.add(functions[rows] << _LOW_BITS | calls.status[rows] & 0xFFFF_FFFF)
        placed = positions(selected & (calls.site_id != NONE))
        self._sites.add(functions[placed] << _LOW_BITS | calls.site_id[placed])
        placed = positions(rows & (calls.site_id != NONE))
        self._failing_sites.add(functions[placed] << _LOW_BITS | calls.site_id[placed])

        keys = functions * self.scope.thread_slots + calls.thread_id
        ends = batch.covered_start_ns + np.maximum(batch.covered_ns, 0)
        kept = batch.selected_rows
        self._spans.add(keys[kept], batch.covered_start_ns[kept], ends[kept])

    def _add_running(self, batch: Batch) -> None:
        calls, selection, size = batch.calls, self.scope.selection, self.scope.function_slots
        rows = batch.selected & selection.is_running(calls)
        self._running += np.bincount(calls.function_id[rows], minlength=size)
        rows = batch.selected & selection.lasts_to_end(calls)
        self._running_own_ns += sums(calls.function_id[rows], batch.covered_ns[rows], size)
        rows = batch.parent_selected & selection.has_running_parent(calls)
        self._running_own_ns -= sums(calls.parent_function_id[rows], batch.covered_ns[rows], size)

    def result(self) -> tuple[CallStats, ...]:
        entries, roles = self.results.of(InterfaceTopic).entries, self.results.of(LockTopic).roles
        cost, aex = self.results.of(TransitionEstimator), self.results.of(AexCounter)
        durations = self._durations.by_group()
        failures: dict[int, dict[Status, int]] = defaultdict(dict)
        for key, count in self._failures.rows():
            function_id, status = divmod(key, 1 << _LOW_BITS)
            failures[function_id][self.trace.runtime.status(status)] = count
        sites, failing_sites = map(self._call_sites, (self._sites, self._failing_sites))
        keys, counts, starts, ends = self._spans.columns()
        found = []
        for function_id, threads in runs(keys // self.scope.thread_slots):
            function, entry = self.trace.functions[function_id], entries[function_id]
            crossed, served = durations.get(2 * function_id), durations.get(2 * function_id + 1)
            timed = crossed.merged(served) if crossed and served else crossed or served
            transition_ns = cost.recorded_ecall_ns if function.kind == "ecall" else 0
            under_1, under_5, under_10 = (
                (crossed.under(limit_ns + transition_ns).count if crossed else 0)
                + (served.under(limit_ns).count if served else 0)
                for limit_ns in SHORT_LIMITS_NS
            )
            parallelism = _parallelism(counts[threads], starts[threads], ends[threads])
            found.append(
                CallStats(
                    id=function_id,
                    image_id=function.image_id,
                    kind=function.kind,
                    index=function.call_index,
                    name=function.label,
                    label=self.trace.call_labels[function_id],
                    enclave_file=self.trace.file_labels[function.image_id],
                    role=roles[function_id],
                    count=int(counts[threads].sum()),
                    latency=self._latency(timed, function_id) if timed else None,
                    failures=failures[function_id],
                    unfinished=int(self._unfinished[function_id]),
                    running=int(self._running[function_id]),
                    running_own_ns=max(int(self._running_own_ns[function_id]), 0),
                    transitions=int(self._transitions[function_id]),
                    nested=int(self._nested[function_id]),
                    switchless=self._switchless(function, entry, served, crossed),
                    aex=aex.get(function_id),
                    thread_count=threads.stop - threads.start,
                    parallelism=min(parallelism, self.trace.environment.cpu_count or parallelism),
                    active_ns=Periods(starts[threads], ends[threads]).total_ns,
                    span_ns=(
                        int(starts[threads].min()) - self.trace.start_ns,
                        int(ends[threads].max()) - self.trace.start_ns,
                    ),
                    short_counts=(under_1, under_5, under_10),
                    sites=sites.get(function_id, ()),
                    failing_sites=failing_sites.get(function_id, ()),
                    declaration=entry.declaration,
                    location=entry.location,
                )
            )
        return tuple(sorted(found, key=lambda c: (-c.own_ns, c.id)))

    def _switchless(
        self,
        function: Function,
        entry: InterfaceEntry,
        served_durations: Distribution | None,
        crossed_durations: Distribution | None,
    ) -> Switchless | None:
        ordinary, served, fallback, unknown = self._by_dispatch[function.id].tolist()
        declared = entry.declaration is not None and entry.declaration.transition_using_threads
        if function.kind == "ocall" and (declared or self._ever_served[function.id]):
            # A switchless ocall that falls back looks like any other.
            fallback += ordinary
        if not (served or fallback or unknown):
            return None
        if unknown or not fallback:
            crossed_durations = None
        served_ns, fallback_ns = (
            durations.percentiles(50)[0] if durations else None
            for durations in (served_durations, crossed_durations)
        )
        mean_ns = served_durations.total / served_durations.count if served_durations else None
        return Switchless(served, fallback, unknown, served_ns, fallback_ns, mean_ns)

    def _call_sites(self, tally: Tally) -> dict[int, tuple[CallSite, ...]]:
        by_place: dict[int, dict[object, CallSite]] = defaultdict(dict)
        for key, count in tally.rows():
            function_id, site_id = divmod(key, 1 << _LOW_BITS)
            site = CallSite.of(self.trace.call_sites[site_id], count)
            # An unrolled loop gives one line several addresses.
            is_named = site.source or site.symbol
            place = (site.source, site.symbol) if is_named else (site.module, site.address)
            if known := by_place[function_id].get(place):
                site = dataclasses.replace(known, count=known.count + count)
            by_place[function_id][place] = site
        return {
            function_id: tuple(sorted(sites.values(), key=lambda site: -site.count)[:_SITES_KEPT])
            for function_id, sites in by_place.items()
        }

    def _latency(self, durations: Distribution, function_id: int) -> Latency:
        count, total_ns = durations.count, durations.total
        covered_ns = total_ns - int(self._uncovered_ns[function_id])
        min_ns, median_ns, *upper_ns = durations.percentiles(0, 50, 90, 95, 99)
        # Of very few calls, the stalled one may be the median too, which stays as it was recorded.
        max_ns = max(int(self._max_ns[function_id]), median_ns)
        p90_ns, p95_ns, p99_ns = (min(each, max_ns) for each in upper_ns)
        return Latency(
            count=count,
            total_ns=total_ns,
            covered_ns=covered_ns,
            own_ns=max(covered_ns - int(self._children_ns[function_id]), 0),
            mean_ns=total_ns / count,
            stddev_ns=durations.standard_deviation(),
            min_ns=min_ns,
            median_ns=median_ns,
            p90_ns=p90_ns,
            p95_ns=p95_ns,
            p99_ns=p99_ns,
            max_ns=max_ns,
            stall_ns=int(self._stall_ns[function_id]),
            error=durations.error,
        )


def _parallelism(counts: Column, starts: Column, ends: Column) -> float:
    """How many threads make the calls at once: all the calls, over those of a typical thread.

    Each thread's calls are spread evenly between its first and its last. Weighting threads by
    their rates makes four equal threads give 4, and a busy one beside three idle ones about 1.
    """
    if len(counts) == 1:
        return 1.0
    lengths = np.maximum(ends - starts, 1)
    rates = (counts / lengths).astype(np.longdouble)
    moments = np.concatenate([starts, starts + lengths])
    order = np.argsort(moments, kind="stable")
    rate_sums = np.cumsum(np.concatenate([rates, -rates])[order])[:-1]
    square_sums = np.cumsum(np.concatenate([rates**2, -(rates**2)])[order])[:-1]
    busy = rate_sums > rates.min() / 2
    typical_rates = np.clip(square_sums[busy] / rate_sums[busy], rates.min(), rate_sums[busy])
    calls_of_one = float((typical_rates * np.diff(moments[order])[busy]).sum())
    return max(float(counts.sum()) / calls_of_one, 1.0)
