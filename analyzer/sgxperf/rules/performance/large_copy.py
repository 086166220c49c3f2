"""A large buffer that is copied on every call.

For an [in] or [out] buffer, the bridge allocates memory on the other side and copies or clears all
of it, however little is used. This rule goes by the sizes that the EDL fixes, so it is the same in
every run, and needs --edl. `marshalling` tells what the copies cost, whatever their size.

Pass the length that is really used, and copy in one direction where that is enough.
"""

from collections.abc import Iterator
from dataclasses import replace

from sgxperf import units
from sgxperf.edl.model import Parameter, Type
from sgxperf.rulekit import Context, Proposal, Rule, Weight, code_changes
from sgxperf.rulekit.copies import copy_less, fixed_bytes

RULE = Rule(
    __name__,
    order=110,
    depends_on_scheduling=False,
    needs_true_timings=True,
    weights={"large-copy.bytes": Weight(16_384, "a copied buffer of this size is large")},
    needs_interface="parameters",
)


def find(context: Context) -> Iterator[Proposal]:
    for call in context.calls.values():
        if not call.declaration or call.id in context.sdk_ids:
            continue
        parameters = call.declaration.parameters
        largest = max(parameters, key=fixed_bytes, default=None)
        if not largest or fixed_bytes(largest) < max(context.weights["large-copy.bytes"], 1):
            continue
        size, both_ways = fixed_bytes(largest), largest.attributes.direction == "in,out"
        finding = context.about_calls(
            RULE,
            [call],
            title=f"{call.name} copies {units.size(size)} on every call",
            evidence=(
                f"Over {units.counted(call.count, 'call')}, the bridge copied "
                f"{units.size(size * call.count * (1 + both_ways))} for {largest.name}.",
            ),
            advice=copy_less([largest]),
            change=code_changes.edited(call.declaration, parameters=_sized(parameters, largest)),
            minor=call.count < context.min_calls,
        )
        yield Proposal(finding)


def _sized(parameters: tuple[Parameter, ...], buffer: Parameter) -> tuple[Parameter, ...]:
    length = Parameter(f"{buffer.name}_bytes", Type("size_t"))
    pointer = replace(
        buffer,
        type=replace(buffer.type, pointer_depth=1) if buffer.array_bounds else buffer.type,
        array_bounds=(),
        attributes=replace(buffer.attributes, size=length.name, count=None),
    )
    return tuple(new for p in parameters for new in ((pointer, length) if p is buffer else (p,)))
