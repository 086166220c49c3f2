"""The report as JSON. analysis.schema.json describes it."""

import dataclasses
import io
import json
from collections.abc import Mapping
from typing import Any

from sgxperf.analysis.result import (
    Breakdown,
    CallStats,
    DirectEdge,
    ImageSummary,
    IndirectEdge,
    Latency,
    ThreadSummary,
)
from sgxperf.render.json_methods import methods_document
from sgxperf.rules.finding import Finding, Report

# Raised when a key is removed or changes its meaning.
SCHEMA_VERSION = 1

_Object = dict[str, Any]


def render_json(report: Report) -> str:
    analysis = report.analysis
    names = {call.id: call.name for call in analysis.calls}
    document = {
        "schema_version": SCHEMA_VERSION,
        "trace": analysis.trace_path,
        "selection": analysis.selection,
        "verdict": report.verdict,
        "complete": analysis.completeness.is_complete,
        "lost_events": analysis.completeness.lost_events,
        "completeness": analysis.completeness,
        "not_measured": analysis.not_measured,
        "warnings": analysis.warnings,
        "environment": analysis.environment,
        "start_ns": analysis.start_ns,
        "end_ns": analysis.end_ns,
        "attach_ns": analysis.attach_ns,
        "stall_ns": analysis.stall_ns,
        "run_ns": analysis.run_ns,
        "first_call_ns": analysis.first_call_ns,
        "transition": {
            **vars(analysis.transition),
            "is_projection": analysis.transition.is_projection,
        },
        "breakdown": _breakdown(analysis.breakdown),
        "findings": [_finding(finding) for finding in report.findings],
        "combined_forecast": report.combined,
        "calls": [_call(call) for call in report.calls],
        "direct_edges": [_edge(edge, names) for edge in analysis.direct_edges],
        "indirect_edges": [_edge(edge, names) for edge in analysis.indirect_edges],
        "synchronisation": analysis.synchronisation,
        "threads": [_thread(thread) for thread in analysis.threads],
        "signals": analysis.signals,
        "phases": analysis.phases,
        "enclaves": analysis.enclaves,
        "images": [_image(image) for image in analysis.images],
        "paging": analysis.paging,
        "runtime_calls": analysis.runtime_calls,
        "methods": methods_document(analysis.methods),
        "working_set": analysis.working_set,
    }
    text = io.StringIO()  # json.dumps would hold each token as a string of its own
    json.dump(document, text, indent=2, default=vars, allow_nan=False)
    return text.getvalue()


def _breakdown(breakdown: Breakdown) -> _Object:
    return {**vars(breakdown), "total_ns": breakdown.total_ns}


def _thread(thread: ThreadSummary) -> _Object:
    return {**vars(thread), "breakdown": thread.breakdown and _breakdown(thread.breakdown)}


def _finding(finding: Finding) -> _Object:
    return {
        **vars(finding),
        "advice": list(dict.fromkeys(advice.word for advice in finding.advice)),
        "advice_details": finding.advice,
        "saving_ns": finding.saving_ns,
    }


def _call(call: CallStats) -> _Object:
    figures = dict.fromkeys(field.name for field in dataclasses.fields(Latency))
    figures.update(vars(call.latency) if call.latency else {})
    timed = figures.pop("count") or 0
    head = {"name": call.name, "kind": call.kind, "count": call.count, "timed": timed}
    rest = {key: value for key, value in vars(call).items() if key != "latency"}
    return {
        **head,
        **figures,
        **rest,
        "declaration": call.declaration and call.declaration.declaration(),
    }


def _edge(edge: DirectEdge | IndirectEdge, names: Mapping[int, str]) -> _Object:
    return {"parent": names[edge.parent_id], "child": names[edge.child_id], **vars(edge)}


def _image(image: ImageSummary) -> _Object:
    shown = ("id", "name", "path", "instances", "tcs_count", "tcs_max", "tcs_policy")
    edl = image.interface and str(image.interface.path)
    return {**{key: getattr(image, key) for key in shown}, "edl": edl}
