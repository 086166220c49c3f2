"""Says on stderr what period a trace covers, for results that have no place for it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from sgxperf.commands.support.messages import say

if TYPE_CHECKING:
    from sgxperf.trace.period import Period

EARLIER_ROWS = "Quieter threads may have rows from before that."


def say_period(period: Period | None, *more: str) -> None:
    """`more` is said only where earlier calls were dropped."""
    from sgxperf.render.text import period_words

    if period:
        say(" ".join(["note:", period_words.period(period), *(more if period.is_window else ())]))


def say_period_of(path: Path) -> None:
    from sgxperf.trace.period import period_in
    from sgxperf.trace.snapshot import snapshot

    with snapshot(path) as opened:
        say_period(period_in(opened))
