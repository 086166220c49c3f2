"""The buffers that a call's bridges copy."""

import math
import re
from collections.abc import Sequence

from sgxperf.edl.model import Parameter
from sgxperf.rulekit.finding import Advice

_TYPE_BYTES = {
    8: re.compile(r".*\b(long|double|u?int64_t|s?size_t|u?intptr_t)\b.*"),
    2: re.compile(r".*\b(short|u?int16_t)\b.*"),
    4: re.compile(r".*\b(int|float|u?int32_t|wchar_t)\b.*|unsigned"),
}
_SHARE = Advice(
    "share",
    "Leave the data in host memory, and pass a user_check pointer.",
    "The host can then read and change the data, and the enclave must check the pointer.",
)


def copy_less(buffers: Sequence[Parameter]) -> tuple[Advice, ...]:
    """Without `buffers`, as when there is no EDL, the advice has to fit any direction."""
    text = "Pass only the length that is used"
    directions = {buffer.attributes.direction for buffer in buffers}
    if not buffers or "in,out" in directions:
        text += ", and copy in one direction if that is enough"
    elif answer := next((each for each in buffers if each.attributes.direction == "out"), None):
        text = (
            f"All of {answer.name} is cleared and copied, however little of it is filled. Size it "
            "for the usual answer, and ask again when that is too small"
        )
    return Advice("shrink", f"{text}."), _SHARE


def fixed_bytes(parameter: Parameter) -> int:
    """At least this much; 0 where the caller decides. An unknown type counts as one byte."""
    size, count = parameter.attributes.size, parameter.attributes.count
    if not parameter.attributes.direction or isinstance(size, str) or isinstance(count, str):
        return 0
    base = parameter.type.base
    item = size or next((n for n, names in _TYPE_BYTES.items() if names.fullmatch(base)), 1)
    return item * (count or 1) * math.prod(n for n in parameter.array_bounds if isinstance(n, int))
