"""Keeps the longest rows of a stream, so that memory does not follow the length of a run."""

from typing import Generic, TypeVar

import numpy as np

from sgxperf.trace.columns import Column, Columns

_Table = TypeVar("_Table", bound=Columns)

MOST_ROWS = 100_000


class Longest(Generic[_Table]):
    def __init__(self, table: type[_Table]) -> None:
        self._table = table
        self._chunks: list[_Table] = []
        self._lengths: list[Column] = []
        self._row_count = 0

    def add(self, rows: _Table, lengths_ns: Column) -> None:
        if not len(rows):
            return
        self._chunks.append(rows)
        self._lengths.append(lengths_ns)
        self._row_count += len(rows)
        if self._row_count > 2 * MOST_ROWS:
            self.rows()

    def rows(self) -> _Table:
        """In no particular order."""
        rows = self._table.joined(self._chunks)
        if len(rows) > MOST_ROWS:
            lengths_ns = np.concatenate(self._lengths)
            kept = np.argpartition(lengths_ns, -MOST_ROWS)[-MOST_ROWS:]
            rows = rows.take(kept)
            self._chunks, self._lengths, self._row_count = [rows], [lengths_ns[kept]], MOST_ROWS
        return rows
