"""The part of its run that a trace covers: a rolling window, a snapshot, or up to a stop."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

from sgxperf.trace.database import MAX_NS, Damage, has_table
from sgxperf.trace.snapshot import Snapshot

_NUMBERS = ("keep_last_bytes", "window_start_ns", "snapshot_ns", "snapshot_call_id", "stopped_ns")
_WORDS = ("snapshot_cause", "stopped_by")


@dataclass(frozen=True, kw_only=True)
class Period:
    """The fields are on the trace's own clock. The last seven are the keys of its table `meta`."""

    origin_ns: int  # the trace's start
    end_ns: int | None  # None if only the last call tells, as after a kill
    is_of_chosen_threads: bool = False  # their windows may reach further back than the trace's
    keep_last_bytes: int | None
    window_start_ns: int | None
    snapshot_ns: int | None
    snapshot_cause: str | None
    snapshot_call_id: int | None
    stopped_ns: int | None
    stopped_by: str | None

    @property
    def is_window(self) -> bool:
        """Whether earlier calls were dropped."""
        return self.window_start_ns is not None

    @property
    def cut_ns(self) -> int | None:
        """When the trace ends while the program goes on."""
        return self.stopped_ns or self.snapshot_ns

    @property
    def from_ns(self) -> int:
        """Counted from the trace's start, as in a selection."""
        return max((self.window_start_ns or 0) - self.origin_ns, 0)

    @property
    def to_ns(self) -> int | None:
        return None if self.end_ns is None else max(self.end_ns - self.origin_ns, self.from_ns)


def read_period(connection: sqlite3.Connection) -> Period | None:
    """None for an ordinary trace of a whole run."""
    if not (has_table(connection, "meta") and has_table(connection, "processes")):
        return None
    meta = dict(connection.execute("SELECT key, value FROM meta"))
    if all(meta.get(key) is None for key in _NUMBERS):
        return None
    numbers = {key: _number(meta.get(key), f"meta has an impossible {key}") for key in _NUMBERS}
    words = {key: None if meta.get(key) is None else str(meta[key])[:40] for key in _WORDS}
    span = connection.execute(
        "SELECT min(start_ns), CASE count(*) WHEN count(end_ns) THEN max(end_ns) END FROM processes"
    ).fetchone()
    origin_ns, exit_ns = (_number(ns, "a row of processes has an impossible time") for ns in span)
    return Period(
        origin_ns=origin_ns or 0,
        end_ns=numbers["stopped_ns"] or numbers["snapshot_ns"] or exit_ns,
        **numbers,  # type: ignore[arg-type]
        **words,  # type: ignore[arg-type]
    )


def period_in(opened: Snapshot) -> Period | None:
    """Without reading the rest of the trace."""
    with opened.connection() as connection:
        return read_period(connection)


def read_thread_windows(connection: sqlite3.Connection) -> Mapping[int, int]:
    """By thread id, the moment from which all its calls are there. Earlier traces have none."""
    if not has_table(connection, "thread_windows"):
        return {}
    fault = "a row of thread_windows has an impossible start_ns"
    rows = connection.execute("SELECT thread_id, start_ns FROM thread_windows")
    return {thread_id: _number(start_ns, fault) or 0 for thread_id, start_ns in rows}


def _number(value: object, fault: str) -> int | None:
    if value is None:
        return None
    if not isinstance(value, int) or not 0 <= value <= MAX_NS:
        raise Damage(fault)
    return value
