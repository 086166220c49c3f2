"""The program's own functions in the terminal."""

from sgxperf import units
from sgxperf.analysis.functions.result import FunctionProfile, HookedProfile, MethodStats
from sgxperf.analysis.topics import Analysis
from sgxperf.render.terminal.detail import Detail
from sgxperf.render.terminal.screen import Screen, Span
from sgxperf.render.text import function_words

_OCALLS_SHOWN = 3
_LINES_SHOWN = 3
_WITH_LINES = 2  # functions
_NOTABLE_SHARE = 0.01
_NAME_CHARACTERS = 120


def show_methods(screen: Screen, analysis: Analysis, detail: Detail) -> None:
    if not (profile := analysis.profile):
        return
    if detail.functions != 0:
        _show_table(screen, profile, detail)
        for difference in analysis.profile_differences if detail.has_function_notes else ():
            screen.line((function_words.against_calls(profile, difference), "dim"), indent=2)
    # Without their heading, indented notes would read as part of the section above.
    indent = 0 if detail.functions == 0 else 2
    if isinstance(profile, HookedProfile) and profile.drowning:
        problem, command = function_words.drowning(profile.drowning)
        screen.line((problem, "yellow"), indent=indent)
        if command:
            screen.place(command, 4)
    for sentence in function_words.caveats(profile) if detail.has_profile_caveats else ():
        screen.line((sentence, "yellow"), indent=indent)


def _show_table(screen: Screen, profile: FunctionProfile, detail: Detail) -> None:
    everything, shown = detail.is_everything, list(profile.methods[: detail.functions])
    if profile.is_sampled and not everything:
        # Most of the functions on the stacks have no sample of their own, or a stray one.
        shown = [method for method in shown if method.figures.own_ns]
        shown[1:] = [each for each in shown[1:] if each.figures.own_ns > each.figures.own_margin_ns]
    note = (
        "" if len(shown) == len(profile.methods) else f"{len(shown)} of {len(profile.methods):,}, "
    )
    screen.heading("Functions", f"({note}by own time)" if shown else "")
    has_sides = len({method.frame.kind for method in profile.methods}) > 1
    if rows := [_row(method, profile, has_sides, everything) for method in shown]:
        headers = ["", "", *([] if profile.is_sampled else ["calls"]), "own", "share", "total"]
        # Better to lose a column than to fold names.
        columns = len(headers) - (not screen.fits(headers, rows) and not everything)
        screen.table(headers[:columns], [row[:columns] for row in rows], left=2)
    if not detail.has_function_notes:
        return
    own = [method for method in shown if method.frame.owner == "user"]
    for method in shown if everything else own[:_WITH_LINES]:
        _show_lines(screen, method, profile, everything)
    if rows or profile.is_sampled:
        _show_ocalls(screen, profile, everything)
        screen.line((function_words.basis(profile), "dim"), indent=2)


def _row(
    method: MethodStats, profile: FunctionProfile, has_sides: bool, everything: bool
) -> list[Span]:
    frame, figures = method.frame, method.figures
    name = frame.label or frame.name if everything else frame.brief_name
    if len(name) > _NAME_CHARACTERS and not everything:
        name = f"{name[: _NAME_CHARACTERS - 3]}..."
    marks = ["host"] if has_sides and frame.kind == "host" else []
    marks += function_words.marks(method)
    return [
        f"{name} ({', '.join(marks)})" if marks else name,
        (frame.short_source or "", "dim"),
        *([] if figures.calls is None else [f"{figures.calls:,}"]),
        *function_words.own_cells(profile, figures),
        units.duration_within(figures.total_ns, figures.total_margin_ns),
    ]


def _show_lines(
    screen: Screen, method: MethodStats, profile: FunctionProfile, everything: bool
) -> None:
    lines = [
        f"{line.source.short} ({function_words.share(profile, line.own_ns, line.own_margin_ns)})"
        for line in method.lines[: None if everything else _LINES_SHOWN]
        if profile.share(line.own_ns) >= _NOTABLE_SHARE and line.own_ns > line.own_margin_ns
    ]
    if lines:
        screen.line(f"{method.frame.brief_name} is hottest at {', '.join(lines)}.", label="  - ")


def _show_ocalls(screen: Screen, profile: FunctionProfile, everything: bool) -> None:
    """An ocall's time is no function's own, but it may be most of the profile."""
    causes = sorted(
        (c for each in profile.causes.values() for c in each), key=lambda c: -c.total_ns
    )
    for cause in causes if everything else causes[:_OCALLS_SHOWN]:
        if everything or profile.share(cause.total_ns) >= _NOTABLE_SHARE:
            share = function_words.share(profile, cause.total_ns, cause.total_margin_ns)
            time = units.duration_within(cause.total_ns, cause.total_margin_ns)
            screen.line(
                f"{cause.frame.brief_name} spends {time}, {share} of the profile, "
                f"in {cause.path.frame.name}.",
                label="  - ",
            )
