"""The `methods` key of the JSON report."""

from typing import Any

from sgxperf.analysis.method_profile import Figures, MethodProfile


def methods_document(profile: MethodProfile | None) -> dict[str, Any] | None:
    if not profile:
        return None
    positions = {path: position for position, path in enumerate(profile.paths)}
    facts = ("calls", "total_ns", "clock", "hook_cost_ns", "hooks_ns", "lost_calls", "lost_events")
    return {
        **{name: getattr(profile, name) for name in facts},
        "notes": profile.notes,
        "functions": [
            {
                **vars(method.frame),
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
