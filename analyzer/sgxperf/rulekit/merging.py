"""Whether two successive calls can become one."""

from typing import Literal

from sgxperf.analysis.calls.result import CallStats, IndirectEdge
from sgxperf.analysis.functions.origins import MAIN_SHARE
from sgxperf.analysis.functions.result import OcallCause
from sgxperf.analysis.streaming.roles import words_of
from sgxperf.rulekit.context import Context
from sgxperf.rulekit.purposes import Purposes, are_about_equal, named_io
from sgxperf.rulekit.remedies import BETTER_REMOVED

Obstacle = Literal["bracket", "better-removed", "sdk", "enclaves", "places", "decisions"]


def obstacle(edge: IndirectEdge, context: Context) -> Obstacle | None:
    purposes = Purposes.of(context)
    first, second = pair = context.calls[edge.parent_id], context.calls[edge.child_id]
    if (bracket := purposes.bracket(first)) and bracket == purposes.bracket(second):
        return "bracket"
    # Between the two calls of a bracket, a third can join neither.
    is_bracketed = any(map(purposes.bracket, pair))
    is_always = all(are_about_equal(sum(edge.gaps), call.count) for call in pair)
    is_together = share_a_place(first, second, context)
    obstacles: dict[Obstacle, bool] = {
        "better-removed": is_bracketed or any(call.role in BETTER_REMOVED for call in pair),
        "sdk": any(call.id in context.sdk_ids for call in pair),
        "enclaves": not purposes.share_an_enclave(*pair)
        or any(call.id in purposes.entered for call in pair),
        "places": is_together is False,
        # The result of one system call usually decides on the next.
        "decisions": not (is_together or is_always) and any(map(purposes.io, pair)),
    }
    if is_placed_transfer(first, second) and not obstacles["enclaves"]:
        return None
    return next((name for name, holds in obstacles.items() if holds), None)


def is_placed_transfer(first: CallStats, second: CallStats) -> bool:
    """A seek and the read or write after it, for which the system has a single call."""
    is_seek = first.kind == "ocall" and named_io(first.name) == "seek"
    return is_seek and named_io(second.name) in ("read", "write")


def share_a_place(first: CallStats, second: CallStats, context: Context) -> bool | None:
    """Whether one function makes both. None if the trace does not tell."""
    firsts, seconds = makers(first, context), makers(second, context)
    if not firsts.keys().isdisjoint(seconds):
        return True
    return False if firsts and seconds else None


def makers(call: CallStats, context: Context) -> dict[str, None]:
    """The functions that make a call, the commonest first. A mere wrapper is not one."""
    if call.kind == "ecall":
        names = [site.symbol for site in call.sites]
        if not all(name and not _wraps(name, call) for name in names):
            return {}
        return dict.fromkeys(filter(None, names))
    profile = context.analysis.profile
    causes = profile.causes.get(call.id, ()) if profile else ()
    main = (cause for cause in causes if cause.share >= MAIN_SHARE and not cause.is_mostly_guessed)
    return dict.fromkeys(name for cause in main for name in _unwrapped(cause, call))


def _unwrapped(cause: OcallCause, call: CallStats) -> list[str]:
    if not _wraps(cause.frame.brief_name, call):
        return [cause.frame.brief_name]
    return [route.callers[-1].brief_name for route in cause.routes if route.callers]


def _wraps(function: str, call: CallStats) -> bool:
    """As `close` does `ocall_close`."""
    return set(words_of(function.partition("(")[0])) <= set(words_of(call.name))
