"""The program's own functions, in the JSON report."""

from sgxperf.analysis.functions.result import (
    Drowning,
    Figures,
    FunctionProfile,
    HookedProfile,
    OcallCause,
    SampledProfile,
)
from sgxperf.render.json.document import Object
from sgxperf.render.text import function_words


def methods(profile: HookedProfile) -> Object:
    return {
        "calls": profile.calls,
        "total_ns": profile.total_ns,
        "clock": " and ".join(profile.clocks),
        "hook_cost_ns": profile.hook_cost_ns,
        "hooks_ns": profile.hooks_ns,
        "lost_calls": profile.lost_calls,
        "lost_events": profile.lost_events,
        "drowning": profile.drowning and _drowning(profile.drowning),
        **_tree(profile),
    }


def stacks(profile: SampledProfile) -> Object:
    return {
        "total_ns": profile.total_ns,
        "samples": profile.samples,
        "sampled_ns": profile.sampled_ns,
        "guessed_samples": profile.guessed_samples,
        "cut_samples": profile.cut_samples,
        "unmeasured_samples": profile.unmeasured_samples,
        "ocalls": profile.ocalls,
        "ocall_stacks": profile.ocall_stacks,
        "cut_ocall_stacks": profile.cut_ocall_stacks,
        "unmeasured_ocall_stacks": profile.unmeasured_ocall_stacks,
        "cpu_ns": profile.cpu_ns,
        "unsampled_ns": profile.unsampled_ns,
        "gaps": [{"image": gap.image, "reason": gap.reason} for gap in profile.gaps],
        **_tree(profile),
    }


def origin(cause: OcallCause) -> Object:
    return {
        "call": cause.path.frame.name,
        "function": cause.frame.name,
        "lines": [{"file": line.file, "line": line.line} for line in cause.lines],
        "calls": cause.calls,
        "share": cause.share,
        "share_margin": cause.share_margin,
        "guessed": cause.is_mostly_guessed,
        "paths": [
            {
                "callers": [frame.name for frame in route.callers],
                "is_whole": route.is_whole,
                "calls": route.calls,
                "share": route.share,
                "share_margin": route.share_margin,
            }
            for route in cause.routes
        ],
    }


def _drowning(found: Drowning) -> Object:
    return {
        "functions": [frame.name for frame in found.culprits],
        "calls": found.calls,
        "hooks_ns": found.hooks_ns,
        "command": function_words.drowning(found)[1] or None,
        "to_mark": [frame.name for frame in found.to_mark],
    }


def _tree(profile: FunctionProfile) -> Object:
    positions = {path: position for position, path in enumerate(profile.paths)}

    def if_sampled(**keys: object) -> Object:
        return keys if profile.is_sampled else {}

    def figures(each: Figures) -> Object:
        return {
            "calls": each.calls,
            "own_ns": each.own_ns,
            "total_ns": each.total_ns,
            **if_sampled(
                samples=each.samples,
                own_margin_ns=each.own_margin_ns,
                total_margin_ns=each.total_margin_ns,
                guessed_ns=each.guessed_ns,
            ),
        }

    return {
        "notes": list(function_words.notes(profile)),
        "functions": [
            {
                "kind": method.frame.kind,
                "name": method.frame.name,
                "module": method.frame.module,
                "file": method.frame.file,
                "line": method.frame.line,
                **figures(method.figures),
                **if_sampled(
                    inlined=method.is_inlined,
                    lines=[
                        {
                            "file": line.source.file,
                            "line": line.source.line,
                            "own_ns": line.own_ns,
                            "own_margin_ns": line.own_margin_ns,
                        }
                        for line in method.lines
                    ],
                ),
                "threads": [
                    {"thread_id": thread_id, **figures(each)}
                    for thread_id, each in sorted(method.by_thread.items())
                ],
            }
            for method in profile.methods
        ],
        "paths": [
            {
                "parent": positions[path.parent] if path.parent else None,
                "kind": path.frame.kind,
                "name": path.frame.name,
                **figures(path.figures),
                **if_sampled(inlined=path.is_inlined),
            }
            for path in profile.paths
        ],
    }
