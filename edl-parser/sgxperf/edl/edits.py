"""The smallest changes of text that narrow a declaration. Comments are never touched."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sgxperf.edl.parser import Declaration

_BLANKS = " \t"
_WHITE_SPACE = " \t\r\n"


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str = ""


def make_private(declaration: Declaration, text: str) -> list[Edit]:
    assert declaration.public is not None
    return [_with_spare_space(Edit(declaration.public.start, declaration.public.end), text)]


def set_allow_list(declaration: Declaration, wanted: Sequence[str], text: str) -> list[Edit]:
    """`wanted` has the names that stay in their present order, then the new ones."""
    words = declaration.allow
    if not words:
        end = declaration.closing_bracket.end
        return [Edit(end, end, f" allow({', '.join(wanted)})")]
    if not wanted:
        return _deletions([Edit(word.start, word.end) for word in words], text)

    # Names stand at 2, 4, ..., each followed by its comma or by the closing bracket.
    positions = {words[i].text: i for i in reversed(range(2, len(words) - 1, 2))}
    kept = [positions[name] for name in wanted if name in positions]
    stay = {0, 1, len(words) - 1, *kept, *(position + 1 for position in kept[:-1])}
    edits = _deletions([Edit(w.start, w.end) for i, w in enumerate(words) if i not in stay], text)
    if added := [name for name in wanted if name not in positions]:
        end = words[kept[-1] if kept else 1].end
        edits.append(Edit(end, end, ", " * bool(kept) + ", ".join(added)))
    return edits


def apply(edits: Iterable[Edit], text: str) -> str:
    pieces = []
    done = 0
    for start, end, replacement in sorted(edits):
        pieces += [text[done:start], replacement]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _deletions(spans: list[Edit], text: str) -> list[Edit]:
    """Adjacent spans become one deletion, which includes the white space between them."""
    runs: list[Edit] = []
    for span in spans:
        if runs and not text[runs[-1].end : span.start].strip(_WHITE_SPACE):
            span = Edit(runs.pop().start, span.end)
        runs.append(span)
    return [_with_spare_space(run, text) for run in runs]


def _with_spare_space(deletion: Edit, text: str) -> Edit:
    """Widens a deletion so that it leaves no doubled space, trailing space or empty line."""
    left = _skip_back(text, deletion.start, _BLANKS)
    right = deletion.end
    while text[right] in _BLANKS:
        right += 1
    starts_line = text[left - 1] in "\r\n"
    if text[right] in "\r\n":
        # Remove the emptied line, unless a backslash makes it part of the line before.
        if starts_line and text[_skip_back(text, left, _WHITE_SPACE) - 1] != "\\":
            right += 2 if text.startswith("\r\n", right) else 1
        return Edit(left, right)
    if text[right] in ";),":
        # Join the punctuation to the previous word, unless a comment or directive is in the way.
        previous = _skip_back(text, left, _WHITE_SPACE)
        if starts_line and _needs_line_break(text[text.rfind("\n", 0, previous) + 1 : previous]):
            return Edit(deletion.start, right)
        return Edit(previous, deletion.end)
    # A comment keeps the space that set it off.
    if text[right] == "/" and left == deletion.start and text[left - 1] != "(":
        return deletion
    return Edit(deletion.start, right)


def _skip_back(text: str, position: int, characters: str) -> int:
    while text[position - 1] in characters:
        position -= 1
    return position


def _needs_line_break(line: str) -> bool:
    return any(mark in line for mark in ("//", "#", "\\"))
