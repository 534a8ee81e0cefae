"""A report in mcpdiff's JSON shape, for the scripts and webhook receivers that read it."""

from __future__ import annotations

import time

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, pointer_parts
from seatrial._core.report import RunReport
from seatrial._report.escaping import json_text
from seatrial._report.outline import Context, by_server, skipped_checks
from seatrial._snapshot.content_hash import compute_content_hash
from seatrial._snapshot.model import FullSnapshot

_SEVERITIES = {Severity.BREAKING: "breaking", Severity.WARNING: "warning", Severity.INFO: "safe"}
_ITEM_FAMILIES = ("tool", "prompt", "resource")
_SCHEMA_FAMILIES = ("input", "output")
# mcpdiff's word, where the two tools mean the same change. Any other id ends in the name of our rule.
_FIELD_WORDS = {"description": "description", "mime-type": "mimeType"}
_SCHEMA_WORDS = {
    "description": "descriptionChanged",
    "default": "defaultChanged",
    "format": "formatChanged",
    "required": "requiredAdded",
    "required-with-default": "requiredAdded",
    "closed": "additionalProperties.restricted",
    "schema-added": "added",
    "schema-removed": "removed",
}
_MEMBER_RULES = ("added", "removed", "field-added", "field-removed", "argument-added", "argument-removed")


def render(report: RunReport, context: Context) -> str:
    return json_text(as_mcpdiff(report))


def timestamp() -> str:
    """The current time, as JavaScript writes it."""
    now = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03}Z"


def as_mcpdiff(report: RunReport) -> JsonObject:
    now = timestamp()
    changes = [_change(found) for found in report.findings if found.allowed or not found.advisory]
    summary = {name: sum(change["severity"] == name for change in changes) for name in _SEVERITIES.values()}
    return {
        "meta": {
            "before": _side(report.before, now),
            "after": _side(report.after, now),
            "generatedAt": now,
            "tool": "mcpdiff",
            **({"notCompared": reasons} if (reasons := _not_compared(report)) else {}),
        },
        "summary": {**summary, "total": len(changes)},
        "changes": changes,
    }


def _not_compared(report: RunReport) -> list[str]:
    """Why drift was not compared, so that a run with no baseline does not read as one with no changes."""
    return [check.summary for own in by_server(report).values() for check in skipped_checks(own) if check.id == "drift"]


def _side(snapshot: FullSnapshot | None, now: str) -> JsonObject:
    snapshot = snapshot or FullSnapshot()
    return {
        "serverName": snapshot.server_name,
        "serverVersion": snapshot.server_version,
        "contentHash": compute_content_hash(snapshot),
        "capturedAt": snapshot.origin.get("capturedAt", now),  # a baseline stores no time
    }


def _change(found: Finding) -> JsonObject:
    category = "resource" if found.kind == "template" else found.kind
    what = found.rule.partition(".")[2]
    path, suffix = _path_and_suffix(found, what)
    # What else tells our ids apart must tell these apart too.
    rest = found.id.removeprefix(found.rule).removeprefix(f":{found.name}" if found.name else "")
    rest = rest.removeprefix(f":{found.path}" if found.path else "")
    own = found.to_dict()
    return {
        "id": ".".join(filter(None, (category, found.name, suffix))) + rest,
        "category": category,
        "name": found.name,
        "severity": _SEVERITIES[found.severity],
        "type": what if found.family in _ITEM_FAMILIES and what in ("added", "removed") else "modified",
        "message": f'{category.capitalize()} "{found.name}": {found.message}' if found.name else found.message,
        **({"path": path} if path else {}),
        **{key: own[key] for key in ("before", "after", "witness", "target") if key in own},
        "seatrialId": found.id,
    }


def _path_and_suffix(found: Finding, what: str) -> tuple[str, str]:
    """mcpdiff's path and the end of its id. Both point into the item's definition, where ours point into a value."""
    steps = pointer_parts(found.path)
    came_or_went = what.rpartition("-")[2] if what in _MEMBER_RULES and steps else ""
    if found.family in _SCHEMA_FAMILIES:
        keys = [f"{found.family}Schema", *("items" if step == "*" else f"properties.{step}" for step in steps)]
        ending = [steps[-1], came_or_went] if came_or_went else [keys[-1], _SCHEMA_WORDS.get(what, what)]
        return ".".join(keys), ".".join([*keys[:-1], *ending])
    path = ".".join(steps)
    if found.family not in _ITEM_FAMILIES:
        return path, ".".join([what if found.family == found.kind else found.rule, *steps])
    if came_or_went:
        return path, f"argument.{steps[-1]}.{came_or_went}"
    if what in _FIELD_WORDS:
        return (field := ".".join([*steps, _FIELD_WORDS[what]])), field
    return path, ".".join([*steps, what])
