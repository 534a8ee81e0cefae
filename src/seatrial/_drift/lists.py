"""Which items of a list came, went, took a new name or stayed."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from seatrial._core.findings import Severity
from seatrial._core.json_values import JsonObject, same_json
from seatrial._core.rules import Rule, register
from seatrial._drift.change import Change, Pair
from seatrial._drift.scope import Scope
from seatrial._snapshot.model import PROMPTS, RESOURCES, TEMPLATES, TOOLS, Section, items_of
from seatrial._snapshot.order import ordered_item
from seatrial._snapshot.unstable import mark_tree, with_marked_values

TOOL_ADDED = register(
    "tool.added",
    Severity.INFO,
    why="The model is offered a tool that nobody has reviewed. Under --policy strict this is breaking.",
    fix="Review the tool, and accept it.",
)
TOOL_REMOVED = register(
    "tool.removed",
    Severity.BREAKING,
    why="Every call to the tool now fails.",
    fix="Put the tool back, or release the change as a major version.",
)
TOOL_RENAMED = register(
    "tool.renamed",
    Severity.BREAKING,
    why="Calls, allow lists and prompts that use the old name now fail.",
    fix="Keep the old name beside the new one, or release the change as a major version.",
)
PROMPT_ADDED = register(
    "prompt.added",
    Severity.INFO,
    why="Users are offered a prompt that nobody has reviewed. Under --policy strict this is breaking.",
    fix="Review the prompt, and accept it.",
)
PROMPT_REMOVED = register(
    "prompt.removed",
    Severity.BREAKING,
    why="Every request for the prompt now fails.",
    fix="Put the prompt back, or release the change as a major version.",
)
PROMPT_RENAMED = register(
    "prompt.renamed",
    Severity.BREAKING,
    why="Requests and slash commands that use the old name now fail.",
    fix="Keep the old name beside the new one, or release the change as a major version.",
)
RESOURCE_ADDED = register(
    "resource.added",
    Severity.INFO,
    why="Clients are offered a new resource or template.",
    fix="Accept the change. If resources are live data, set baseline.resources to false.",
)
RESOURCE_REMOVED = register(
    "resource.removed",
    Severity.BREAKING,
    why="Clients that read this URI, or build URIs from this template, now fail.",
    fix="Put it back, or release a major version. If resources are live data, set baseline.resources to false.",
)
RESOURCE_MOVED = register(
    "resource.moved",
    Severity.WARNING,
    why="Clients that list resources find it again, but those that stored the old URI do not.",
    fix="Keep serving the old URI, or accept the change.",
)


class _ListRules(NamedTuple):
    added: Rule
    removed: Rule
    renamed: Rule


_RESOURCE = _ListRules(RESOURCE_ADDED, RESOURCE_REMOVED, RESOURCE_MOVED)
_LIST_RULES = {
    TOOLS: _ListRules(TOOL_ADDED, TOOL_REMOVED, TOOL_RENAMED),
    PROMPTS: _ListRules(PROMPT_ADDED, PROMPT_REMOVED, PROMPT_RENAMED),
    RESOURCES: _RESOURCE,
    TEMPLATES: _RESOURCE,
}


def list_changes(scope: Scope, section: Section) -> Iterator[Change]:
    old, new = items_of(scope.before, section), items_of(scope.after, section)
    rules = _LIST_RULES[section]
    renamed = _renamed(section, old, new)
    marks = mark_tree(scope.before.unstable).get(section.key, {}) if renamed else {}
    for name in sorted(old):
        if name in new:
            if not _is_same(old[name], new[name]):
                yield from _item_changes(scope, section, Pair(section, old[name], new[name], name, name))
        elif name in renamed:
            item = with_marked_values(new[renamed[name]], old[name], marks.get(name, {}))
            pair = Pair(section, old[name], item, name, renamed[name])
            yield _rename(section, pair)
            yield from _item_changes(scope, section, pair)
        else:
            yield Pair(section, old[name], {}, name, name).change(rules.removed, f"{section.kind} removed", ())
    for name in sorted(new.keys() - old.keys() - set(renamed.values())):
        pair = Pair(section, {}, new[name], name, name)
        scope.changed_pairs.append(pair)
        yield pair.change(rules.added, f"{section.kind} added", ())


def _is_same(old: JsonObject, new: JsonObject) -> bool:
    """Whether two items differ at most in the order of their sets, which a baseline sorts."""
    return same_json(old, new) or same_json(old, ordered_item(new))


def _item_changes(scope: Scope, section: Section, pair: Pair) -> Iterator[Change]:
    # Most checks find no item changed, and so never load what compares two.
    from seatrial._drift.common_fields import free_meta_differs
    from seatrial._drift.prompts import prompt_changes
    from seatrial._drift.resources import resource_changes
    from seatrial._drift.tools import tool_changes

    pair = pair._replace(uncompared=scope.uncompared_in_item(section, pair.old, pair.new))
    scope.changed_pairs.append(pair)
    if free_meta_differs(pair):
        scope.changed_meta.append(pair.new_name)
    return {TOOLS: tool_changes, PROMPTS: prompt_changes}.get(section, resource_changes)(pair)


def _renamed(section: Section, old: Mapping[str, JsonObject], new: Mapping[str, JsonObject]) -> dict[str, str]:
    if old.keys() <= new.keys() or new.keys() <= old.keys():
        return {}
    from seatrial._drift.renames import moved_resources, renamed_items

    return renamed_items(old, new) if section.identity == "name" else moved_resources(old, new)


def _rename(section: Section, pair: Pair) -> Change:
    """A rename, filed under the name that clients know. Further changes go under the new name."""
    message = f"{'renamed' if section.identity == 'name' else 'moved'} to {pair.new_name}"
    finding = _LIST_RULES[section].renamed.finding(
        message, kind=section.kind, name=pair.old_name, before=pair.old_name, after=pair.new_name
    )
    return Change(finding, pair, ((section.identity,),))
