"""JUnit XML: a suite for each server, with a case for each finding and for each check that has not failed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from seatrial._core.findings import Finding
from seatrial._core.report import RunReport
from seatrial._core.text import count, visible
from seatrial._drift.bump import DRIFT_FAMILIES
from seatrial._report.escaping import COMMAND_OPENING, inert
from seatrial._report.groups import ungrouped
from seatrial._report.outline import Context, by_server, fail_on_of, fails, is_error, label_of, standing_of

_COUNTERS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: RunReport, context: Context) -> str:
    root = Element("testsuites", name="seatrial")
    root.extend(_suite(name, own, fail_on_of(own, context.fail_on)) for name, own in by_server(report).items())
    _count(root)
    indent(root)
    xml = re.sub(COMMAND_OPENING, "#&#35;", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'


def _suite(target: str, report: RunReport, fail_on: str) -> Element:
    suite = Element("testsuite", name=visible(target or report.server.get("name") or "seatrial"))
    if report.server:
        properties = SubElement(suite, "properties")
        for key, value in report.server.items():
            SubElement(properties, "property", name=f"server.{key}", value=visible(value))
    # CI systems tell cases apart by class and name, whatever their suite.
    suite.extend(_cases(report, ".".join(filter(None, ("seatrial", visible(target)))), fail_on))
    if report.notes:
        SubElement(suite, "system-out").text = _lines(f"note: {note}" for note in report.notes)
    _count(suite)
    return suite


def _cases(report: RunReport, prefix: str, fail_on: str) -> Iterator[Element]:
    failing = {found.family for found in (*report.findings, *report.hidden) if fails(found, fail_on)}
    failing |= {"drift"} if failing & DRIFT_FAMILIES else set()
    # A failed check is told by its findings, so that each cause is one failure.
    for check in (check for check in report.checks if check.id not in failing):
        case = Element("testcase", classname=f"{prefix}.checks", name=visible(check.id))
        if check.status == "skipped":
            SubElement(case, "skipped", message=visible(check.summary))
        else:
            SubElement(case, "system-out").text = _lines([check.summary])
        yield case
    for found in report.findings:
        yield _finding(found, prefix, fail_on)
    if hidden := [found for found in report.hidden if fails(found, fail_on)]:
        case = Element("testcase", classname=f"{prefix}.checks", name="below --min-severity")
        message = f"--min-severity hides {count(len(hidden), 'finding')} that --fail-on {fail_on} counts"
        SubElement(case, "failure", message=message, type=hidden[0].severity.value)
        yield case


def _finding(found: Finding, prefix: str, fail_on: str) -> Element:
    group = ungrouped(found)
    case = Element("testcase", classname=f"{prefix}.{found.family}", name=visible(found.id))
    if fails(found, fail_on):
        tag = "error" if is_error(found) else "failure"
        body = SubElement(case, tag, message=visible(group.headline), type=label_of(found))
    else:
        body = SubElement(case, "system-out")
    label = label_of(found) + f" ({standing_of(found)})" * found.advisory
    body.text = _lines([f"{label}: {group.headline}", *group.plain_lines()])
    return case


def _lines(lines: Iterable[str]) -> str:
    """Lines as the text of an element.

    XML 1.0 forbids only invisible characters. Jenkins and GitLab would obey [[ATTACHMENT|path]] here.
    """
    return "\n".join(inert(visible(line)) for line in lines).replace("[[ATTACHMENT|", "[[ ATTACHMENT|")


def _count(parent: Element) -> None:
    parent.set("tests", str(len(parent.findall(".//testcase"))))
    for counter, tag in _COUNTERS.items():
        parent.set(counter, str(len(parent.findall(f".//testcase/{tag}"))))
