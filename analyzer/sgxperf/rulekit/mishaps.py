"""The words that the rules on crashes, hangs and failures share."""

import signal
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sgxperf import units
from sgxperf.analysis.outcome.result import Crash, Place, ProcessEnd, Stack
from sgxperf.rulekit.context import Context
from sgxperf.rulekit.finding import Finding
from sgxperf.rulekit.rule import Rule
from sgxperf.trace.model import Function
from sgxperf.trace.stacks import MEASUREMENT

_CALLERS_NAMED = 4
_SIGNALS = {known.value: known.name for known in signal.Signals}


def signal_name(number: int) -> str:
    return _SIGNALS.get(number, f"signal {number}")


def about_functions(
    rule: Rule, functions: Iterable[Function], context: Context, **fields: Any
) -> Finding:
    """As `about_calls`, where a selection may have left some of the calls out, or all."""
    ids = dict.fromkeys(function.id for function in functions)
    if calls := [context.calls[id_] for id_ in ids if id_ in context.calls]:
        return context.about_calls(rule, calls, **fields)
    return Finding(rule=rule, calls=(), function_ids=(), **fields)


def program(end: ProcessEnd, context: Context) -> str:
    return f"Process {end.pid}" if context.run.environment.process_count > 1 else "The program"


def place(where: Place) -> str:
    name = where.frame.brief_name
    return f"{name} ({where.line.short})" if where.line else name


def at_place(stack: Stack, call: Function | None) -> str:
    """What follows the name of the call: `, at check (enclave.c:12)`, or nothing."""
    if not (own := stack.own):
        return ""
    if call and own.frame.brief_name == call.label:
        return f", at {own.line.short}" if own.line else ""
    return f", at {place(own)}"


def path(stack: Stack) -> Iterator[str]:
    """A sentence, if the stack says more than the user's innermost function."""
    places = stack.places
    inner = places.index(stack.own) if stack.own else len(places)
    shown = [*places[:inner][-1:], *(p for p in places[inner:] if p.frame.owner == "user")]
    names = list(dict.fromkeys(each.frame.brief_name for each in shown))
    if len(names) > 1 or (names and not stack.own):
        more = ["…"] if len(names) > _CALLERS_NAMED else []
        yield f"The stack is {' > '.join([*more, *reversed(names[:_CALLERS_NAMED])])}."


class Uncaught(NamedTuple):
    words: str
    remedy: str


def uncaught(crash: Crash, context: Context) -> Uncaught | None:
    """The C++ exception that ended in this abort, if the stack shows one."""
    thrower = crash.stack.thrower
    if not (thrower and (crash.stack.is_in_abort or crash.signal == signal.SIGABRT)):
        return None
    if thrower.kind == "enclave" and thrower.name.startswith("operator new"):
        remedy = (
            f"The heap had no room: allocate less, or raise {context.runtime.settings['heap']}."
        )
        return Uncaught("an uncaught std::bad_alloc", remedy)
    boundary = ", and return an error: no exception can cross the enclave's boundary"
    return Uncaught("an uncaught exception", f"Catch it{boundary if crash.calls else ''}.")


def stacks_would_show(what: str, context: Context) -> str | None:
    stacks = context.analysis.results.scope.trace.measurements.get(MEASUREMENT)
    return None if stacks and stacks.was_requested else f"`record --stacks` shows {what}."


def crash_moment(crash: Crash) -> str:
    thread = f" on thread {crash.tid}" if crash.tid else ""
    return (
        f"{units.duration(crash.at_ns)} into the trace{thread}" if crash.at_ns else thread.strip()
    )
