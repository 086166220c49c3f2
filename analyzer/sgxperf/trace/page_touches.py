"""What the working-set estimator recorded: its windows, and the pages first touched in each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sgxperf.trace.columns import Column
from sgxperf.trace.database import Damage, require_tables
from sgxperf.trace.layout import PAGE_BYTES
from sgxperf.trace.reading import Trace
from sgxperf.trace.tables import typed_rows

MAX_PAGES = 1 << 32

_CHUNK_ROWS = 1 << 16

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
        cursor = connection.execute("SELECT enclave_id, time_ns, page FROM page_touches")
        while rows := cursor.fetchmany(_CHUNK_ROWS):
            table = np.array(rows)
            if table.dtype != np.int64 or table.min() < 0:
                raise Damage("a row of page_touches has an impossible value")
            table = table[np.argsort(table[:, 0], kind="stable")]
            for part in np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1):
                id_ = int(part[0, 0])
                if id_ not in trace.enclaves or part[:, 2].max() >= page_count(trace, id_):
                    raise Damage("a row of page_touches refers to a missing page")
                yield Touches(id_, part[:, 1], part[:, 2])
