"""Finds the critical path by walking back from the end of the run.

The walk stays on a thread while that works. At a wait it goes over to the thread that was waited
for: the one that woke it, or else one whose work ended meanwhile. At a thread's start it goes to
its creator. Where little of the other thread was waited for, the walk comes back when the wait
began: a background thread that is stopped and joined at the end has held nobody up.
"""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sgxperf.analysis.waits.lives import Life, Wait
from sgxperf.trace.columns import NONE

# With less than this of the other thread's work in a wait, the wait was only for that part.
_WHOLLY_AWAITED_SHARE = 0.1
# A thread with less than this of all the time in calls is there to wait for the others.
_SUPERVISOR_SHARE = 0.1
# A thread that is woken runs again within this time, or this share of its wait.
_WAKING_NS, _WAKING_SHARE = 5_000_000, 0.1


class Turn(NamedTuple):
    """A part of the path. Its thread is NONE where no thread of the trace was alive."""

    start_ns: int
    end_ns: int
    thread_id: int


class Join(NamedTuple):
    """A wait that took the path over to another thread for all its life."""

    waiter_id: int
    wait: Wait
    awaited_id: int


class _Work(NamedTuple):
    end_ns: int
    start_ns: int
    thread_id: int
    is_last: bool


class _Works:
    """The threads' busy spans, to be searched by time."""

    def __init__(self, works: Iterable[_Work]) -> None:
        self._by_end = sorted(works)
        by_start = sorted(self._by_end, key=lambda work: work.start_ns)
        self._starts = [work.start_ns for work in by_start]
        self._last_to_end = list(itertools.accumulate(by_start, max))

    def last_before(self, moment_ns: int) -> _Work | None:
        index = bisect.bisect_right(self._by_end, moment_ns, key=lambda work: work.end_ns)
        return self._by_end[index - 1] if index else None

    def going_on_at(self, moment_ns: int) -> _Work | None:
        index = bisect.bisect_left(self._starts, moment_ns)
        work = self._last_to_end[index - 1] if index else None
        return work if work and work.end_ns >= moment_ns else None


