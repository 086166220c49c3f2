"""The manual's links lead somewhere, and its flags are the product's. tests/system runs it."""

import re

import pytest

from sgxperf.commands import COMMANDS, parser_of
from sgxperf.diagnosis.config import load_config
from sgxperf.gate.policy import policy_from
from support.manual import PAGES, blocks, text_of

FLAGS = {command: set(parser_of(command)._option_string_actions) for command in COMMANDS}
FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def prose_of(page):
    return re.sub(r"^```.*?^```", "", text_of(page), flags=re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", text_of("README.md"))) == {*PAGES} - {"README.md"}


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_the_prose_have_the_flags_that_they_are_given(page):
    for command, words in re.findall(r"`sgxperf[ -]([a-z]+) ([^`]*)`", prose_of(page)):
        assert set(re.findall(FLAG, words)) - FLAGS[command] == set()


def test_every_flag_is_in_the_manual():
    named = set(re.findall(FLAG, " ".join(map(text_of, PAGES))))
    # These go by their short forms.
    named |= {"--output", "--parameter", "--search-path"}
    assert {flag for flags in FLAGS.values() for flag in flags if len(flag) > 2} - named == set()


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "toml")])
def test_each_configuration_is_accepted(tmp_path, text):
    path = tmp_path / "sgxperf.toml"
    path.write_text(text)
    shown, default = (load_config(chosen, [], None) for chosen in (path, None))
    assert (shown.weights, policy_from(shown)) != (default.weights, policy_from(default))
