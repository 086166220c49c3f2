"""Opens a trace: its small tables in memory, its calls and events as streams of chunks."""

import contextlib
import dataclasses
import functools
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sgxperf.runtimes import runtime_named
from sgxperf.runtimes.runtime import Runtime
from sgxperf.trace import call_names, tables
from sgxperf.trace.columns import AexEvents, Calls, Columns, SyncEvents
from sgxperf.trace.model import Function, Phase, Thread
from sgxperf.trace.snapshot import Snapshot, snapshot
from sgxperf.trace.streams import Streams, open_reader, root_page_of_calls

CHUNK_ROWS = 1 << 18

_Table = TypeVar("_Table", bound=Columns)


@dataclass(frozen=True, eq=False, repr=False)
class Trace(tables.SmallTables):
    """One snapshot of a trace. The small tables are the fields of `tables.SmallTables`.

    Every id in a table or a column is a key of the table that it names. The streams give the same
    rows each time, and work until the `open_trace` block ends.
    """

    snapshot: Snapshot
    _streams: Streams

    @property
    def path(self) -> Path:
        return self.snapshot.path

    @property
    def database(self) -> Path:
        """What is really read: the trace, or a temporary file in today's format."""
        return self.snapshot.database

    @functools.cached_property
    def start_ns(self) -> int:
        """When the first process started. Times that users see and type count from here."""
        return min((process.start_ns for process in self.processes.values()), default=0)

    @functools.cached_property
    def runtime(self) -> Runtime:
        """The SDK of the first process that names one."""
        return runtime_named(next((p.runtime for p in self.processes.values() if p.runtime), None))

    @functools.cached_property
    def file_labels(self) -> dict[int, str]:
        """By image id, each different from the others."""
        return call_names.file_labels(self.images)

    @functools.cached_property
    def call_labels(self) -> dict[int, str]:
        """By function id, for people: with the enclave's file where several have the name."""
        return call_names.call_labels(self.functions, self.file_labels)

    @property
    def phases(self) -> list[Phase]:
        starts = [mark for mark in self.marks if mark.kind == "phase"]
        ends = [*(mark.time_ns for mark in starts[1:]), None]
        return [Phase(m.name or "", m.time_ns, end) for m, end in zip(starts, ends, strict=False)]

    def method_of(self, topic: str) -> str | None:
        """How an optional measurement was taken; None if it was not."""
        measurement = self.measurements.get(topic)
        return measurement.method if measurement else None

    @property
    def is_live(self) -> bool:
        """An unfinished trace is not if it was copied, or has lost its spool."""
        return not self.is_finished and self.snapshot.live_ns is not None

    @functools.cached_property
    def cut_ns(self) -> int | None:
        """When it ends while the program goes on: at a snapshot, at a stop, or now."""
        if self.period and self.period.cut_ns:
            return self.period.cut_ns
        has_our_clock = self.is_live and self.meta.get("boot_id") == _boot_id()
        return self.snapshot.live_ns if has_our_clock else None

    def outlasts_trace(self, thread: Thread) -> bool:
        end_ns = thread.end_ns or self.processes[thread.process_id].gone_ns
        return bool(self.cut_ns and (end_ns is None or end_ns > self.cut_ns))

    def open_until_ns(self, thread: Thread) -> int:
        """Until when its open calls count: the trace's end or the kill. 0 if they do not."""
        process = self.processes[thread.process_id]
        if self.outlasts_trace(thread):
            return self.cut_ns or 0
        return 0 if thread.end_ns or process.end_ns else process.killed_ns or 0

    def calls(self, chunk_rows: int = CHUNK_ROWS) -> Iterator[Calls]:
        """Every call, in chunks that are never empty. The next is read while this one is used."""
        return self._streams.calls(chunk_rows)

    def sync_events(self, chunk_rows: int = CHUNK_ROWS) -> Iterator[SyncEvents]:
        """`SyncEvents.joined(trace.sync_events())` gives them all at once."""
        return self._streams.sync_events(chunk_rows)

    def aex_events(self, chunk_rows: int = CHUNK_ROWS) -> Iterator[AexEvents]:
        return self._streams.aex_events(chunk_rows)

    def columns(
        self,
        table: type[_Table],
        query: str,
        chunk_rows: int = 1 << 16,
        check: Callable[[_Table], None] = lambda _: None,
    ) -> Iterator[_Table]:
        """For the modules of this package that stream further tables. The query gives integers.

        `check` may raise Damage for a chunk, and gets the empty one at the end too.
        """
        return self._streams.columns(table, query, chunk_rows, check)

    def check_unchanged(self) -> None:
        """For those who use `snapshot` directly: raises if its file has changed."""
        self._streams.check_unchanged()

    @contextlib.contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """For the modules of this package that read further tables of the snapshot."""
        self._streams.check_open()
        with self.snapshot.connection() as connection:
            self.check_unchanged()
            yield connection

    def with_functions(self, functions: Mapping[int, Function]) -> "Trace":
        """The same snapshot, with what an EDL tells about its functions."""
        return dataclasses.replace(self, functions=functions)


def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text("ascii").strip()
    except OSError:
        return ""


@contextlib.contextmanager
def open_trace(path: Path | str) -> Iterator[Trace]:
    """Open a finished, live or crashed trace, or one of sgx-perf (2018), without altering it.

    Bad input raises InputError, here or when a stream reaches the damage.
    """
    with snapshot(Path(path)) as opened, open_reader(opened) as reader:
        with opened.connection() as connection:
            small, calls_page = tables.read(connection), root_page_of_calls(connection)
        with contextlib.closing(Streams(opened, reader, small, calls_page)) as streams:
            yield Trace(snapshot=opened, _streams=streams, **vars(small))
