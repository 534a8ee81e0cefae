"""Changes in what an MCP App may reach: the origins of its CSP, and its permissions."""

from collections.abc import Iterator
from dataclasses import replace

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, JsonObject, one_line, pointer
from seatrial._core.rules import register
from seatrial._core.text import listing, shorten
from seatrial._drift.change import Change, Pair
from seatrial._drift.scope import Scope
from seatrial._snapshot.apps import POLICY_FIELDS, app_uris, ui_of
from seatrial._snapshot.model import TOOLS, FullSnapshot

_RULES = {
    "csp": register(
        "resource.app-csp",
        Severity.WARNING,
        why="An app can send what it shows, tool results included, to each origin in its CSP, or run code from there. "
        "Losing an origin is a note.",
        fix="Check that you trust each new origin, and accept the change.",
    ),
    "permissions": register(
        "resource.app-permissions",
        Severity.WARNING,
        why="An app with a permission can use the camera, microphone, location or clipboard. Losing one is a note.",
        fix="Check that the app needs each new permission, and accept the change.",
    ),
}


def app_changes(scope: Scope) -> Iterator[Change]:
    """The changes in the policies that were read. Call it after the tools were compared, which finds the renamed ones.

    Apps are paired through their tools, since a URI often holds a version or a hash.
    """
    before, after = scope.before, scope.after
    old_names = {pair.new_name: pair.old_name for pair in scope.changed_pairs if pair.section is TOOLS}
    pair = Pair(None, {"apps": dict(before.apps)}, {"apps": dict(after.apps)})
    links = {
        (old_uri, uri)
        for name, tool in after.tools.items()
        if (old_tool := before.tools.get(old_names.get(name, name))) is not None
        for uri in app_uris([tool])
        for old_uri in app_uris([old_tool]) or [""]
    }
    for old_uri, uri in sorted(links) if "tools._meta" not in scope.unknown else ():
        if uri not in after.apps or (old_uri and old_uri not in before.apps):
            if uri in after.apps or old_uri in before.apps:
                scope.unread_apps.add(uri)
            continue
        old = before.apps.get(old_uri, {}) if old_uri else before.apps.get(uri, {})
        for field, found in _policy_findings("resource", uri, old, after.apps[uri]):
            yield Change(found, pair, (("apps", uri, field) if uri in before.apps else ("apps", uri),))


def listed_policy_changes(pair: Pair) -> Iterator[Change]:
    """The changes in a policy that stands in a list. If it was read as well, both changes get the same id."""
    if pair.section is not None and "other" not in pair.uncompared:
        old, new = (ui_of({"_meta": meta}) for meta in pair.values("_meta"))
        for field, found in _policy_findings(pair.section.kind, pair.new_name, old, new):
            yield Change(found, pair, (("_meta", "ui", field),))


def without_policy(meta: JsonObject) -> JsonObject:
    """A `_meta` without the parts that `listed_policy_changes` compares."""
    if not isinstance(meta.get("ui"), dict):
        return meta
    return meta | {"ui": {key: value for key, value in meta["ui"].items() if key not in POLICY_FIELDS} or None}


def with_linked_apps(accepted: FullSnapshot, other: FullSnapshot) -> FullSnapshot:
    """A baseline with the policies of just the apps that its tools now name. Those that it lacks come from `other`."""
    known = {**other.apps, **accepted.apps}
    return replace(accepted, apps={uri: known[uri] for uri in app_uris(accepted.tools.values()) if uri in known})


def _policy_findings(kind: str, name: str, old: JsonObject, new: JsonObject) -> Iterator[tuple[str, Finding]]:
    for field, rule in _RULES.items():
        had, has = _grants(field, old.get(field)), _grants(field, new.get(field))
        steps = {"gains": has - had, "loses": had - has}
        if parts := [f"{verb} {listing(map(shorten, sorted(some)), most=4)}" for verb, some in steps.items() if some]:
            found = rule.finding(
                f"the app {', and '.join(parts)}",
                kind=kind,
                name=name,
                path=pointer(("_meta", "ui", field)),
                before=old.get(field) or {},
                after=new.get(field) or {},
                severity=None if steps["gains"] else Severity.INFO,
            )
            yield field, found


def _grants(field: str, value: Json) -> set[str]:
    """Each thing that a CSP or a set of permissions allows, whatever their order."""
    if not isinstance(value, dict):
        return {one_line(value)} if value else set()
    if field == "permissions":
        return {f"the permission {name}" for name, asked in value.items() if asked is not None and asked is not False}
    lists = {name: sources if isinstance(sources, list) else [sources] for name, sources in value.items() if sources}
    return {f"{source} in {name}" for name, sources in lists.items() for source in sources}
