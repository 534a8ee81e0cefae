"""The rules as a list, an explanation, or the reference page."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from seatrial._core.json_values import JsonObject
from seatrial._core.rules import Rule
from seatrial._report.escaping import table
from seatrial._report.page import TerminalText

_SPECIFICATION = "https://modelcontextprotocol.io/specification/"


def spec_url(rule: Rule) -> str:
    return rule.spec if not rule.spec or rule.spec.startswith("http") else _SPECIFICATION + rule.spec


def rule_as_json(rule: Rule) -> JsonObject:
    spec = {"spec": spec_url(rule)} if rule.spec else {}
    return {"id": rule.id, "severity": rule.severity.value, "why": rule.why, "fix": rule.fix, **spec}


def list_rules(rules: Sequence[Rule], page: TerminalText) -> str:
    width = max(len(rule.id) for rule in rules) + 2
    for _, family in _by_family(rules):
        for rule in family:
            page.add((rule.id.ljust(width), "bold"), f"{rule.severity:<10}", rule.why, hang=width + 10)
        page.gap()
    return page.text()


def explain_rule(rule: Rule, page: TerminalText) -> str:
    page.add((rule.id, "bold"), f" ({rule.severity} by default)")
    page.gap()
    for label, text in (("Why", rule.why), ("Fix", rule.fix), ("See", spec_url(rule))):
        if text:
            page.add((f"{label}: ", "dim"), text, hang=5)
    page.gap()
    page.add("To change its severity, in seatrial.yaml:")
    page.add("rules:", indent=2)
    page.add(f"{rule.id}: info  # or warning, breaking, off", indent=4, wrap=False)
    return page.text()


def rule_reference(rules: Sequence[Rule]) -> str:
    lines = [
        "# Rules",
        "",
        "`seatrial rules --format markdown` writes this page. The severities are defaults:",
        "[seatrial.yaml](configuration.md#rules-and-ignore) can change any of them, or ignore a finding.",
    ]
    for name, family in _by_family(rules):
        rows = [
            (
                f"`{rule.id}`",
                rule.severity,
                _prose(rule.why) + (f" [Source]({spec_url(rule)})" if rule.spec else ""),
                _prose(rule.fix),
            )
            for rule in family
        ]
        lines += ["", f"## {name}", "", *table(("Rule", "Severity", "Why it matters", "Fix"), rows)]
    return "\n".join(lines) + "\n"


def _prose(text: str) -> str:
    """Our own text as Markdown, keeping its code spans."""
    parts = text.replace("\n", " ").split("`")
    return "`".join(
        part if index % 2 else part.replace("<", "&lt;").replace("*", "\\*") for index, part in enumerate(parts)
    )


def _by_family(rules: Iterable[Rule]) -> Iterable[tuple[str, Iterable[Rule]]]:
    return itertools.groupby(rules, key=lambda rule: rule.id.partition(".")[0])
