"""The comparison as JUnit XML: a case for each check, and one for each call without any."""

from collections import Counter
from xml.etree import ElementTree

from sgxperf.errors import printable
from sgxperf.gate.result import Comparison
from sgxperf.render.text import check_words


def render_junit(comparison: Comparison) -> str:
    root = ElementTree.Element("testsuites")
    suite = _add(root, "testsuite", name="sgxperf check")
    properties = _add(suite, "properties")
    for fact in comparison.environment:
        value = " -> ".join(dict.fromkeys(check_words.fact_values(fact)))
        _add(properties, "property", name=fact.topic, value=value)
    # CI servers follow a case from build to build by its name, and merge those that share one.
    names: Counter[tuple[str, str]] = Counter()
    for check in comparison.checks:
        name = " ".join(filter(None, [", ".join(map(str, check.calls)) or "trace", check.measure]))
        names[check.rule, name] += 1
        if (number := names[check.rule, name]) > 1:
            name += f" ({number})"
        case = _add(suite, "testcase", classname=f"sgxperf.{check.rule}", name=name)
        sentence = check_words.sentence(check)
        if check.status == "fail":
            _add(case, "failure", sentence, message=sentence, type=check.rule)
        elif check.status == "accepted":
            _add(case, "skipped", message=sentence)
        else:
            _add(case, "system-out", f"{check_words.LABELS[check.status]}: {sentence}")
    checked = {name for check in comparison.checks for name in check.calls}
    for call in comparison.calls:
        if call.subject not in checked:
            _add(suite, "testcase", classname="sgxperf.calls", name=call.subject.label)
    summary = [check_words.headline(comparison), check_words.scope(comparison), *comparison.notes]
    _add(suite, "system-out", " ".join(summary))
    totals = {"tests": "testcase", "failures": "*/failure", "skipped": "*/skipped"}
    for total, path in totals.items():
        suite.set(total, str(len(suite.findall(path))))
    suite.set("errors", "0")
    root.attrib = {key: suite.attrib[key] for key in ("name", "tests", "failures", "errors")}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}'


def _add(
    parent: ElementTree.Element, tag: str, text: str = "", **attributes: str
) -> ElementTree.Element:
    # XML cannot hold most control characters, even escaped.
    element = ElementTree.SubElement(parent, tag, {k: printable(v) for k, v in attributes.items()})
    element.text = printable(text)
    return element
