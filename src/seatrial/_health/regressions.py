"""The `catalog` and `client` findings that a later snapshot has and an earlier one did not."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import ABSENT, JsonObject, pointer, pointer_parts, same_json
from seatrial._drift.diff import scope_of
from seatrial._health.catalog.entry import escaped, value_at
from seatrial._health.catalog.fields import field_ignored
from seatrial._health.catalog.lints import catalog_findings
from seatrial._schema.walk import DEFINITIONS
from seatrial._snapshot.model import SECTIONS, TOOLS, FullSnapshot, Section, items_of
from seatrial._snapshot.order import ordered_item

_Items = Mapping[str, JsonObject]


class _Fault(NamedTuple):
    finding: Finding
    clients: frozenset[str] = frozenset()  # those that it surely hits; none for a catalog finding

    @property
    def key(self) -> tuple[str, str]:
        return self.finding.rule, self.finding.path


def new_catalog_faults(before: FullSnapshot, after: FullSnapshot) -> list[Finding]:
    """The `catalog` and `client` findings that are new in `after`, worst first. Only items that differ are judged.

    Info is left out for an added item, where nothing got worse, and for a quirk that is in doubt.
    """
    scope = scope_of(before, after)
    before, after = scope.before, scope.after
    # Users choose the name under which a host knows a server, so a new serverInfo.name costs them no tool.
    before = replace(before, server_name=after.server_name)
    if "protocol" in after.unknown:
        after = replace(after, protocol=None)
    if "protocol" in before.unknown or None in (before.protocol, after.protocol):
        before = replace(before, protocol=after.protocol)
    if "instructions" in scope.unknown:
        before = replace(before, instructions=after.instructions)
    sections = [section for section in SECTIONS if section.key not in scope.unknown]
    return list(worst_first(found for section in sections for found in _new_in_list(section, before, after)))


def _new_in_list(section: Section, before: FullSnapshot, after: FullSnapshot) -> Iterator[Finding]:
    old, new = items_of(before, section), items_of(after, section)
    kept = old.keys() & new.keys() if before.protocol == after.protocol else ()
    unchanged = {
        name for name in kept if same_json(old[name], new[name]) or same_json(old[name], ordered_item(new[name]))
    }
    if len(unchanged) == len(new) and (section is not TOOLS or before.instructions == after.instructions):
        return
    from seatrial._drift.renames import moved_resources, renamed_items

    find_renames = renamed_items if section.identity == "name" else moved_resources
    renamed = find_renames(old, new) if old.keys() - new.keys() else {}
    old_names = {name: name for name in old} | {now: then for then, now in renamed.items()}
    old_faults = _faults(section, before, {old_names[name] for name in new.keys() - unchanged if name in old_names})
    for name, faults in _faults(section, after, new.keys() - unchanged).items():
        old_name = None if name is None else old_names.get(name)
        is_added = name is not None and old_name is None
        known = [] if is_added else old_faults.get(old_name, [])
        still_there = {fault.key for fault in faults}
        gone = [one for one in known if one.key not in still_there]
        for fault in faults:
            found = fault.finding
            if found.severity is Severity.INFO and (is_added or (found.family == "client" and not fault.clients)):
                continue
            if _is_unrecorded(after, section, name, found) or _is_unrecorded(before, section, old_name, found):
                continue
            same = [one for one in known if one.key == fault.key]
            same += [one for one in gone if name is not None and _may_have_moved(one.finding, found, new[name])]
            if not any(_is_no_worse(fault, earlier) for earlier in same):
                yield found


def _faults(section: Section, snapshot: FullSnapshot, names: set[str]) -> dict[str | None, list[_Fault]]:
    """The faults of the named items by name, and under None those of the list as a whole."""
    listed = items_of(snapshot, section)
    # Some rules report the first place that they meet, and a baseline's keys are sorted while a server's are not.
    items = {name: json.loads(json.dumps(listed[name], sort_keys=True)) for name in sorted(names)}
    faults: dict[str | None, list[_Fault]] = {
        name: [_Fault(found) for found in catalog_findings({section.key: [item]}, snapshot.protocol)]
        for name, item in items.items()
    }
    if section is TOOLS:
        for name, fault in _client_faults(snapshot, items):
            faults.setdefault(name, []).append(fault)
    return faults


def _client_faults(snapshot: FullSnapshot, changed: _Items) -> Iterator[tuple[str | None, _Fault]]:
    from seatrial._health.clients.compatibility import judge_clients  # an unchanged `check` never loads the quirks

    # The other tools stay as bare names, for the limits on their number and for names that collide.
    tools = {
        name: changed.get(name, {"name": name, "inputSchema": {"type": "object"}}) for name in sorted(snapshot.tools)
    }
    verdicts = judge_clients(replace(snapshot, tools=tools), stand_ins=tools.keys() - changed.keys())
    hit: dict[tuple[str, str, str], set[str]] = {}
    for row in verdicts.table:
        for fault in row["faults"]:
            if "doubt" not in fault:
                hit.setdefault((fault["rule"], fault.get("tool", ""), fault.get("path", "")), set()).add(row["id"])
    names = {escaped(name): name for name in tools}
    for found in verdicts.findings:
        clients = frozenset(hit.get((found.rule, found.name, found.path), ()))
        yield names[found.name] if found.kind == "tool" else None, _Fault(found, clients)


def _is_unrecorded(snapshot: FullSnapshot, section: Section, name: str | None, found: Finding) -> bool:
    """Whether a finding is about a part of an item that a snapshot does not store, or holds to be unstable."""
    if name is None or not found.path:
        return False
    field = pointer_parts(found.path)[0]
    if f"{section.key}.{field}" in snapshot.unknown:
        return True
    if f"{section.key}.other" in snapshot.unknown and found.rule == field_ignored.id and field != "annotations":
        return True
    place = f"{pointer([section.key, name])}{found.path}/"
    return any(place.startswith(f"{mark}/") for mark in snapshot.unstable)


def _may_have_moved(gone: Finding, found: Finding, item: JsonObject) -> bool:
    """Whether a finding is one that went, in another spelling: behind a $ref, in a union or under a new name."""
    if gone.rule != found.rule:
        return gone.path == found.path and gone.severity is Severity.BREAKING  # it now has a milder rule
    old, new = pointer_parts(gone.path), pointer_parts(found.path)
    if old[:1] != new[:1]:
        return False
    if any(part in DEFINITIONS for part in (*old[1:2], *new[1:2])):
        return True
    indexes = _property_indexes(old)
    if indexes and value_at(item, pointer(old[: indexes[-1] + 1])) is ABSENT:
        return True
    return [old[at] for at in indexes] == [new[at] for at in _property_indexes(new)]


def _property_indexes(parts: list[str]) -> list[int]:
    """The indexes of the property names in a path."""
    return [index + 1 for index, part in enumerate(parts[:-1]) if part == "properties"]


def _is_no_worse(fault: _Fault, earlier: _Fault) -> bool:
    was = earlier.finding.severity
    return was is Severity.BREAKING or (fault.finding.severity <= was and fault.clients <= earlier.clients)
