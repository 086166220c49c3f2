"""The README and the pages of docs/, and the examples that they show."""

import re

from support.paths import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def text_of(page):
    return PAGES[page].read_text("utf-8")


def examples_in(page):
    """The language and the text of each fenced block, in order."""
    return re.findall(r"^```(\w+)\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [text for kind, text in examples_in(page) if kind == language]
