"""The one shape of every analysis, and the pass over the calls that feeds them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic, TypeVar

from sgxperf.analysis.streaming.batch import Batch
from sgxperf.analysis.streaming.scope import Scope
from sgxperf.trace.selection import Advance

_Result = TypeVar("_Result")


class Accumulator(Generic[_Result]):
    """Gets each batch of calls through `add`, and is then asked once for its `result`."""

    # Those whose results it will ask for. They are fed in the same pass.
    needs: ClassVar[tuple[type[Accumulator[Any]], ...]] = ()

    def __init__(self, results: Results) -> None:
        self.results, self.scope, self.trace = results, results.scope, results.scope.trace

    def add(self, batch: Batch) -> None:
        """One that uses only other tables, or others' results, leaves this out."""

    def result(self) -> _Result:
        raise NotImplementedError


class Results:
    """Works out each accumulator's result once. It reads the trace, which must still be open."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._fed: dict[type[Accumulator[Any]], Accumulator[Any]] = {}
        self._results: dict[type[Accumulator[Any]], Any] = {}

    def of(self, kind: type[Accumulator[_Result]]) -> _Result:
        """An accumulator that has not been fed yet costs one more pass over the calls."""
        if kind not in self._results:
            self.feed([kind])
            self._results[kind] = self._fed.pop(kind).result()
        result: _Result = self._results[kind]
        return result

    def feed(self, kinds: Iterable[type[Accumulator[Any]]], advance: Advance | None = None) -> None:
        """One pass serves them all, and those that they need."""
        started = [accumulator for kind in kinds for accumulator in self._start(kind)]
        readers = [each for each in started if type(each).add is not Accumulator.add]
        for batch in self.batches(advance) if readers else ():
            for accumulator in readers:
                accumulator.add(batch)

    def batches(self, advance: Advance | None = None) -> Iterator[Batch]:
        chunks = self.scope.selection.masked_calls(self.scope.chunk_rows, advance)
        return (Batch.of(calls, mask, self.scope) for calls, mask in chunks)

    def _start(self, kind: type[Accumulator[Any]]) -> list[Accumulator[Any]]:
        if kind in self._fed or kind in self._results:
            return []
        needed = [accumulator for other in kind.needs for accumulator in self._start(other)]
        self._fed[kind] = kind(self)
        return [*needed, self._fed[kind]]
