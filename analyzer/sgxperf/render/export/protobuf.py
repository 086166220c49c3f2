"""Protobuf's wire format for many messages of one shape at once.

The protobuf library builds an object for each message, which takes minutes on a large trace.
Here a field's value is a number or a column, and a message is a row of a byte matrix.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sgxperf.trace.columns import Column, Mask

_VARINT, _FIXED64, _LENGTH_DELIMITED = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Encoded:
    """Bytes for each row: the cells that are `used`. A single row stands for any number."""

    cells: NDArray[np.uint8]
    used: Mask

    def where(self, present: Mask) -> "Encoded":
        """Leaves the other rows empty."""
        if not present.any():
            return _whole(np.empty((len(present), 0), np.uint8))
        used = np.logical_and(self.used, present[:, None], order="F")
        return Encoded(np.broadcast_to(self.cells, used.shape), used)

    def __bytes__(self) -> bytes:
        return self.cells[self.used].tobytes()


def joined(*parts: Encoded) -> Encoded:
    shape = max(len(part.cells) for part in parts), sum(part.cells.shape[1] for part in parts)
    # Column by column, as they are filled: rows are too short to copy quickly.
    cells, used = np.empty(shape, np.uint8, "F"), np.empty(shape, bool, "F")
    end = 0
    for part in parts:
        start, end = end, end + part.cells.shape[1]
        cells[:, start:end], used[:, start:end] = part.cells, part.used
    return Encoded(cells, used)


def number(field: int, values: int | Column) -> Encoded:
    return joined(_tag(field, _VARINT), _varint(values))


def packed(field: int, rows: Column) -> Encoded:
    """A repeated number: each row of the matrix holds those of one message."""
    each = _varint(rows.ravel())
    shape = len(rows), -1
    return message(field, Encoded(each.cells.reshape(shape), each.used.reshape(shape)))


def fixed64(field: int, values: Column) -> Encoded:
    cells = values.astype("<u8").view(np.uint8).reshape(-1, 8)
    return joined(_tag(field, _FIXED64), _whole(cells))


def message(field: int, *parts: Encoded) -> Encoded:
    body = joined(*parts)
    return joined(_tag(field, _LENGTH_DELIMITED), _varint(body.used.sum(axis=1)), body)


def text(field: int, value: str) -> Encoded:
    return message(field, _whole(np.frombuffer(value.encode(errors="replace"), np.uint8)[None]))


def texts(field: int, values: Sequence[str]) -> Encoded:
    """One text for each row. Every row takes as many cells as the longest."""
    encoded = [value.encode(errors="replace") for value in values]
    lengths = np.fromiter(map(len, encoded), np.int64)
    used = np.arange(lengths.max()) < lengths[:, None]
    cells = np.zeros(used.shape, np.uint8)
    cells[used] = np.frombuffer(b"".join(encoded), np.uint8)
    return message(field, Encoded(cells, used))


@functools.cache
def _tag(field: int, wire_type: int) -> Encoded:
    return _varint(field << 3 | wire_type)


def _whole(cells: NDArray[np.uint8]) -> Encoded:
    return Encoded(cells, np.ones(cells.shape, bool))


def _varint(values: int | Column) -> Encoded:
    rest = np.atleast_1d(values).astype(np.uint64)
    width = max(1, -(-int(rest.max(initial=0)).bit_length() // 7))
    cells = np.empty((len(rest), width), np.uint8, "F")
    used = np.ones(cells.shape, bool, "F")
    for position in range(width):
        cells[:, position] = rest.astype(np.uint8) & 0x7F
        rest = rest >> np.uint64(7)
        if position + 1 < width:
            used[:, position + 1] = continues = rest != 0
            cells[:, position] |= continues.view(np.uint8) << 7
    return Encoded(cells, used)
