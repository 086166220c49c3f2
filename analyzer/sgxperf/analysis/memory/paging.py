"""Ties page-ins to the ecalls that waited for them and to regions, and page-outs to their cause."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from sgxperf.analysis.memory.paging_result import (
    CallPaging,
    Paging,
    PagingBurst,
    RegionPaging,
    ThrashingPage,
)
from sgxperf.analysis.streaming import Accumulator, Batch, Results
from sgxperf.analysis.streaming.groups import ranges
from sgxperf.analysis.streaming.periods import ends_of
from sgxperf.trace.columns import NONE, Column, by_id
from sgxperf.trace.layout import CONTROL_PAGE, PAGE_BYTES, UNKNOWN_REGION, read_layouts
from sgxperf.trace.model import SIMULATED_MODES
from sgxperf.trace.paging import PageEvents, page_events, read_epc_enclaves

_WORST_PAGES = 20
_SLICES = 1000


class PagingAnalyser(Accumulator[Paging | None]):
    """It holds the selected enclaves' page-ins in memory."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._source = self.trace.method_of("paging")
        self._epc_enclaves = read_epc_enclaves(self.trace) if self._source else {}
        self._enclave_of = by_id(self._epc_enclaves, lambda each: each.enclave_id or NONE)
        self._evictions: Counter[tuple[int, int]] = Counter()  # by owner and claimant
        self._out_times = [np.empty(0, np.int64)]
        ins = PageEvents.joined(self._read() if self._source else ())

        # One sorted key finds a thread's page-ins within a call: the thread, then the rank in time.
        self._times = np.sort(ins.time_ns)
        # sgx-perf (2018) names no thread, so any ecall into the page's enclave will do.
        waiters = np.where(ins.tid == NONE, -self._enclave_of[ins.epc_enclave_id], ins.tid)
        keys = self._keys(waiters, ins.time_ns)
        order = np.argsort(keys, kind="stable")
        self._ins, self._sorted_keys = ins.take(order), keys[order]
        self._lacks_threads = bool((ins.tid == NONE).any())
        self._tid_of = by_id(self.trace.threads, lambda thread: thread.tid)
        self._call_id = np.full(len(ins), NONE)
        self._function_id = np.full(len(ins), NONE)
        self._is_call_selected = np.zeros(len(ins), bool)

    def _read(self) -> Iterator[PageEvents]:
        """Yields the page-ins, and counts the page-outs."""
        for events in page_events(self.trace, len(self._epc_enclaves)):
            wanted = self.scope.enclaves[self._enclave_of[events.epc_enclave_id]]
            wanted &= self.scope.recorded.overlap_ns(events.time_ns, events.time_ns + 1) > 0
            outs = events.take(wanted & (events.is_page_in == 0))
            self._out_times.append(outs.time_ns)
            self._evictions.update(
                zip(outs.epc_enclave_id.tolist(), outs.claimant_id.tolist(), strict=True)
            )
            yield events.take(wanted & (events.is_page_in != 0))

    def _keys(self, waiters: Column, times_ns: Column) -> Column:
        return np.asarray(waiters * (len(self._times) + 1) + np.searchsorted(self._times, times_ns))

    def add(self, batch: Batch) -> None:
        if not len(self._ins):
            return
        rows = np.flatnonzero(batch.is_ecall)
        self._claim(batch, rows, self._tid_of[batch.calls.thread_id[rows]])
        if self._lacks_threads:
            self._claim(batch, rows, -batch.calls.enclave_id[rows])

    def _claim(self, batch: Batch, rows: Column, waiters: Column) -> None:
        calls = batch.calls
        starts_ns, durations_ns = calls.start_ns[rows], calls.duration_ns[rows]
        ends_ns = ends_of(starts_ns, durations_ns)
        firsts = np.searchsorted(self._sorted_keys, self._keys(waiters, starts_ns))
        counts = np.searchsorted(self._sorted_keys, self._keys(waiters, ends_ns)) - firsts
        # Outer calls first, so that the innermost ecall keeps a page-in.
        depths = calls.depth[rows]
        for depth in np.unique(depths[counts > 0]):
            level = np.flatnonzero((depths == depth) & (counts > 0))
            taken = ranges(firsts[level], counts[level])
            claimers = np.repeat(rows[level], counts[level])
            self._call_id[taken] = calls.id[claimers]
            self._function_id[taken] = calls.function_id[claimers]
            self._is_call_selected[taken] = batch.selected[claimers]

    def _uses_the_epc(self) -> bool:
        return any(each.enclave_id for each in self._epc_enclaves.values()) or any(
            process.mode not in SIMULATED_MODES for process in self.trace.processes.values()
        )

    def result(self) -> Paging | None:
        """None where paging was not recorded, or the enclaves are simulated and use no EPC."""
        if not (self._source and self._uses_the_epc()):
            return None
        chosen = self.scope.selection.selection
        selected = self._is_call_selected | (not (chosen.calls or chosen.threads))
        ins = self._ins.take(selected)
        pairs = np.stack([self._enclave_of[ins.epc_enclave_id], ins.address])
        (enclave_ids, addresses), loads = np.unique(pairs, axis=1, return_counts=True)
        regions, thrashing = self._places(enclave_ids, addresses, loads)
        thrashing_loads = loads[loads >= self.scope.settings.thrashing_loads]
        causes: Counter[str] = Counter()
        neighbours: Counter[int] = Counter()
        for (owner_id, claimant_id), count in self._evictions.items():
            if (claimant := self._epc_enclaves.get(claimant_id)) is None:
                continue
            if claimant.enclave_id is not None:
                is_own = claimant.enclave_id == self._epc_enclaves[owner_id].enclave_id
                causes["itself" if is_own else "siblings"] += count
                continue
            causes["neighbours"] += count
            if claimant.pid:
                neighbours[claimant.pid] += count
        return Paging(
            source=self._source,
            has_page_ins="page_ins" not in self.trace.measurements,
            has_page_outs="page_outs" not in self.trace.measurements,
            has_causes="eviction_causes" not in self.trace.measurements,
            page_ins=len(ins),
            page_outs=self._evictions.total(),
            pages=len(loads),
            delay_ns=_total_ns(ins.duration_ns),
            page_ins_outside_calls=int((self._call_id[selected] == NONE).sum()),
            calls=tuple(sorted(self._calls(), key=lambda call: -call.page_ins)),
            regions=regions,
            thrashing=thrashing,
            thrashing_pages=len(thrashing_loads),
            thrashing_page_ins=int(thrashing_loads.sum()),
            evicted_for_itself=causes["itself"],
            evicted_for_siblings=causes["siblings"],
            evicted_for_neighbours=causes["neighbours"],
            neighbour_pids=tuple(pid for pid, _ in neighbours.most_common()),
            bursts=self._all_bursts(ins),
        )

    def _calls(self) -> Iterator[CallPaging]:
        function_ids = np.where(self._is_call_selected, self._function_id, NONE)
        for function_id in np.unique(function_ids[function_ids != NONE]).tolist():
            own = function_ids == function_id
            _, by_call = np.unique(self._call_id[own], return_counts=True)
            yield CallPaging(
                function_id,
                self.trace.functions[function_id].label,
                page_ins=int(by_call.sum()),
                delayed_calls=len(by_call),
                most_in_one_call=int(by_call.max()),
                delay_ns=_total_ns(self._ins.duration_ns[own]),
            )

    def _places(
        self, enclave_ids: Column, addresses: Column, loads: Column
    ) -> tuple[tuple[RegionPaging, ...], tuple[ThrashingPage, ...]]:
        """The arguments have a row for each distinct page."""
        layouts = read_layouts(self.trace) if len(loads) else {}
        page_ins: Counter[tuple[str, str]] = Counter()
        pages: Counter[tuple[str, str]] = Counter()
        worst: list[ThrashingPage] = []
        for row in np.argsort(-loads, kind="stable").tolist():
            enclave, address = self.trace.enclaves[int(enclave_ids[row])], int(addresses[row])
            offset = max(address - (enclave.base_address or 0), 0)
            layout = layouts.get(enclave.image_id) if enclave.base_address else None
            is_secs = address == NONE or offset == enclave.size_bytes
            region = None if is_secs or not layout else layout.region_at(offset // PAGE_BYTES)
            name = CONTROL_PAGE if is_secs else region.label if region else UNKNOWN_REGION
            place, count = (self.trace.images[enclave.image_id].label, name), int(loads[row])
            page_ins[place] += count
            pages[place] += 1
            if len(worst) < _WORST_PAGES and count >= self.scope.settings.thrashing_loads:
                symbol = layout.symbol_at(offset // PAGE_BYTES) if layout and region else None
                label = symbol.name if symbol else None
                worst.append(ThrashingPage(enclave.id, offset, name, label, count))
        regions = (RegionPaging(*place, n, pages[place]) for place, n in page_ins.most_common())
        return tuple(regions), tuple(worst)

    def _all_bursts(self, ins: PageEvents) -> tuple[PagingBurst, ...]:
        out_times, origin_ns = np.concatenate(self._out_times), self.trace.start_ns
        in_times = ins.time_ns - origin_ns
        return (
            *_bursts(True, in_times, in_times + np.maximum(ins.duration_ns, 0)),
            *_bursts(False, out_times - origin_ns, out_times - origin_ns),
        )


def _total_ns(durations_ns: Column) -> int | None:
    return None if (durations_ns == NONE).any() else int(durations_ns.sum())


def _bursts(is_page_in: bool, starts_ns: Column, ends_ns: Column) -> Iterator[PagingBurst]:
    if not len(starts_ns):
        return
    order = np.argsort(starts_ns)
    starts_ns, ends_ns = starts_ns[order], ends_ns[order]
    slices = (starts_ns - starts_ns[0]) // ((starts_ns[-1] - starts_ns[0]) // _SLICES + 1)
    _, firsts, counts = np.unique(slices, return_index=True, return_counts=True)
    lengths_ns = np.maximum.reduceat(ends_ns, firsts) - starts_ns[firsts]
    for row in zip(starts_ns[firsts].tolist(), lengths_ns.tolist(), counts.tolist(), strict=True):
        yield PagingBurst(is_page_in, *row)
