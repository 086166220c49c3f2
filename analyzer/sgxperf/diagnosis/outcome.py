"""Did it work? The sentences with which the verdict opens if not."""

from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.rulekit import Context, Finding


def urgent_sentences(findings: Sequence[Finding], context: Context) -> Iterator[str]:
    urgent = [finding for finding in findings if finding.urgent and not finding.minor]
    if failing := [finding for finding in urgent if finding.rule.gated_as == "failures"]:
        calls = [context.calls[id_] for id_ in {i for f in failing for i in f.function_ids}]
        failed = sum(call.failed for call in calls)
        made = units.counted(sum(call.count for call in calls), "call")
        yield f"{failed:,} of {made} failed: {units.listed([f.title for f in failing], 2)}."
    if titles := [finding.title for finding in urgent if finding.rule.gated_as != "failures"]:
        yield f"{units.listed(titles, 2)}."
