"""SARIF 2.1.0, for code scanning and editors. Each result stands on its line of the baseline."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from urllib.parse import quote

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, map_strings
from seatrial._core.report import RunReport
from seatrial._core.rules import Rule
from seatrial._core.text import visible
from seatrial._report.escaping import json_text
from seatrial._report.groups import ungrouped
from seatrial._report.locations import Location, Locator
from seatrial._report.outline import Context, by_server, is_error, skipped_checks
from seatrial._report.rules import spec_url
from seatrial._version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.BREAKING: "error", Severity.WARNING: "warning", Severity.INFO: "note"}


def render(report: RunReport, context: Context) -> str:
    known = context.rules() if any(not is_error(found) for found in report.findings) else {}
    rules = {found.rule: known.get(found.rule) or _unregistered_rule(found) for found in report.findings}
    indexes = {id: index for index, id in enumerate(rules)}
    locator = Locator(report, context)
    run = {
        "tool": {"driver": {"name": "seatrial", "version": __version__, "rules": list(map(_rule, rules.values()))}},
        "invocations": [_invocation(report)],
        "results": [_result(found, indexes[found.rule], locator.of(found)) for found in report.findings],
        "properties": {"verdict": report.verdict, "server": map_strings(dict(report.server), visible)},
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _unregistered_rule(found: Finding) -> Rule:
    why = "The run could not finish, so nothing was judged." if is_error(found) else f"A finding of {found.rule}."
    return Rule(found.rule, found.severity, why, fix="")


def _rule(rule: Rule) -> JsonObject:
    family, _, name = rule.id.partition(".")
    return {
        "id": rule.id,
        "name": "".join(word.capitalize() for word in re.split(r"[.-]", rule.id)),
        "shortDescription": _message(f"MCP {family}: {name.replace('-', ' ')}"),
        "fullDescription": _message(rule.why),
        "help": _message(*filter(None, (rule.why, rule.fix))),
        **({"helpUri": spec_url(rule)} if rule.spec else {}),
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": {"tags": ["mcp", family]},
    }


def _invocation(report: RunReport) -> JsonObject:
    notifications = []
    for name, own in by_server(report).items():
        server = f"{name}: " if name else ""
        texts = [("error", found.message) for found in own.findings if is_error(found)]
        texts += [("note", f"{check.id} skipped: {check.summary}") for check in skipped_checks(own)]
        texts += [("note", note) for note in own.notes]
        notifications += [{"level": level, "message": _message(server + text)} for level, text in texts]
    is_whole = not any(map(is_error, report.findings))
    return {"executionSuccessful": is_whole, "toolExecutionNotifications": notifications}


def _result(found: Finding, rule_index: int, place: Location | None) -> JsonObject:
    group = ungrouped(found)
    identity = hashlib.sha256(f"{found.target}\n{found.id}".encode(errors="surrogatepass")).hexdigest()
    location: JsonObject = {"physicalLocation": _physical(place)} if place else {}
    if found.name:
        whole = "/".join(filter(None, (found.target, found.name))) + found.path
        location["logicalLocations"] = [{"name": visible(found.name), "fullyQualifiedName": visible(whole)}]
    return {
        "ruleId": found.rule,
        "ruleIndex": rule_index,
        "level": "note" if found.advisory else _LEVELS[found.severity],
        "message": _message(f"{found.target}: " * bool(found.target) + group.headline, *group.plain_lines()),
        "locations": [location] if location else [],
        # GitHub reads only the second. Left to hash the line itself, it would merge two findings on one line.
        "partialFingerprints": {"seatrialFinding/v1": identity, "primaryLocationLineHash": f"{identity[:16]}:1"},
        "properties": {"id": visible(found.id), "severity": found.severity.value, "advisory": found.advisory},
    }


def _physical(place: Location) -> JsonObject:
    path = Path(place.file)
    uri = path.as_uri() if path.is_absolute() else quote(place.file, errors="surrogateescape")
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": place.line}}


def _message(*lines: str) -> JsonObject:
    """A SARIF message, escaped because `{0}` would be an argument and `[text](target)` a link."""
    text = "\n".join(map(visible, lines)).replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}