class Walk:
    def __init__(self, lives: Mapping[int, Life], first_ns: int, last_ns: int) -> None:
        self._first_ns, self._now_ns = first_ns, last_ns
        # What no known thread started comes from one that only waits.
        nobody = Life(NONE, first_ns, last_ns, waits=[Wait(first_ns, last_ns)])
        self._lives = {**lives, NONE: nobody}
        self._wait_starts = {i: [w.start_ns for w in life.waits] for i, life in self._lives.items()}
        self._spans = {i: life.busy_spans for i, life in lives.items() if life.is_active}
        self.busy_ns = {i: sum(b - a for a, b in spans) for i, spans in self._spans.items()}
        works = [work for id_ in self._spans for work in self._works_of(lives[id_])]
        self._works, self._last_works = _Works(works), _Works(w for w in works if w.is_last)
        self._supervisor_ns = _SUPERVISOR_SHARE * sum(life.in_calls_ns for life in lives.values())
        self._slept_ns: Counter[tuple[int, int]] = Counter()  # by sleeper and waker
        for life in lives.values():
            for wait in life.waits:
                self._slept_ns[life.id, wait.waker_id] += wait.end_ns - wait.start_ns
        self._returns: list[tuple[int, Life]] = []  # when to go back, and to which thread
        self._turns: list[Turn] = []
        self.joins: list[Join] = []

    def _works_of(self, life: Life) -> list[_Work]:
        spans = self._spans[life.id]
        if life.has_ended and (not spans or spans[-1][1] < life.end_ns):
            spans = [*spans, (life.end_ns - 1, life.end_ns)]
        return [_Work(span[1], span[0], life.id, span is spans[-1]) for span in spans]

    def from_thread(self, thread_id: int) -> list[Turn]:
        """The turns in order. They fill the run."""
        life, steps_in_place = self._lives[thread_id], 0
        while self._now_ns > self._first_ns:
            before_ns = self._now_ns
            if self._returns and self._now_ns <= self._returns[-1][0]:
                life = self._returns.pop()[1]
                continue
            life = self._step(life)
            steps_in_place = steps_in_place + 1 if self._now_ns == before_ns else 0
            if steps_in_place > 2 * len(self._lives):  # only a damaged trace has a circle
                self._stay(life, self._floor_ns)
        return self._turns[::-1]

    @property
    def _floor_ns(self) -> int:
        return self._returns[-1][0] if self._returns else self._first_ns

    def _stay(self, life: Life, since_ns: int) -> None:
        since_ns, end_ns = max(since_ns, self._floor_ns), self._now_ns
        if since_ns < end_ns:
            if self._turns and self._turns[-1].thread_id == life.id:
                end_ns = self._turns.pop().end_ns
            self._turns.append(Turn(since_ns, end_ns, life.id))
            self._now_ns = since_ns

    def _step(self, life: Life) -> Life:
        if self._now_ns <= life.start_ns:
            return self._lives[life.creator_id]
        index = bisect.bisect_left(self._wait_starts[life.id], self._now_ns)
        wait = life.waits[index - 1] if index else None
        if wait is None or wait.end_ns < self._now_ns:
            self._stay(life, wait.end_ns if wait else life.start_ns)
            return life
        waker = self._lives.get(wait.waker_id) if wait.waker_id != NONE else None
        if waker and waker is not life and wait.woken_ns > wait.start_ns:
            self._stay(life, wait.woken_ns)
            slept_ns = self._slept_ns[life.id, waker.id]
            is_whole = slept_ns >= _WHOLLY_AWAITED_SHARE * min(life.length_ns, waker.length_ns)
            return self._go_over(life, wait, waker, is_whole)
        work = None if waker else self._awaited_work(life, wait)
        if work is None:
            self._stay(life, wait.start_ns)
            return life
        self._stay(life, work.end_ns)
        other = self._lives[work.thread_id]
        if is_whole := self._is_wholly_awaited(work, wait):
            self.joins.append(Join(life.id, wait, other.id))
        return self._go_over(life, wait, other, is_whole)

    def _go_over(self, life: Life, wait: Wait, other: Life, is_whole: bool) -> Life:
        if not is_whole and wait.start_ns > self._floor_ns:
            self._returns.append((wait.start_ns, life))
        return other

    def _awaited_work(self, life: Life, wait: Wait) -> _Work | None:
        """Work that goes on after the wait did not end it, unless the waiter only supervises."""
        is_supervisor = life.in_calls_ns <= self._supervisor_ns
        works = self._works if wait.is_open_to_all or is_supervisor else self._last_works
        ended = works.last_before(self._now_ns)
        if ended and (ended.end_ns <= max(wait.start_ns, self._floor_ns)):
            ended = None
        if ended and self._now_ns == wait.end_ns and _could_wake(ended, wait):
            return ended
        going_on = works.going_on_at(self._now_ns)
        if going_on and (is_supervisor or going_on.end_ns <= wait.end_ns):
            return going_on
        return ended

    def _is_wholly_awaited(self, work: _Work, wait: Wait) -> bool:
        if not (work.is_last and work.end_ns <= wait.end_ns and _could_wake(work, wait)):
            return False
        spans = itertools.takewhile(
            lambda span: span[1] > wait.start_ns, reversed(self._spans[work.thread_id])
        )
        awaited_ns = sum(end_ns - max(start_ns, wait.start_ns) for start_ns, end_ns in spans)
        return awaited_ns >= _WHOLLY_AWAITED_SHARE * max(self.busy_ns[work.thread_id], 1)


def _could_wake(work: _Work, wait: Wait) -> bool:
    longest_ns = max(_WAKING_NS, _WAKING_SHARE * (wait.end_ns - wait.start_ns))
    return wait.end_ns - work.end_ns <= longest_ns
