"""What the verdict says of requests."""

import re
from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.requests.result import CallUse, RequestKind
from sgxperf.diagnosis.time_spent import NOTICEABLE_SHARE
from sgxperf.grouping import grouped
from sgxperf.rulekit import Context, Finding
from sgxperf.rulekit.request_sentences import (
    mean_count,
    of_kind,
    slow_sentence,
    transitions,
    variant_name,
)
from sgxperf.rulekit.slow_groups import tails
from sgxperf.targets import TARGETS

_LEADERS = 3
_HARDWARE = "skylake"
_MOST = 0.5
_MANY_TRANSITIONS = 10
_MANY_FUNCTIONS = 5
# `ecall_ERR_get_error` and `ecall_ERR_clear_error` are both of the family `ecall_ERR_`.
_FAMILY = re.compile(r"(?:[eo]call_|[tu]_|(?![eo]call_|[tu]_))[^_]+_")


def with_requests(cause: list[str], first: Finding | None, context: Context) -> list[str]:
    """`cause` is what the verdict says otherwise, and `first` its finding.

    A request of many short calls leads unless a finding has a diagnosis of its own: in a wide
    interface no single call stands out, and their number is the answer.
    """
    tail = list(_tail(first, context))
    if not (kind := _main_kind(context)):
        return [*cause, *tail]
    time = list(_dispatcher(kind) if kind.basis == "ecall" else _heaviest_ecall(kind, context))
    if not crosses_often(context):
        return [*cause, *time, *tail]
    time += _interface_use(context)
    if first and (first.diagnosis or first.rule.main_problem):
        return [*cause, *_crossings(kind, context), *time, *tail]
    return [*_crossings(kind, context), *time, *cause, *tail]


def crosses_often(context: Context) -> bool:
    """Whether a request is many short calls of many functions, which would show on hardware."""
    kind = _main_kind(context)
    if not kind or kind.basis == "ecall" or kind.transitions < _MANY_TRANSITIONS:
        return False
    is_wide = sum(use.calls >= _MOST for use in kind.calls) >= _MANY_FUNCTIONS
    crossing_ns = max(kind.parts_ns["transitions"], _on_hardware_ns(kind))
    shows = crossing_ns >= context.weights["findings.minor_share"] * kind.mean_ns
    return is_wide and shows and _short_share(kind.calls, context) > _MOST


def _main_kind(context: Context) -> RequestKind | None:
    """The one with most of the time, unless the user mainly waits for other threads."""
    kinds = context.analysis.requests.kinds
    if not kinds or kinds[0].total_ns <= _MOST * sum(kind.total_ns for kind in kinds):
        return None
    kind = kinds[0]
    own_ns = {u.function.id: u.own_ns * kind.count for u in kind.calls}
    waited_ns = context.waited_for_ns({i: ns for i, ns in own_ns.items() if i in context.calls})
    return kind if waited_ns >= NOTICEABLE_SHARE * context.judged_ns else None


def _on_hardware_ns(kind: RequestKind) -> float:
    return kind.transitions * TARGETS[_HARDWARE].ocall_ns


def _tail(first: Finding | None, context: Context) -> Iterator[str]:
    """Is it every call, or a few? Nothing if the leading finding has said so."""
    for kind, group, _ in tails(context):
        is_said = first and of_kind(group.count, kind) in (first.headline or "")
        if first and first.rule.explains_slow_calls and kind.function.id in first.function_ids:
            return
        if not is_said and group.excess_total_ns >= context.weights["slow-requests.least_ns"]:
            yield slow_sentence(group, kind)
        return


def _short_share(uses: Sequence[CallUse], context: Context) -> float:
    short = sum(u.calls * context.calls[u.function.id].short_shares.get(10, 0) for u in uses)
    return short / sum(use.calls for use in uses)


def _crossings(kind: RequestKind, context: Context) -> Iterator[str]:
    uses = [use for use in kind.calls if _short_share([use], context) > _MOST]
    leaders = sorted(_families(uses), key=lambda family: -family[1])[:_LEADERS]
    named = [f"{family} ({mean_count(calls)})" for family, calls in leaders if calls >= 1.5]
    led = f", led by {units.listed(named)}" if named else ""
    short = units.percent(_short_share(kind.calls, context))
    sentence = f"A request makes {transitions(kind)}, {short} of them short{led}."
    if context.run.environment.mode == "simulation" and not context.transition.is_projection:
        cost = units.duration(_on_hardware_ns(kind))
        sentence += f" On {_HARDWARE.title()} hardware they would cost about {cost} a request."
    yield sentence


def _interface_use(context: Context) -> Iterator[str]:
    uses = context.analysis.requests.interface.items()
    if parts := [f"{u.used:,} of {units.counted(u.declared, k)}" for k, u in uses if u.declared]:
        yield f"The run uses {units.listed(parts)}."


def _families(uses: list[CallUse]) -> Iterator[tuple[str, float]]:
    """Only calls that a request repeats form a family: a library's whole prefix tells nothing."""

    def family(use: CallUse) -> tuple[str, str]:
        prefix = _FAMILY.match(use.function.label) if use.calls >= 1.5 else None
        return use.function.kind, prefix[0] if prefix else use.function.label

    for (kind, prefix), members in grouped((family(use), use) for use in uses).items():
        name = f"the {prefix}* {kind}s" if len(members) > 1 else members[0].function.label
        yield name, sum(use.calls for use in members)


def _heaviest_ecall(kind: RequestKind, context: Context) -> Iterator[str]:
    """With the ocalls that it makes, since those are its doing."""
    ecalls = context.analysis.requests.ecalls
    share = ecalls[0].total_ns / max(sum(e.total_ns for e in ecalls), 1) if ecalls else 0
    if len(ecalls) > 1 and share > _MOST and ecalls[0].count >= _MOST * kind.count:
        yield f"{ecalls[0].function.label} holds {units.percent(share)} of the enclave's time."


def _dispatcher(kind: RequestKind) -> Iterator[str]:
    if not kind.is_dispatcher:
        return
    main, *others = kind.variants[:_LEADERS]
    rest = [f"{units.duration(each.total_ns)} {variant_name(each, kind)}" for each in others]
    yield (
        f"{kind.function.label} does several jobs: {units.percent(main.share)} of its time is in "
        f"{units.counted(main.count, 'call')} {variant_name(main, kind)}; "
        f"then {units.listed(rest)}."
    )
