"""The comparison as GitHub-flavoured Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterator, Sequence

from sgxperf.errors import printable
from sgxperf.gate.result import Comparison
from sgxperf.render.text import check_words

# GitHub refuses a comment of over 65,536 characters.
_TABLE_CHARACTERS = 20_000
_NOTES_SHOWN = 20
_FUNCTIONS_SHOWN = 6
_TEXT_CHARACTERS = 500
# An underscore within a word is no emphasis, and names are full of them.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
# What GitHub would turn into a mention, a reference or a link.
_LINKED = re.compile(r"@|#(?=\d)|:(?=//)|(?<=www)(?=\.)")


def render_markdown(comparison: Comparison) -> str:
    return "\n\n".join(_blocks(comparison))


def _blocks(comparison: Comparison) -> Iterator[str]:
    yield f"### sgxperf check: {check_words.headline(comparison)}"
    yield _escaped(check_words.scope(comparison))
    if comparison.checks:
        rows = [
            [check_words.LABELS[c.status], c.rule, check_words.sentence(c)]
            for c in comparison.checks
        ]
        yield _table(["Result", "Rule", "What"], rows, left=3)
    if changed := [fact for fact in comparison.environment if fact.changed]:
        yield "**The environment changed**"
        yield _table(
            ["", "Base", "New"], [[f.topic, *check_words.fact_values(f)] for f in changed], 3
        )
    yield "<details><summary>Calls</summary>"
    yield _table(
        check_words.CALL_COLUMNS, list(map(check_words.call_cells, comparison.calls)), left=2
    )
    yield f"{check_words.EFFECTS} A dash is not measured."
    yield "</details>"
    if comparison.profile and (functions := comparison.profile.changed_functions):
        rows = [check_words.function_cells(*each) for each in functions[:_FUNCTIONS_SHOWN]]
        yield _table(check_words.FUNCTION_COLUMNS, rows, left=2)
        yield check_words.FUNCTIONS
    notes = [*check_words.notes(comparison)[:_NOTES_SHOWN], check_words.next_step(comparison)]
    yield from map(_escaped, filter(None, notes))


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]], left: int) -> str:
    rulers = ["---"] * left + ["---:"] * (len(headers) - left)
    text = f"| {' | '.join(headers)} |\n| {' | '.join(rulers)} |"
    for shown, row in enumerate(rows):
        if len(text) > _TABLE_CHARACTERS:
            return f"{text}\n\n{len(rows) - shown:,} more rows are in the JSON and the HTML."
        text += f"\n| {' | '.join(map(_escaped, row))} |"
    return text


def _escaped(text: str) -> str:
    text = printable(text).replace(" -> ", " → ")
    if len(text) > _TEXT_CHARACTERS:
        text = f"{text[:_TEXT_CHARACTERS]}…"
    return _LINKED.sub(r"\g<0>&#8203;", _SPECIAL.sub(r"\\\g<0>", text))
