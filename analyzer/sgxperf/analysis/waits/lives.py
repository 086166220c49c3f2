"""Each thread's life as a sequence of waits, which the critical path is found from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sgxperf.analysis.locks.topic import LockTopic
from sgxperf.analysis.streaming import Results
from sgxperf.analysis.streaming.longest import Longest
from sgxperf.analysis.threads.result import ThreadSummary
from sgxperf.analysis.threads.topic import ThreadTopic
from sgxperf.analysis.waits.activity import SHORTEST_WAIT_NS, ActivityFinder, Intervals
from sgxperf.analysis.waits.idle import Blocked, BlockedTimes, enclave_steps
from sgxperf.grouping import grouped
from sgxperf.trace.columns import NONE

_Span = tuple[int, int]
_LATE_SHARE = 0.1


class Wait(NamedTuple):
    start_ns: int
    end_ns: int
    # Whether any other thread's work may be what it waits for. If not, only a thread's end may.
    is_open_to_all: bool = True
    waker_id: int = NONE
    woken_ns: int = 0


@dataclass
class Life:
    """Moments are on the trace's own clock."""

    id: int
    start_ns: int
    end_ns: int
    creator_id: int = NONE
    has_ended: bool = False  # by itself, and not with its process
    is_active: bool = False  # it used an enclave, and is no switchless worker
    in_calls_ns: int = 0
    last_call_ns: int = 0
    waits: list[Wait] = field(default_factory=list)  # in order, and apart

    @property
    def length_ns(self) -> int:
        return self.end_ns - self.start_ns

    @property
    def busy_spans(self) -> list[_Span]:
        return list(gaps_between(((w.start_ns, w.end_ns) for w in self.waits), self.span))

    @property
    def span(self) -> _Span:
        return self.start_ns, self.end_ns


class DestroyWait(NamedTuple):
    thread_id: int
    wait: Wait


def gaps_between(spans: Iterable[_Span], whole: _Span) -> Iterator[_Span]:
    since_ns, end_ns = whole
    for span_start_ns, span_end_ns in (*sorted(spans), (end_ns, end_ns)):
        if (until_ns := min(span_start_ns, end_ns)) > since_ns:
            yield since_ns, until_ns
        since_ns = max(since_ns, span_end_ns)


def destroy_waits(results: Results) -> Iterator[DestroyWait]:
    """The runtime destroys an enclave only once the last thread has left it."""
    activity = results.of(ActivityFinder)
    spans = grouped(zip(activity.enclave_ids.tolist(), _rows(activity.spans), strict=True))
    summaries = results.of(ThreadTopic).summaries
    exits_ns = {t.row.id: t.row.end_ns for t in summaries if t.row.end_ns and not t.ecalls}
    for enclave in results.scope.trace.enclaves.values():
        thread_id, start_ns = enclave.destroy_thread_id, enclave.destroy_start_ns
        if thread_id is None or start_ns is None or enclave.destroy_duration_ns is None:
            continue
        end_ns = start_ns + enclave.destroy_duration_ns
        leavers = [(until, id_) for id_, _, until in spans[enclave.id] if id_ != thread_id]
        # A thread that the enclave started is inside until it ends.
        leavers += [(exits_ns[id_], id_) for _, id_ in leavers if id_ in exits_ns]
        # The destroyer may take the CPU, and finish, before the leaver has read the clock.
        latest_ns = end_ns + _LATE_SHARE * enclave.destroy_duration_ns
        left_ns, last_id = max((row for row in leavers if row[0] <= latest_ns), default=(0, NONE))
        left_ns = min(left_ns, end_ns - 1)
        if left_ns - start_ns >= SHORTEST_WAIT_NS:
            yield DestroyWait(thread_id, Wait(start_ns, left_ns + 1, False, last_id, left_ns))


