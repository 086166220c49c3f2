"""The program's own functions, in the JSON report."""

from sgxperf.analysis.functions.result import Figures, FunctionProfile
from sgxperf.render.json.document import Object
from sgxperf.render.text import function_words


def methods(profile: FunctionProfile) -> Object:
    positions = {path: position for position, path in enumerate(profile.paths)}
    return {
        "calls": profile.calls,
        "total_ns": profile.total_ns,
        "clock": " and ".join(profile.clocks),
        "hook_cost_ns": profile.hook_cost_ns,
        "hooks_ns": profile.hooks_ns,
        "lost_calls": profile.lost_calls,
        "lost_events": profile.lost_events,
        "notes": list(function_words.notes(profile)),
        "functions": [
            {
                "kind": method.frame.kind,
                "name": method.frame.name,
                "module": method.frame.module,
                "file": method.frame.file,
                "line": method.frame.line,
                **_figures(method.figures),
                "threads": [
                    {"thread_id": thread_id, **_figures(figures)}
                    for thread_id, figures in sorted(method.by_thread.items())
                ],
            }
            for method in profile.methods
        ],
        "paths": [
            {
                "parent": positions[path.parent] if path.parent else None,
                "kind": path.frame.kind,
                "name": path.frame.name,
                **_figures(path.figures),
            }
            for path in profile.paths
        ],
    }


def _figures(figures: Figures) -> dict[str, int]:
    return {"calls": figures.calls, "own_ns": figures.own_ns, "total_ns": figures.total_ns}
