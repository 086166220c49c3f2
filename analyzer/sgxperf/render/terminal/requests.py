"""The view of requests: a few lines on the main kind, or all of it."""

import textwrap
from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.requests.result import FEWEST_REQUESTS, NOISE, RequestKind, Requests
from sgxperf.render.terminal.screen import Screen
from sgxperf.render.text import request_words as words

_MOST_LINES = 5  # with the heading, and the blank line before it
_NOTABLE_SHARE = 0.1
_CALLS_NAMED = 3


def show_requests(screen: Screen, requests: Requests, everything: bool) -> None:
    if everything:
        _show_all(screen, requests)
    elif requests.kinds and _tells_something(kind := requests.kinds[0]):
        screen.heading("Requests", f"({words.basis(kind)})")
        lines_left = _MOST_LINES - 1 - _height(f"Requests ({words.basis(kind)})", screen.width)
        for sentence in _sentences(kind, requests):
            if (height := _height(sentence, screen.width - 2)) <= lines_left:
                screen.line(sentence, indent=2)
                lines_left -= height


def _height(sentence: str, width: int) -> int:
    return len(textwrap.wrap(sentence, width, break_on_hyphens=False))


def _tells_something(kind: RequestKind) -> bool:
    """The table of calls says all about an ecall that makes no ocall and always takes as long."""
    has_tail = any(g.share >= _NOTABLE_SHARE and g.cause not in NOISE for g in kind.slow)
    crosses = kind.count >= FEWEST_REQUESTS and kind.transitions >= 2
    return kind.basis != "ecall" or crosses or has_tail or kind.is_dispatcher


def _sentences(kind: RequestKind, requests: Requests) -> Iterator[str]:
    """The most telling first."""
    tails = [group for group in kind.slow if group.share >= _NOTABLE_SHARE]
    if kind.is_dispatcher:
        for variant in kind.variants[:_CALLS_NAMED]:
            calls, median = units.counted(variant.count, "call"), units.duration(variant.median_ns)
            name = words.variant_with_ocalls(variant, kind)
            yield f"{units.percent(variant.share):>4} in {calls} of {median} {name}"
        return
    # Whoever names the unit asks about its requests, so a small tail is worth its line.
    told = kind.slow if kind.basis == "named" else tails
    own = [group for group in told if group.cause not in NOISE][:1]
    yield words.cost(kind)
    yield from map(words.slow, own)
    uses = [u for u in kind.calls if kind.basis != "ecall" or u.function != kind.function]
    if uses := [use for use in uses[:_CALLS_NAMED] if use.share >= 0.01]:
        standout = words.standout(kind, uses[0])
        first = f"{words.use(uses[0])}, of which {standout}" if standout else words.use(uses[0])
        yield f"Own time: {'; '.join([first, *map(words.use, uses[1:])])}."
    if requests.unit:
        yield words.interface(requests)
    yield from (words.slow(group) for group in tails if group not in own)


def _show_all(screen: Screen, requests: Requests) -> None:
    if not (requests.unit or requests.ecalls):
        return
    screen.heading("Requests", "(means for one)")
    screen.line(words.interface(requests), indent=2)
    kinds = [*filter(None, [requests.unit]), *requests.ecalls]
    rows = []
    for kind in kinds:
        name = kind.function.label if kind.basis == "ecall" else f"per {kind.function.label}"
        times = map(units.duration, (kind.mean_ns, *kind.parts_ns.values()))
        rows.append([name, f"{kind.count:,}", words.mean_count(kind.transitions), *times])
    screen.table(
        ["", "count", "transitions", "time", "inside", "crossing", "ocalls", "locks"], rows
    )
    for kind in requests.detailed:
        _show_kind(screen, kind)


def _show_kind(screen: Screen, kind: RequestKind) -> None:
    screen.heading("One request", f"({words.basis(kind)})")
    if kind.spread:
        median, p99, longest = map(units.duration, kind.spread)
        spread = f"Median {median}, p99 {p99}, longest {longest}; {words.transitions(kind)}."
        screen.line(spread, indent=2)
    rows = [
        [
            use.function.label,
            words.mean_count(use.calls),
            units.duration(use.own_ns),
            units.percent(use.share),
        ]
        for use in kind.calls
    ]
    screen.table(["", "calls", "own", "share"], rows)
    for use in kind.calls:
        if standout := words.standout(kind, use):
            screen.line(f"Of {use.function.label}, {standout}.", label="  - ")
    for group in kind.slow:
        screen.line(words.slow(group), label="  - ")
    if sampling := words.sampling(kind):
        screen.line(sampling, label="  - ")
    rows = [
        [
            words.place(variant),
            words.ocalls(variant),
            f"{variant.count:,}",
            units.duration(variant.median_ns),
            units.percent(variant.share),
        ]
        for variant in kind.variants
    ]
    if rows:
        screen.table(["called from", "ocalls", "count", "median", "share"], rows, left=2)
