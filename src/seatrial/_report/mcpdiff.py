"""A report in mcpdiff's JSON shape, for the scripts and webhook receivers that read it."""

from __future__ import annotations

import time

from seatrial._findings import Finding, Report, Severity
from seatrial._json import JsonObject
from seatrial._report.formats import Context, json_text
from seatrial._snapshot.content_hash import compute_content_hash
from seatrial._snapshot.model import Snapshot

_SEVERITIES = {Severity.BREAKING: "breaking", Severity.WARNING: "warning", Severity.INFO: "safe"}
_ITEM_FAMILIES = ("tool", "prompt", "resource")


def render(report: Report, context: Context) -> str:
    return json_text(as_mcpdiff(report))


def timestamp() -> str:
    """Now, as JavaScript writes it."""
    now = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03}Z"


def as_mcpdiff(report: Report) -> JsonObject:
    now = timestamp()
    changes = [_change(found) for found in report.findings if not found.advisory]
    summary = {name: sum(change["severity"] == name for change in changes) for name in _SEVERITIES.values()}
    return {
        "meta": {
            "before": _side(report._before, now),
            "after": _side(report._after, now),
            "generatedAt": now,
            "tool": "mcpdiff",
        },
        "summary": {**summary, "total": len(changes)},
        "changes": changes,
    }


def _side(snapshot: Snapshot | None, now: str) -> JsonObject:
    snapshot = snapshot or Snapshot()
    return {
        "serverName": snapshot.server_name,
        "serverVersion": snapshot.server_version,
        "contentHash": compute_content_hash(snapshot),
        "capturedAt": snapshot._origin.get("capturedAt", now),  # a baseline stores no time
    }


def _change(found: Finding) -> JsonObject:
    own = found.to_dict()
    category = "resource" if found.kind == "template" else found.kind
    what = found.rule.partition(".")[2].removeprefix("template-")
    is_whole_item = found.family in _ITEM_FAMILIES and what in ("added", "removed")
    # mcpdiff's id where the two tools mean the same change; otherwise one of the same form.
    if found.family in _ITEM_FAMILIES and not found.path.strip("/").count("/"):
        suffix = {"description-changed": "description", "mime-type-changed": "mimeType"}.get(what, what)
        suffix += "" if found.id.count(":") <= found.name.count(":") + 2 else f".{found.id.rpartition(':')[2]}"
    else:
        suffix = found.id.replace(f":{found.name}", "", 1) if found.name else found.id
    return {
        "id": ".".join(filter(None, (category, found.name, suffix))),
        "category": category,
        "name": found.name,
        "severity": _SEVERITIES[found.severity],
        "type": what if is_whole_item else "modified",
        "message": f'{category.capitalize()} "{found.name}": {found.message}' if found.name else found.message,
        **{key: own[key] for key in ("path", "before", "after", "witness", "target") if key in own},
        "seatrialId": found.id,
    }
