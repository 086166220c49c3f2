"""The words of the view of requests."""

from sgxperf import units
from sgxperf.analysis.requests.result import CallUse, RequestKind, Requests, SlowGroup, Variant
from sgxperf.render.text.run_words import PARTS
from sgxperf.rulekit.request_sentences import (
    difference,
    mean_count,
    ordinal,
    site_name,
    transitions,
    variant_name,
)

__all__ = ["difference", "mean_count", "transitions"]

# Starting and joining a thread sleep in the same way as a lock does.
_PARTS = PARTS | {"lock-waits": "waiting for other threads"}


def basis(kind: RequestKind) -> str:
    """What was taken as a request."""
    count, name = f"{kind.count:,}", kind.function.label
    return {
        "ecall": f"{units.counted(kind.count, 'call')} of {name}",
        "named": f"{count}, one for each {name}",
        "bursts": f"{count} bursts of ecalls with one {name} each; --per names another",
        "loop": f"{count}, from one {name} to the next; --per names another",
    }[kind.basis]


def cost(kind: RequestKind) -> str:
    shares = sorted(kind.part_shares.items(), key=lambda part: -part[1])
    parts = [f"{units.percent(share)} {_PARTS[part]}" for part, share in shares if share >= 0.01]
    where = f": {', '.join(parts)}" if parts else ""
    return f"{units.duration(kind.mean_ns)} and {transitions(kind)} each{where}."


def use(call: CallUse) -> str:
    return f"{call.function.label} {units.percent(call.share)} ({mean_count(call.calls)}×)"


def standout(kind: RequestKind, call: CallUse) -> str:
    found = kind.details.standouts.get(call.function.id) if kind.details else None
    if not found or found.others_mean_ns is None:
        return ""
    which = f"the {ordinal(found.position)}" if found.position else "one"
    return f"{which} takes {units.duration(found.mean_ns)}"


def slow(group: SlowGroup) -> str:
    slow_time, typical_time = map(units.duration, group.time_ns)
    site = f" from {site_name(group.site)}" if group.site else ""
    return f"{group.count:,} slow{site}, {slow_time} against {typical_time}: {difference(group)}."


def ocalls(variant: Variant) -> str:
    uses = [f"{mean_count(each.calls)} {each.function.label}" for each in variant.ocalls]
    return units.listed(uses) or "none"


def variant_with_ocalls(variant: Variant, kind: RequestKind) -> str:
    name = variant_name(variant, kind)
    is_alone_there = sum(other.site == variant.site for other in kind.variants) == 1
    made = units.listed([each.function.label for each in variant.ocalls], 2)
    return f"{name}, with {made}" if variant.site and is_alone_there and made else name


def place(variant: Variant) -> str:
    return site_name(variant.site) if variant.site else "not measured"


def sampling(kind: RequestKind) -> str:
    if not (kind.details and kind.details.is_sampled):
        return ""
    return f"Single requests are estimated from {kind.details.examined:,}, the slowest among them."


def interface(requests: Requests) -> str:
    """The figures with which the sgx-perf paper sums a program up."""
    used, short = [], []
    for kind, each in requests.interface.items():
        if each.declared:
            used.append(f"{each.used:,} of {units.counted(each.declared, kind)}")
        elif each.used:
            used.append(units.counted(each.used, kind))
        if each.short_share is not None:
            short.append(f"{units.percent(each.short_share)} of {kind}s")
    under = f"; {units.listed(short)} last under 10 µs" if short else ""
    return f"Uses {units.listed(used)}{under}."
