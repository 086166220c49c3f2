"""What the verdict says of requests."""

import re
from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.requests.result import CallUse, RequestKind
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

_LEADERS = 2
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
    kinds = context.analysis.requests.kinds
    if not kinds or kinds[0].total_ns <= _MOST * sum(kind.total_ns for kind in kinds):
        return cause
    kind = kinds[0]
    crossings, time = list(_crossings(kind, context)), list(_time(kind, context))
    tail = list(_tail(first, context))
    if crossings and not (first and first.headline):
        return [*crossings, *time, *cause, *tail]
    return [*cause, *crossings, *time, *tail]


def _tail(first: Finding | None, context: Context) -> Iterator[str]:
    """Is it every call, or a few? Nothing if the leading finding has said so."""
    for kind, group, _ in tails(context):
        is_said = first and of_kind(group.count, kind) in (first.headline or "")
        if not is_said and group.excess_total_ns >= context.weights["slow-requests.least_ns"]:
            yield slow_sentence(group, kind)
        return


def _short_share(use: CallUse, context: Context) -> float:
    call = context.calls.get(use.function.id)
    return call.short_shares.get(10, 0) if call else 0


def _crossings(kind: RequestKind, context: Context) -> Iterator[str]:
    """Only for a request of many ecalls. Findings say enough of one ecall's ocalls."""
    is_wide = kind.basis != "ecall" and kind.transitions >= _MANY_TRANSITIONS
    if not is_wide or sum(use.calls >= _MOST for use in kind.calls) < _MANY_FUNCTIONS:
        return
    short = sum(use.calls * _short_share(use, context) for use in kind.calls)
    short /= sum(use.calls for use in kind.calls)
    if short <= _MOST:
        return
    uses = [use for use in kind.calls if _short_share(use, context) > _MOST]
    leaders = sorted(_families(uses), key=lambda family: -family[1])[:_LEADERS]
    named = [f"{family} ({mean_count(calls)})" for family, calls in leaders if calls >= 1.5]
    led = f", led by {units.listed(named)}" if named else ""
    yield f"A request makes {transitions(kind)}, {units.percent(short)} of them short{led}."


def _families(uses: list[CallUse]) -> Iterator[tuple[str, float]]:
    """Only calls that a request repeats form a family: a library's whole prefix tells nothing."""

    def family(use: CallUse) -> tuple[str, str]:
        prefix = _FAMILY.match(use.function.label) if use.calls >= 1.5 else None
        return use.function.kind, prefix[0] if prefix else use.function.label

    for (kind, prefix), members in grouped((family(use), use) for use in uses).items():
        name = f"the {prefix}* {kind}s" if len(members) > 1 else members[0].function.label
        yield name, sum(use.calls for use in members)


def _time(kind: RequestKind, context: Context) -> Iterator[str]:
    if kind.basis != "ecall":
        # With the ocalls that it makes, since those are its doing.
        ecalls = context.analysis.requests.ecalls
        share = ecalls[0].total_ns / max(sum(e.total_ns for e in ecalls), 1) if ecalls else 0
        if len(ecalls) > 1 and share > _MOST and ecalls[0].count >= _MOST * kind.count:
            yield f"{ecalls[0].function.label} holds {units.percent(share)} of the enclave's time."
    elif len({variant.site for variant in kind.variants}) > 1:
        main = kind.variants[0]
        yield (
            f"{kind.function.label} does several jobs: {units.percent(main.share)} of its time is "
            f"in {units.counted(main.count, 'call')} {variant_name(main, kind)}."
        )
