"""The program's own functions in the terminal."""

from sgxperf import units
from sgxperf.analysis.functions.result import FunctionProfile
from sgxperf.render.terminal.screen import Screen, Span
from sgxperf.render.text import function_words

_SHOWN = 8
_OCALLS_SHOWN = 3
_NAME_CHARACTERS = 120


def show_methods(screen: Screen, profile: FunctionProfile | None, everything: bool) -> None:
    if not profile:
        return
    shown = profile.methods if everything else profile.methods[:_SHOWN]
    note = (
        "" if len(shown) == len(profile.methods) else f"{len(shown)} of {len(profile.methods):,}, "
    )
    screen.heading("Functions", f"({note}by own time)" if shown else "")
    has_sides = len({method.frame.kind for method in profile.methods}) > 1
    rows: list[list[Span]] = []
    for method in shown:
        frame, figures = method.frame, method.figures
        name = frame.name if everything else frame.brief_name
        if len(name) > _NAME_CHARACTERS and not everything:
            name = f"{name[: _NAME_CHARACTERS - 3]}..."
        rows.append(
            [
                f"{name} (host)" if has_sides and frame.kind == "host" else name,
                (frame.short_source or "", "dim"),
                f"{figures.calls:,}",
                units.duration(figures.own_ns),
                units.percent(profile.share(figures.own_ns)),
                units.duration(figures.total_ns),
            ]
        )
    if rows:
        headers = ["", "", "calls", "own", "share", "total"]
        # Better to lose a column than to fold names.
        columns = len(headers) - (not screen.fits(headers, rows) and not everything)
        screen.table(headers[:columns], [row[:columns] for row in rows], left=2)
        _show_ocalls(screen, profile, everything)
        screen.line((function_words.hook_cost(profile), "dim"), indent=2)
    for sentence in function_words.notes(profile):
        screen.line((sentence, "yellow"), indent=2)


def _show_ocalls(screen: Screen, profile: FunctionProfile, everything: bool) -> None:
    """An ocall's time is no function's own, but it may be most of the profile."""
    causes = sorted(
        (c for each in profile.causes.values() for c in each), key=lambda c: -c.total_ns
    )
    for cause in causes if everything else causes[:_OCALLS_SHOWN]:
        share = profile.share(cause.total_ns)
        if everything or share >= 0.01:
            screen.line(
                f"{cause.frame.brief_name} spends {units.duration(cause.total_ns)}, "
                f"{units.percent(share)} of the profile, in {cause.path.frame.name}.",
                label="  - ",
            )