def read_lives(results: Results, blocked: BlockedTimes) -> dict[int, Life]:
    """Of the selected threads."""
    trace, activity = results.scope.trace, results.of(ActivityFinder)
    summaries = results.of(ThreadTopic).summaries
    waits = _known_waits(results, blocked)
    calls = grouped((id_, (start, end)) for id_, start, end in _rows(activity.spans))
    steps = grouped((id_, (start, end)) for id_, start, end in _rows(enclave_steps(trace)))
    gaps = grouped((id_, (start, end)) for id_, start, end in _rows(activity.gaps))
    by_tid = grouped(((t.row.process_id, t.row.tid), t) for t in summaries if not t.row.is_fibre)
    lives = {}
    for thread in summaries:
        id_, row, parts = thread.row.id, thread.row, thread.breakdown
        life = Life(id_, trace.start_ns + thread.start_ns, trace.start_ns + thread.end_ns)
        life.creator_id = _creator_id(
            thread, by_tid.get((row.process_id, row.creator_tid or 0), [])
        )
        life.has_ended, life.is_active = row.end_ns is not None, parts is not None
        life.last_call_ns = min(max((end for _, end in calls[id_]), default=0), life.end_ns)
        if parts:
            life.in_calls_ns = parts.inside_ns + parts.transitions_ns + parts.ocall_work_ns
        measured = int(blocked.measured_from_ns[id_]), int(blocked.measured_to_ns[id_])
        known = [*calls[id_], measured] if measured[1] else calls[id_]
        if known:
            known = [(min(start for start, _ in known), max(end for _, end in known))]
        if parts and thread.ocalls and not thread.ecalls and not parts.outside_ns:
            known = [life.span]  # the enclave started it, so it works there until it ends
        unknown = [*gaps_between([*known, *steps[id_]], life.span)]
        unknown += [] if measured[1] else gaps[id_]
        waits[id_] += [
            Wait(start_ns, end_ns, is_open_to_all=end_ns == life.end_ns)
            for start_ns, end_ns in unknown
            if end_ns - start_ns >= SHORTEST_WAIT_NS
        ]
        life.waits = list(_apart(waits[id_], life))
        lives[id_] = life
    return lives


def _rows(table: Intervals) -> Iterator[tuple[int, ...]]:
    return zip(*(getattr(table, name).tolist() for name in table.names()), strict=True)


def _known_waits(results: Results, blocked: BlockedTimes) -> dict[int, list[Wait]]:
    waits: dict[int, list[Wait]] = defaultdict(list)
    longest = Longest(Blocked)
    for chunk in blocked:
        longest.add(chunk, chunk.end_ns - chunk.start_ns)
    for thread_id, start_ns, end_ns, _, is_idle in _rows(longest.rows()):
        waits[thread_id].append(Wait(start_ns, end_ns, bool(is_idle)))
    sleeps = results.of(LockTopic).longest
    sleeps = sleeps.take((sleeps.waker_thread_id != NONE) & (sleeps.end_ns != NONE))
    columns = (sleeps.start_ns, sleeps.end_ns, sleeps.waker_thread_id, sleeps.woken_ns)
    for thread_id, start_ns, end_ns, waker_id, woken_ns in zip(
        sleeps.thread_id.tolist(), *(column.tolist() for column in columns), strict=True
    ):
        waits[thread_id].append(Wait(start_ns, end_ns, True, waker_id, woken_ns))
    for thread_id, wait in destroy_waits(results):
        waits[thread_id].append(wait)
    return waits


def _creator_id(thread: ThreadSummary, with_its_tid: list[ThreadSummary]) -> int:
    """The kernel gives a tid out again once its thread has ended."""
    alive = (t for t in with_its_tid if t.start_ns <= thread.start_ns <= t.end_ns)
    return next((t.row.id for t in alive if t is not thread), NONE)


def _apart(waits: list[Wait], life: Life) -> Iterator[Wait]:
    since_ns = life.start_ns
    for wait in sorted(waits):
        start_ns, end_ns = max(wait.start_ns, since_ns), min(wait.end_ns, life.end_ns)
        if end_ns > start_ns:
            is_whole = (start_ns, end_ns) == wait[:2]
            yield wait if is_whole else wait._replace(start_ns=start_ns, end_ns=end_ns)
            since_ns = end_ns
