"""Copying a call's buffers across the boundary takes much of the time.

The bridges copy each [in] and [out] buffer whole, and clear an [out] buffer first. That counts as
work inside the ecall. With `record --stacks`, the samples in the bridges measure it. Without, it is
estimated from the bytes that each ocall marshalled, or that the EDL fixes for an ecall, and is
never more than the ecall's own time.

Pass only what is used. There is no forecast, as the trace does not show how much that is. But the
SDK copies to the host byte by byte unless both addresses are multiples of 8, which is hundreds of
times slower: where the samples show that, the forecast is for aligning the buffer. It copies
each argument of under 8 bytes in that way too, which counts where no rule on transitions removes
those calls. The copies of several calls are one finding.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.edl.model import Parameter
from sgxperf.grouping import grouped
from sgxperf.rulekit import Advice, Context, Proposal, Rule, Weight, work
from sgxperf.rulekit.code_changes import variable_length
from sgxperf.rulekit.copies import copy_less, fixed_bytes

RULE = Rule(
    __name__,
    order=105,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights={
        **work.WORK,
        "marshalling.call_ns": Weight(5_000, "a call's copies are costly if they take this long"),
    },
    gated_as="warning",
)

_ALIGN = Advice(
    "align", "Align each buffer of the call to 8 bytes, and make its length a multiple of 8."
)
_WIDEN = Advice(
    "align",
    "Declare each number as a 64-bit type in the EDL, and make each buffer's length a multiple "
    "of 8.",
)
_NEARLY_ALL = 0.9
_NAMED_SHARE = 0.05


class _Copies(NamedTuple):
    """Those of one call. The times are by the ecall that holds them."""

    call: CallStats
    stake_ns: dict[int, float]
    bytewise_ns: dict[int, float]  # empty unless that is most of it


def find(context: Context) -> Iterator[Proposal]:
    costly = sorted(_costly(context), key=lambda each: -context.waited_for_ns(each.stake_ns))
    for is_unaligned in (True, False):
        own = [each for each in costly if bool(each.bytewise_ns) == is_unaligned]
        if work.matters(work.added_up(each.stake_ns for each in own), context):
            yield _proposal(own, context)
    yield from _narrow_arguments({each.call.id for each in costly}, context)


def _narrow_arguments(costly_ids: set[int], context: Context) -> Iterator[Proposal]:
    uses = work.activities(context).of("bytewise-passing")
    small_ids = context.ordinary.keys() - costly_ids - context.sdk_ids
    by_ocall = grouped((id_, use) for use in uses if (id_ := use.place.ocall_id) in small_ids)
    times_ns = work.time_of([use for own in by_ocall.values() for use in own], context)
    if not work.matters(times_ns, context):
        return
    own_ns = {id_: sum(use.own_ns for use in own) for id_, own in by_ocall.items() if id_}
    least_ns = _NAMED_SHARE * sum(own_ns.values())
    calls = [call for call in work.largest(own_ns, context) if own_ns[call.id] >= least_ns]
    share = units.percent(work.share_of_run(times_ns, context))
    finding = context.about_calls(
        RULE,
        calls,
        title=f"Widen the arguments of {work.names(calls)} to 8 bytes",
        headline=f"Writing the arguments of {work.names(calls)} to the host, byte by byte, takes "
        f"{share} of {context.judged_words}.",
        evidence=("The SDK puts fences around each byte that is not part of an aligned word.",),
        advice=(_WIDEN,),
    )
    changes = {call.id: call.transitions for call in calls}
    yield Proposal(finding, changes=changes, precedence=3, stake_ns=times_ns, saves_ns=times_ns)


def _costly(context: Context) -> Iterator[_Copies]:
    sorted_out = work.activities(context)
    uses = sorted_out.of("passing", "bytewise-passing")
    sampled = grouped((use.place.ocall_id or use.place.ecall_id, use) for use in uses)
    for call in context.calls.values():
        if call.id in context.sdk_ids:
            continue
        own, bytewise_ns = sampled.get(call.id, []), {}
        if sorted_out.is_sampled:
            stake_ns = work.time_of(own, context)
            bytewise = [use for use in own if use.place.activity == "bytewise-passing"]
            bytewise_ns = work.time_of(bytewise, context)
            running_ns = float(sum(use.own_ns for use in own))
        else:
            running_ns, stake_ns = _estimated(call, context)
        if stake_ns and running_ns >= context.weights["marshalling.call_ns"] * call.count:
            is_unaligned = 2 * sum(bytewise_ns.values()) > sum(stake_ns.values())
            yield _Copies(call, stake_ns, bytewise_ns if is_unaligned else {})


def _buffers(call: CallStats) -> list[Parameter]:
    """Those that can be large, by what the EDL tells."""
    parameters = call.declaration.parameters if call.declaration else ()
    largest = max(parameters, key=fixed_bytes, default=None)
    variable = [p for p in parameters if variable_length(p)]
    if largest and fixed_bytes(largest) >= (1024 if variable else 1):
        return [largest, *variable]
    return variable


def _bytes_per_call(call: CallStats, context: Context) -> int | None:
    if (sizes := context.analysis.costs.sizes.get(call.id)) and sizes.mean_bytes is not None:
        return sizes.mean_bytes
    parameters = call.declaration.parameters if call.declaration else ()
    if any(map(variable_length, parameters)):
        return None
    return sum(map(fixed_bytes, parameters)) or None


def _estimated(call: CallStats, context: Context) -> tuple[float, dict[int, float]]:
    """The processor time of all its copies, and the time that they take in each ecall."""
    if not (size := _bytes_per_call(call, context)):
        return 0, {}
    rates = context.runtime.work.ns_per_byte[call.kind]
    declared = [rates[way] for p in _buffers(call) if (way := p.attributes.direction)]
    call_ns = size * max(declared or rates.values())
    counts = {edge.parent_id: edge.count for edge in context.parents[call.id]}
    counts = {call.id: call.count - call.failed} if call.kind == "ecall" else counts
    times_ns = {
        id_: work.elapsed_ns(count * call_ns, context.calls[id_], context)
        for id_, count in counts.items()
    }
    return min(call_ns * call.count, sum(times_ns.values())), times_ns


def _proposal(copies: Sequence[_Copies], context: Context) -> Proposal:
    stake_ns = work.added_up(each.stake_ns for each in copies)
    least_ns = _NAMED_SHARE * sum(stake_ns.values())
    main, *others = copies
    calls = [main.call, *(each.call for each in others if sum(each.stake_ns.values()) >= least_ns)]
    buffers = [p.name for p in _buffers(main.call)] if len(calls) == 1 else []
    what = f"{units.listed(buffers, 3) or 'the buffers'} of {work.names(calls)}"
    share, is_sampled = work.share_of_run(stake_ns, context), work.activities(context).is_sampled
    amount = units.percent(share)
    if not is_sampled:
        amount = "nearly all" if share >= _NEARLY_ALL else f"about {amount}"
    evidence = [_per_call(main, context)]
    if main.bytewise_ns:
        evidence.append("Most of that is the SDK's byte-by-byte copy of what is not aligned.")
    elif not is_sampled:
        evidence.append(f"That is a rough estimate: {work.more_samples(context)} would measure it.")
    if not main.call.declaration:
        evidence.append("--edl names the buffers.")
    finding = context.about_calls(
        RULE,
        calls,
        title=f"Align {what}" if main.bytewise_ns else f"Copy less in {work.names(calls)}",
        headline=f"Copying {what} across the boundary takes {amount} of {context.judged_words}.",
        evidence=tuple(evidence),
        advice=(_ALIGN,) * bool(main.bytewise_ns) + copy_less(_buffers(main.call)),
    )
    saves_ns = work.added_up(each.bytewise_ns for each in copies)
    return Proposal(finding, stake_ns=stake_ns, saves_ns=saves_ns)


def _per_call(copies: _Copies, context: Context) -> str:
    call = copies.call
    each = units.duration(sum(copies.stake_ns.values()) / call.count)
    if size := _bytes_per_call(call, context):
        total = units.size(size * call.count)
        return f"{call.name} passes {units.size(size)} a call in {each}, and {total} in all."
    return f"The copies take {each} for each of {units.counted(call.count, 'call')} of {call.name}."
