"""An ocall buffer whose size has no bound.

The bridge puts an ocall's buffers on the host thread's stack, usually 8 MiB and often less. A size
or a string that the enclave does not limit can overflow it, which kills the program.

Limit the size in the enclave, and send larger data in pieces. The EDL cannot show whether the code
does so already, so the finding is minor. It needs --edl.
"""

from collections.abc import Iterator

from sgxperf.analysis import units
from sgxperf.edl.model import Parameter
from sgxperf.rules.context import Context, Proposal, about_entries
from sgxperf.rules.finding import Advice, Change

WEIGHT_GROUPS = ()

_BOUND = Advice("bound", "Limit the size in the enclave, and send larger data in pieces.")


def find(context: Context) -> Iterator[Proposal]:
    for _, entry in context.own_entries():
        if entry.kind != "ocall" or not entry.declaration:
            continue
        parameters = entry.declaration.parameters
        if lengths := {p.name: length for p in parameters if (length := variable_length(p))}:
            call = f"{entry.name}({', '.join(p.name for p in parameters)});"
            within = " && ".join(f"{n} <= LIMIT" for n in dict.fromkeys(lengths.values()))
            yield about_entries(
                "unbounded-buffer",
                "reliability",
                [entry],
                title=f"{entry.name} puts a buffer of any size on the host's stack",
                evidence=(f"The EDL sets no limit for {units.listed(list(lengths))}.",),
                advice=(_BOUND,),
                change=Change(call, f"if ({within}) {call}"),
                minor=True,
            )


def variable_length(parameter: Parameter) -> str | None:
    """The C expression that decides how much is copied, unless that is constant."""
    attributes = parameter.attributes
    if not attributes.direction:
        return None
    if attributes.string or attributes.wstring:
        return f"{'strlen' if attributes.string else 'wcslen'}({parameter.name})"
    names = [name for name in (attributes.size, attributes.count) if isinstance(name, str)]
    return " * ".join(names) or None
