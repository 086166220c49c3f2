"""Each output of `check`, read back as its consumers would."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from support.analysis import FAR_NS
from support.gate import ECALLS, Outcome, run_check

ODD_NAME = "<script>a|b</script> `c` *d* _e_ [f](g) [bold]@h\x1b[2J\n&amp;"
SHOWN_NAME = ODD_NAME.replace("\x1b", "\\x1b").replace("\n", "\\n")


@pytest.fixture
def terminal(base, new, configure, monkeypatch):
    """Writes every format of one comparison, and gives what it printed."""

    def change(trace):
        trace.meta(microcode="0x2")
        trace.ecall(ODD_NAME, FAR_NS)

    monkeypatch.setenv("COLUMNS", "200")
    configure('[[accept]]\nrule = "wider-interface"\nreason = "Reviewed."')
    files = [word for ending in ("md", "xml", "json", "html") for word in ("-o", f"out.{ending}")]
    status, text = run_check(base, new(writes=12, also=change), *files)
    assert status == 1
    return text


def test_the_terminal_leads_with_the_verdict(terminal):
    assert terminal.startswith("Failed: 2 regressions, 1 accepted.")
    for words in (SHOWN_NAME, "microcode: 0x1 -> 0x2", "only by budget", "Reviewed."):
        assert words in terminal
    assert "\x1b" not in terminal


def test_markdown_keeps_names_as_text(terminal):
    tokens = MarkdownIt("commonmark").enable("table").parse(Path("out.md").read_text("utf-8"))
    spans = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for span in spans for part in span} == {"text", "strong_open", "strong_close"}
    texts = ["".join(part.content for part in span) for span in spans]
    assert SHOWN_NAME.replace("@", "@\u200b") in texts
    assert {"ocall_write: more calls, 1,000 → 1,200 (+20%)", "0x2"} <= set(texts)


def test_markdown_fits_in_a_comment(base, new):
    wide = new(ecalls=[*ECALLS, *(f"ecall_{number}" for number in range(2000))])
    _, text = run_check(base, wide, "--format", "markdown")
    assert len(text) < 65_536
    assert "2,000 regressions" in text
    assert "more rows are in the JSON" in text


def test_junit_counts_its_cases(terminal):
    (suite,) = ElementTree.parse("out.xml").getroot()
    cases = {(case.get("classname"), case.get("name")): case for case in suite.iter("testcase")}
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == [
        str(len(cases)),
        "2",
        "1",
    ]
    assert "1,200" in cases["sgxperf.more-calls", "ocall_write count"].find("failure").get(
        "message"
    )
    assert len(cases["sgxperf.calls", "ecall_sign"]) == 0


def test_json_keeps_names_whole(terminal):
    assert ("more-calls", ODD_NAME) in Outcome(Path("out.json").read_text()).failed


def test_html_is_one_offline_page(terminal):
    page = Path("out.html").read_text("utf-8")
    assert page.count("<script") == 1
    assert "default-src 'none'" in page
    for words in ("Failed: 2 regressions", "&lt;script&gt;a|b", "1,000 → 1,200", "0x2"):
        assert words in page
