"""A pointer marked user_check.

The generated bridge neither checks nor copies it. In an ecall, the host can pass an address inside
the enclave, or change the data after the enclave has checked it. In an ocall, the address may point
at enclave memory that the host cannot read, or reveal its layout.

Review the checks: the whole range must lie outside the enclave (sgx_is_outside_enclave), and each
value must be copied in once before it is used. Or let the bridge copy it. It needs --edl.
"""

from collections.abc import Iterator

from sgxperf.analysis import units
from sgxperf.rules import changes
from sgxperf.rules.context import Context, Proposal, about_entries
from sgxperf.rules.finding import Advice

WEIGHT_GROUPS = ()

_REVIEW = {
    "ecall": "Check the range with sgx_is_outside_enclave, and read each value only once.",
    "ocall": "Check that it points outside the enclave, and distrust what the host writes there.",
}


def find(context: Context) -> Iterator[Proposal]:
    for _, entry in context.own_entries():
        if not (declaration := entry.declaration):
            continue
        if names := [p.name for p in declaration.parameters if p.attributes.user_check]:
            yield about_entries(
                "user-check",
                "security",
                [entry],
                title=f"Review the unchecked pointer{'s' * (len(names) > 1)} of {entry.name}",
                evidence=(f"The bridge neither checks nor copies {units.listed(names)}.",),
                advice=(
                    Advice("review", _REVIEW[entry.kind]),
                    Advice("copy", "Give it a direction and a size, so that the bridge does."),
                ),
                change=changes.with_copied_pointers(declaration),
            )
