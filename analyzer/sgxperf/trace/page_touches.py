"""What the working-set estimator recorded: its windows, and the pages first touched in each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sgxperf.trace.columns import Column, Columns
from sgxperf.trace.database import Damage, require_tables
from sgxperf.trace.layout import PAGE_BYTES
from sgxperf.trace.reading import Trace
from sgxperf.trace.tables import typed_rows

MAX_PAGES = 1 << 32


Cause = Literal["start", "mark", "period", "signal", "end", "failure"]


@dataclass(frozen=True)
class PageWindow:
    """It lasts until its enclave's next one. After an end or a failure, nothing is measured."""

    enclave_id: int
    start_ns: int
    cause: Cause
    reason: str | None

    @property
    def is_measured(self) -> bool:
        return self.cause not in ("end", "failure")


@dataclass(frozen=True)
class Touches:
    """Of one enclave, in no order."""

    enclave_id: int
    time_ns: Column
    page: Column


@dataclass(frozen=True, eq=False)
class _Rows(Columns):
    enclave_id: Column
    time_ns: Column
    page: Column


def page_count(trace: Trace, enclave_id: int) -> int:
    return (trace.enclaves[enclave_id].size_bytes or 0) // PAGE_BYTES


def read_windows(trace: Trace) -> dict[int, list[PageWindow]]:
    """By enclave id, in time order."""
    windows: dict[int, list[PageWindow]] = {}
    with trace.connection() as connection:
        for window in typed_rows(connection, "page_windows", PageWindow, "ORDER BY start_ns"):
            if window.enclave_id not in trace.enclaves:
                raise Damage("a row of page_windows refers to a missing enclave")
            if window.is_measured and not 0 < page_count(trace, window.enclave_id) <= MAX_PAGES:
                raise Damage("a row of enclaves has an impossible size_bytes")
            windows.setdefault(window.enclave_id, []).append(window)
    return windows


def read_touches(trace: Trace) -> Iterator[Touches]:
    """In chunks, so that memory does not grow with the number of windows."""
    with trace.connection() as connection:
        require_tables(connection, ["page_touches"])
        for rows in trace.columns(_Rows, "SELECT enclave_id, time_ns, page FROM page_touches"):
            if min(rows.time_ns.min(), rows.page.min()) < 0:
                raise Damage("a row of page_touches has an impossible value")
            order = np.argsort(rows.enclave_id, kind="stable")
            for part in np.split(order, np.flatnonzero(np.diff(rows.enclave_id[order])) + 1):
                id_, pages = int(rows.enclave_id[part[0]]), rows.page[part]
                if id_ not in trace.enclaves or pages.max() >= page_count(trace, id_):
                    raise Damage("a row of page_touches refers to a missing page")
                yield Touches(id_, rows.time_ns[part], pages)
