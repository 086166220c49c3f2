"""Ecalls that were never called.

Each is an entry point that the host could use, and code that must be trusted. Remove those that the
program does not need. This comes from what the run did not do, so record a workload that covers the
program. It is not reported under a selection.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.grouping import grouped
from sgxperf.rulekit import Advice, Change, Context, Proposal, Rule
from sgxperf.rulekit.context import about_entries

RULE = Rule(
    __name__,
    order=180,
    depends_on_scheduling=False,
    needs_true_timings=False,
    needs_whole_run=True,
    gated_as="warning",
)


def find(context: Context) -> Iterator[Proposal]:
    if context.run.selection:
        return
    unused = grouped(
        (image.id, entry)
        for image, entry in context.own_entries()
        if entry.kind == "ecall" and entry.id not in context.calls
        if image.id in context.called_image_ids
    )
    for entries in unused.values():
        names, first = [entry.name for entry in entries], entries[0].declaration
        them, were = ("it", "was") if len(names) == 1 else ("them", "were")
        remove = f"Remove {them} from the EDL, unless other runs need {them}."
        yield about_entries(
            RULE,
            entries,
            title=f"{units.listed(names, 3)} {were} never called",
            evidence=(f"The host can still call {them}.",),
            advice=(Advice("remove", remove, context.workload_caveat()),),
            change=first and Change(first.declaration(), "/* removed */"),
        )
