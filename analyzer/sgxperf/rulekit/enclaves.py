"""Says which enclave a finding is about, so that no rule has to."""

from dataclasses import replace

from sgxperf import units
from sgxperf.rulekit.context import Context, Proposal

_FILES_NAMED = 3


def with_enclaves(proposal: Proposal, context: Context) -> Proposal:
    finding, trace = proposal.finding, context.analysis.results.scope.trace
    functions = [trace.functions[id_] for id_ in finding.function_ids]
    owners = [(function.label, trace.file_labels[function.image_id]) for function in functions]
    finding = replace(finding, enclave_files=tuple(dict.fromkeys(file for _, file in owners)))
    if owners and len(context.analysis.interface.images) > 1:
        headline = finding.headline and _naming(owners, finding.headline.removesuffix(".")) + "."
        finding = replace(finding, title=_naming(owners, finding.title), headline=headline)
    return replace(proposal, finding=finding)


def _naming(owners: list[tuple[str, str]], words: str) -> str:
    """Of the calls that the words name, or else of all. `owners` pairs a call with its file."""
    if any(file in words for _, file in owners):
        return words
    files = [file for name, file in owners if name in words] or [file for _, file in owners]
    return f"{words} ({units.listed(list(dict.fromkeys(files)), _FILES_NAMED)})"
