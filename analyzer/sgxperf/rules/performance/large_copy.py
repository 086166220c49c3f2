"""A large buffer that is copied on every call.

For an [in] or [out] buffer, the bridge allocates memory on the other side and copies or clears all
of it, however little is used. Only sizes that the EDL fixes are known, as argument values are never
recorded; for the same reason there is no forecast. It needs --edl.

Pass the length that is really used, and copy in one direction where that is enough.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from sgxperf import units
from sgxperf.edl.model import Parameter, Type
from sgxperf.rulekit import Advice, Context, Proposal, Rule, Weight, code_changes

RULE = Rule(
    __name__,
    order=110,
    depends_on_scheduling=False,
    needs_true_timings=True,
    weights={"large-copy.bytes": Weight(16_384, "a copied buffer of this size is large")},
    needs_interface="parameters",
)

_TYPE_BYTES = {
    8: re.compile(r".*\b(long|double|u?int64_t|s?size_t|u?intptr_t)\b.*"),
    2: re.compile(r".*\b(short|u?int16_t)\b.*"),
    4: re.compile(r".*\b(int|float|u?int32_t|wchar_t)\b.*|unsigned"),
}
_ADVICE = (
    Advice("shrink", "Pass the length that is used, and copy in one direction if that is enough."),
    Advice(
        "share",
        "Leave the data in host memory, and pass a user_check pointer.",
        "The host can then read and change the data, and the enclave must check the pointer.",
    ),
)


def find(context: Context) -> Iterator[Proposal]:
    for call in context.calls.values():
        if not call.declaration or call.id in context.sdk_ids:
            continue
        parameters = call.declaration.parameters
        largest = max(parameters, key=_copied_bytes, default=None)
        if not largest or _copied_bytes(largest) < max(context.weights["large-copy.bytes"], 1):
            continue
        size, both_ways = _copied_bytes(largest), largest.attributes.direction == "in,out"
        finding = context.about_calls(
            RULE,
            [call],
            title=f"{call.name} copies {units.size(size)} on every call",
            evidence=(
                f"Over {units.counted(call.count, 'call')}, the bridge copied "
                f"{units.size(size * call.count * (1 + both_ways))} for {largest.name}.",
            ),
            advice=_ADVICE,
            change=code_changes.edited(call.declaration, parameters=_sized(parameters, largest)),
            minor=call.count < context.min_calls,
        )
        yield Proposal(finding)


def _copied_bytes(parameter: Parameter) -> int:
    """At least this much; 0 where the caller decides. An unknown type counts as one byte."""
    size, count = parameter.attributes.size, parameter.attributes.count
    if not parameter.attributes.direction or isinstance(size, str) or isinstance(count, str):
        return 0
    base = parameter.type.base
    item = size or next((n for n, names in _TYPE_BYTES.items() if names.fullmatch(base)), 1)
    return item * (count or 1) * math.prod(parameter.array_bounds)


def _sized(parameters: tuple[Parameter, ...], buffer: Parameter) -> tuple[Parameter, ...]:
    length = Parameter(f"{buffer.name}_bytes", Type("size_t"))
    pointer = replace(
        buffer,
        type=replace(buffer.type, pointer_depth=1) if buffer.array_bounds else buffer.type,
        array_bounds=(),
        attributes=replace(buffer.attributes, size=length.name, count=None),
    )
    return tuple(new for p in parameters for new in ((pointer, length) if p is buffer else (p,)))
