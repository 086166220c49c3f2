"""The threads that would end last once the critical path is shorter."""

import bisect
from collections.abc import Iterator, Mapping, Sequence

from sgxperf.analysis.waits.lives import Life, Wait
from sgxperf.analysis.waits.result import Rival
from sgxperf.analysis.waits.walk import Turn, Walk

_MOST_RIVALS = 16
_LONG_SHARE = 0.05  # of the run; a shorter thread cannot change a forecast much
# A thread that ends this near to the end of the path's work was probably told to stop.
_EARLIER_SHARE = 0.02


def find_rivals(
    walk: Walk, turns: Sequence[Turn], lives: Mapping[int, Life], origin_ns: int
) -> list[Rival]:
    """Their `call_shares` are still empty."""
    long_ns = _LONG_SHARE * (turns[-1].end_ns - turns[0].start_ns)
    rivals = [
        Rival(thread_id, start_ns - origin_ns, end_ns - origin_ns, max(slack_ns, 0), {})
        for thread_id, start_ns, end_ns, slack_ns in _candidates(walk, turns, lives)
        if end_ns - start_ns - slack_ns >= long_ns
    ]
    return sorted(rivals, key=lambda rival: rival.slack_ns)[:_MOST_RIVALS]


def _candidates(
    walk: Walk, turns: Sequence[Turn], lives: Mapping[int, Life]
) -> Iterator[tuple[int, int, int, int]]:
    for waiter_id, wait, awaited_id in walk.joins:
        awaited = lives[awaited_id]
        if waiter_id in lives and lives[waiter_id].last_call_ns > awaited.start_ns:
            idle_ns = sum(
                min(each.end_ns, wait.end_ns) - max(each.start_ns, awaited.start_ns)
                for each in _waits_since(lives[waiter_id], awaited.start_ns, wait.end_ns)
            )
            yield waiter_id, awaited.start_ns, wait.end_ns, idle_ns
    for life in lives.values():
        if not (life.is_active and life.has_ended):
            continue
        turn = turns[max(bisect.bisect_left(turns, (life.end_ns,)) - 1, 0)]
        if turn.thread_id == life.id or turn.thread_id not in lives:
            continue
        until_ns = min(turn.end_ns, lives[turn.thread_id].last_call_ns)
        if until_ns - life.end_ns >= _EARLIER_SHARE * life.length_ns:
            yield life.id, life.start_ns, until_ns, until_ns - life.start_ns - walk.busy_ns[life.id]


def _waits_since(life: Life, start_ns: int, end_ns: int) -> list[Wait]:
    first = bisect.bisect_right(life.waits, start_ns, key=lambda wait: wait.end_ns)
    return life.waits[first : bisect.bisect_left(life.waits, (end_ns,))]
