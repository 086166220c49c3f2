"""Names the enclave functions behind a finding's ocalls, where functions were recorded."""

from dataclasses import replace
from itertools import takewhile

from sgxperf import units
from sgxperf.analysis.functions.result import Frame, FunctionProfile, OcallCause
from sgxperf.analysis.topics import Analysis
from sgxperf.rulekit import Finding

_OCALLS_EXPLAINED = 3
_CAUSES_NAMED = 3
_CHAIN_LENGTH = 6
_OUTSTANDING_SHARE = 0.05


def with_causes(finding: Finding, analysis: Analysis) -> Finding:
    causes = analysis.functions.causes if analysis.functions else {}
    ocalls = [causes[id_] for id_ in finding.function_ids if id_ in causes][:_OCALLS_EXPLAINED]
    if not ocalls:
        return finding
    names = dict.fromkeys(cause.frame.name for each in ocalls for cause in each[:_CAUSES_NAMED])
    evidence = (*finding.evidence, *map(_sentence, ocalls))
    return replace(finding, evidence=evidence, caused_by=tuple(names))


def costliest_function(profile: FunctionProfile | None) -> str | None:
    if not profile or not profile.methods or not profile.total_ns:
        return None
    method = profile.methods[0]
    share = profile.share(method.figures.own_ns)
    if share < _OUTSTANDING_SHARE:
        limit = units.percent(_OUTSTANDING_SHARE)
        return f"No function stands out: the own time of each is under {limit} of the profile."
    return f"{_located(method.frame)} has the most own time: {units.percent(share)} of the profile."


def _sentence(causes: tuple[OcallCause, ...]) -> str:
    first = causes[0]
    text = f"{first.path.frame.name} is made by {_located(first.frame)}"
    outwards = first.path.frames[-2::-1]
    if callers := [f.brief_name for f in takewhile(lambda f: f.is_function, outwards)][1:]:
        skipped = ["…"] if len(callers) > _CHAIN_LENGTH else []
        how = "reached" if first.path.figures.calls == first.calls else "for instance"
        text += f", {how} through {' > '.join(skipped + callers[:_CHAIN_LENGTH][::-1])}"
    if len(causes) > 1:
        others = units.listed([_located(cause.frame) for cause in causes[1:]], _CAUSES_NAMED)
        share = units.percent(first.calls / sum(cause.calls for cause in causes))
        text += f" ({share} of the calls), and by {others}"
    return f"{text}."


def _located(frame: Frame) -> str:
    return f"{frame.brief_name} ({frame.short_source})" if frame.file else frame.brief_name
