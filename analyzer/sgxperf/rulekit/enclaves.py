"""Says which enclave a finding is about, so that no rule has to."""

from dataclasses import replace

from sgxperf import units
from sgxperf.rulekit.context import Context, Proposal

_FILES_NAMED = 3


def with_enclaves(proposal: Proposal, context: Context) -> Proposal:
    finding, trace = proposal.finding, context.analysis.results.scope.trace
    image_ids = dict.fromkeys(trace.functions[id_].image_id for id_ in finding.function_ids)
    files = tuple(trace.file_labels[image_id] for image_id in image_ids)
    finding = replace(finding, enclave_files=files)
    if files and len(context.analysis.interface.images) > 1:
        headline = finding.headline and _naming(files, finding.headline.removesuffix(".")) + "."
        finding = replace(finding, title=_naming(files, finding.title), headline=headline)
    return replace(proposal, finding=finding)


def _naming(files: tuple[str, ...], words: str) -> str:
    if any(file in words for file in files):
        return words
    return f"{words} ({units.listed(files, _FILES_NAMED)})"
