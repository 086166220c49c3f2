"""The large tables of a trace, as numpy columns of equal length."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sgxperf.trace.model import Dispatch

# Stands for NULL in every column: no parent, never returned, not measured.
NONE = -1

Column = NDArray[np.int64]
Mask = NDArray[np.bool_]

_Table = TypeVar("_Table", bound="Columns")
_Row = TypeVar("_Row")


@dataclass(frozen=True, eq=False)
class Columns:
    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def joined(cls: type[_Table], chunks: Iterable[_Table]) -> _Table:
        """All the chunks as one, which takes memory in proportion to their rows."""
        parts = list(chunks)
        nothing = np.empty(0, np.int64)
        return cls(
            *(np.concatenate([nothing, *(getattr(p, n) for p in parts)]) for n in cls.names())
        )

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self: _Table, rows: Mask | NDArray[np.integer[Any]] | slice) -> _Table:
        return type(self)(*(getattr(self, name)[rows] for name in self.names()))


@dataclass(frozen=True, eq=False)
class Calls(Columns):
    """Calls in id order. Within a thread that is the order of their starts."""

    id: Column
    thread_id: Column
    enclave_id: Column
    function_id: Column
    parent_id: Column
    start_ns: Column
    duration_ns: Column  # NONE if the call never returned
    status: Column
    dispatch: Column  # a model.Dispatch
    site_id: Column
    aex_count: Column
    depth: Column  # 0 without a direct parent

    # The direct parent: the enclosing call.
    parent_function_id: Column
    parent_enclave_id: Column
    parent_start_ns: Column
    parent_duration_ns: Column
    parent_status: Column
    parent_dispatch: Column

    # The indirect parent: the previous call of the same kind, thread and direct parent.
    previous_function_id: Column
    gap_ns: Column  # from its end to this call's start; NONE if it never returned


@dataclass(frozen=True, eq=False)
class SyncEvents(Columns):
    """Sleeps and wakes in time order, each with the ocall that made it."""

    call_id: Column
    time_ns: Column
    is_wake: Column  # 0 or 1
    tcs_address: Column
    thread_id: Column
    enclave_id: Column
    function_id: Column
    start_ns: Column
    duration_ns: Column
    parent_function_id: Column  # the ecall that holds or wants the lock


@dataclass(frozen=True, eq=False)
class AexEvents(Columns):
    """Asynchronous exits in time order, each with its ecall where that is known."""

    call_id: Column
    time_ns: Column
    thread_id: Column
    enclave_id: Column
    function_id: Column
    start_ns: Column
    duration_ns: Column


def by_id(
    table: Mapping[int, _Row],
    value: Callable[[_Row], object],
    default: object = NONE,
    dtype: DTypeLike = np.int64,
) -> NDArray[Any]:
    """An array to index with a column of ids. NONE, being -1, finds `default` in its last slot."""
    values = np.full(max(table, default=0) + 2, default, dtype)
    values[np.fromiter(table, np.int64)] = np.fromiter(map(value, table.values()), dtype)
    return values


def mask_by_id(table: Mapping[int, _Row], holds: Callable[[_Row], object]) -> Mask:
    """`mask_by_id(trace.functions, lambda f: f.kind == "ecall")[calls.function_id]`"""
    return by_id(table, holds, False, bool)


def positions(rows: Mask) -> NDArray[np.intp] | slice:
    """An index that takes these rows several times as fast as their mask does."""
    return slice(None) if rows.all() else np.flatnonzero(rows)


def crosses(dispatch: Column) -> Mask:
    """Which of these calls made a transition."""
    return np.asarray((dispatch == Dispatch.ORDINARY.value) | (dispatch == Dispatch.FALLBACK.value))
