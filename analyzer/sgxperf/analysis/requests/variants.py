"""Splits a dispatcher ecall by its call sites, and by the ocalls that its calls make."""

from collections.abc import Iterator, Mapping

import numpy as np

from sgxperf.analysis.calls.result import CallSite
from sgxperf.analysis.requests.result import CallUse, Variant
from sgxperf.analysis.requests.table import Table
from sgxperf.analysis.streaming import Scope
from sgxperf.analysis.streaming.groups import rows_by_key
from sgxperf.grouping import grouped
from sgxperf.runtimes.runtime import LOCK_ROLES, Role
from sgxperf.trace.columns import NONE, Column, mask_by_id
from sgxperf.trace.reading import Trace

MOST_VARIANTS = 12
# Variants that make the same ocalls differ much if one takes so many times as long as another.
_FAR_LONGER = 5

OfSite = tuple[CallSite | None, Column]  # with the rows of its requests


def by_site(table: Table, rows: Column, trace: Trace) -> Iterator[OfSite]:
    """An unrolled loop gives one line several addresses. Without lines, each is a site."""
    of_ids = {id_: rows[part] for id_, part in rows_by_key(table.openers.site_id[rows])}
    if NONE in of_ids:
        yield None, of_ids.pop(NONE)
    sites = map(trace.call_sites.__getitem__, of_ids)
    places = (((s.label, s.symbol) if s.line else (s.module, s.address), s) for s in sites)
    for same in grouped(places).values():
        members = np.sort(np.concatenate([of_ids[each.id] for each in same]))
        yield CallSite.of(same[0], round(table.weight[members].sum())), members


class Variants:
    def __init__(self, table: Table, scope: Scope, roles: Mapping[int, Role]) -> None:
        self._table, self._functions = table, scope.trace.functions
        # Whether a call meets a held lock, or a protected file's full cache, is chance, and not
        # part of what it does.
        by_chance = (*LOCK_ROLES, "protected-file")
        is_telling = mask_by_id(roles, lambda role: role not in by_chance) & ~scope.is_ecall
        self._cells = table.cells.take(is_telling[table.cells.function_id])
        marks = np.random.default_rng(0).integers(1 << 40, size=scope.function_slots)
        self._signatures = np.zeros(len(table), np.int64)
        np.add.at(self._signatures, self._cells.request, marks[self._cells.function_id])

    def of(self, sites: list[OfSite]) -> tuple[Variant, ...]:
        table, found = self._table, []
        for site, rows in sites:
            for _, part in rows_by_key(self._signatures[rows]):
                members = rows[part]
                found.append((float(table.time_ns[members] @ table.weight[members]), site, members))
        if len(found) < 2:
            return ()
        found.sort(key=lambda variant: -variant[0])
        total_ns = max(sum(variant[0] for variant in found), 1)
        variants = tuple(self._variant(*each, total_ns) for each in found[:MOST_VARIANTS])
        medians_ns = [variant.median_ns for variant in variants]
        doings = {frozenset(use.function.id for use in variant.ocalls) for variant in variants}
        differ = len(doings) > 1 or max(medians_ns) >= _FAR_LONGER * min(medians_ns)
        return variants if differ else ()

    def _variant(
        self, time_ns: float, site: CallSite | None, rows: Column, total_ns: float
    ) -> Variant:
        table = self._table
        count = float(table.weight[rows].sum())
        cells = self._cells.take(np.isin(self._cells.request, rows))
        calls, own_ns = (
            np.bincount(cells.function_id, values * table.weight[cells.request]).tolist()
            for values in (cells.calls, cells.own_ns)
        )
        ocalls = (
            CallUse(self._functions[i], n / count, own_ns[i] / count, own_ns[i] / max(time_ns, 1))
            for i, n in enumerate(calls)
            if n
        )
        return Variant(
            site=site,
            ocalls=tuple(sorted(ocalls, key=lambda use: -use.calls)),
            count=round(count),
            median_ns=table.percentiles(table.time_ns, rows, 50)[0],
            total_ns=round(time_ns),
            share=time_ns / total_ns,
        )
