"""Requests in the JSON report."""

from sgxperf.analysis.requests.result import (
    CallUse,
    Contrast,
    Details,
    InterfaceUse,
    RequestKind,
    Requests,
    SlowGroup,
    Standout,
    Variant,
)
from sgxperf.render.json.calls import call_site
from sgxperf.render.json.document import Object
from sgxperf.render.text import request_words


def requests(found: Requests) -> Object:
    return {
        "unit": found.unit and _kind(found.unit),
        "ecalls": [_kind(kind) for kind in found.ecalls],
        "ecall_use": _interface_use(found.interface["ecall"]),
        "ocall_use": _interface_use(found.interface["ocall"]),
    }


def _interface_use(use: InterfaceUse) -> Object:
    return {"used": use.used, "declared": use.declared, "short_share": use.short_share}


def _kind(kind: RequestKind) -> Object:
    return {
        "name": kind.function.label,
        "function_id": kind.function.id,
        "basis": kind.basis,
        "count": kind.count,
        "transitions": kind.transitions,
        "total_ns": kind.total_ns,
        "mean_ns": round(kind.mean_ns),
        "median_ns": kind.spread and kind.spread.median_ns,
        "p99_ns": kind.spread and kind.spread.p99_ns,
        "max_ns": kind.spread and kind.spread.max_ns,
        "inside_ns": round(kind.parts_ns["inside"]),
        "transitions_ns": round(kind.parts_ns["transitions"]),
        "ocall_work_ns": round(kind.parts_ns["ocall-work"]),
        "lock_waits_ns": round(kind.parts_ns["lock-waits"]),
        "calls": [_use(use) for use in kind.calls],
        "details": kind.details and _details(kind.details),
    }


def _use(use: CallUse) -> Object:
    return {
        "name": use.function.label,
        "function_id": use.function.id,
        "calls": use.calls,
        "own_ns": round(use.own_ns),
    }


def _details(details: Details) -> Object:
    return {
        "examined": details.examined,
        "sampled": details.is_sampled,
        "transitions_p5": details.usual_transitions[0],
        "transitions_p95": details.usual_transitions[1],
        "slow": [_slow(group) for group in details.slow],
        "variants": [_variant(variant) for variant in details.variants],
        "standouts": [_standout(standout) for standout in details.standouts.values()],
    }


def _contrast(pair: Contrast) -> Object:
    return {"slow": pair.slow, "typical": pair.typical}


def _slow(group: SlowGroup) -> Object:
    return {
        "cause": group.cause,
        "difference": request_words.difference(group),
        "count": group.count,
        "time_ns": _contrast(group.time_ns),
        "excess_total_ns": group.excess_total_ns,
        "share": group.share,
        "name": group.function.label,
        "function_id": group.function.id,
        "calls": _contrast(group.calls),
        "own_ns": _contrast(group.own_ns),
        "blocked_ns": group.blocked_ns,
        "threads": _contrast(group.threads),
        "first_of": group.first,
        "telltale": group.telltale and group.telltale.label,
        "site": group.site and call_site(group.site),
        "hot_function": group.hot_frame and group.hot_frame.name,
        "hot_share": group.hot_share,
        "in_constructors": group.is_in_constructors,
    }


def _variant(variant: Variant) -> Object:
    return {
        "site": variant.site and call_site(variant.site),
        "ocalls": [_use(use) for use in variant.ocalls],
        "count": variant.count,
        "median_ns": variant.median_ns,
        "total_ns": variant.total_ns,
    }


def _standout(standout: Standout) -> Object:
    return {
        "name": standout.function.label,
        "function_id": standout.function.id,
        "calls": standout.calls,
        "position": standout.position,
        "mean_ns": standout.mean_ns,
        "others_mean_ns": standout.others_mean_ns,
    }
