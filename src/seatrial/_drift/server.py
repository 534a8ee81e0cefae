"""Changes in what a server says about itself."""

from collections.abc import Iterator
from dataclasses import replace

from seatrial._core.findings import Severity
from seatrial._core.json_values import Json, JsonObject, same_json
from seatrial._core.rules import register
from seatrial._drift.change import Change, Pair, Path, as_object
from seatrial._drift.common_fields import SERVER, common_changes, text_change
from seatrial._drift.scope import CAPABILITY_SPANS, SERVER_SPANS, Scope
from seatrial._snapshot.model import FullSnapshot, document_of

_SPEC = "2025-11-25/basic/lifecycle#capability-negotiation"

CAPABILITY_REMOVED = register(
    "server.capability-removed",
    Severity.BREAKING,
    why="Clients stop using a feature that the server no longer declares, and requests for it fail.",
    fix="Declare the capability again, or release the change as a major version.",
    spec=_SPEC,
)
CAPABILITY_CHANGED = register(
    "server.capability-changed",
    Severity.WARNING,
    why="A capability's setting changed, list notifications stopped, or an experimental capability went.",
    fix="Check whether your clients count on it, and accept the change if it is meant.",
    spec=_SPEC,
)
CAPABILITY_ADDED = register(
    "server.capability-added",
    Severity.INFO,
    why="Clients may start to use the new feature.",
    fix="Accept the change.",
    spec=_SPEC,
)
PROTOCOL = register(
    "server.protocol",
    Severity.INFO,
    why="The revision decides which fields and methods exist.",
    fix="Accept the change if it is meant.",
    spec="2025-11-25/basic/lifecycle#version-negotiation",
)
INSTRUCTIONS = register(
    "server.instructions",
    Severity.INFO,
    why="Clients put a server's instructions in the model's system prompt.",
    fix="Read the new wording, and accept it if it is meant.",
)
NAME = register(
    "server.name",
    Severity.INFO,
    why="A new name may mean that this is not the server that the baseline was saved from.",
    fix="Check that it is the right server, and accept the change.",
)

# These only hold capabilities, so an empty one is the same as none.
_GROUPS = ("experimental", "extensions")


def server_changes(scope: Scope) -> Iterator[Change]:
    """The changes in the server's own fields. Their places are paths in the whole snapshot."""
    before, after = scope.before, scope.after
    pair = Pair(None, document_of(before), document_of(after))
    if before.capabilities is not None and after.capabilities is not None:
        yield from _capability_changes(pair, scope)
    if before.protocol and after.protocol and before.protocol != after.protocol and "protocol" not in scope.unknown:
        message = f"protocol revision is now {after.protocol} (was {before.protocol})"
        yield pair.change(PROTOCOL, message, ("protocol",), before=before.protocol, after=after.protocol)
    if before.server_name and after.server_name:
        yield from text_change(pair, NAME, "server name", before.server_name, after.server_name, ("server", "name"))
    if "instructions" not in scope.unknown:
        yield from text_change(pair, INSTRUCTIONS, "instructions", *pair.values("instructions"), ("instructions",))
    if "server" not in scope.unknown:
        old, new = before.server_details, after.server_details
        details = Pair(None, old, new, uncompared=scope.uncompared_by_revision(SERVER_SPANS, old, new, "server "))
        for finding, _, places, _ in common_changes(details, SERVER, set()):
            named = replace(finding, message=f"server {finding.message}")
            yield Change(named, pair, tuple(("server", *place) for place in places))


def _capability_changes(pair: Pair, scope: Scope) -> Iterator[Change]:
    old, new = pair.values("capabilities")
    skipped = scope.uncompared_by_revision(CAPABILITY_SPANS, old, new, "capability ")
    skipped |= {
        name for name in old.keys() ^ new.keys() if _has_items(scope.before, name) != _has_items(scope.after, name)
    }
    if "capabilities.flags" in scope.unknown:
        # Such a file names some capabilities and nothing about them, so what it lacks proves nothing.
        for side, own, other in ((scope.before, old, new), (scope.after, new, old)):
            if "capabilities.flags" in side.unknown:
                skipped |= other.keys() - own.keys()
        old, new = ({name: {} for name in side} for side in (old, new))
    old, new = ({name: value for name, value in side.items() if name not in skipped} for side in (old, new))
    yield from _compare(pair, old, new, ())


def _has_items(snapshot: FullSnapshot, capability: str) -> bool:
    """Whether a capability has items.

    One that comes with the first item, or goes with the last, needs no finding of its own.
    """
    lists = {
        "tools": snapshot.tools,
        "prompts": snapshot.prompts,
        "resources": snapshot.resources or snapshot.resource_templates,
    }
    return bool(lists.get(capability))


def _compare(pair: Pair, old: JsonObject, new: JsonObject, within: Path) -> Iterator[Change]:
    for key in sorted(old.keys() | new.keys()):
        before, after, path = old.get(key), new.get(key), (*within, key)
        name, place = ".".join(path), ("capabilities", *path)
        had, has = _is_on(before), _is_on(after)
        if (not within and key in _GROUPS) or (had and has and dict in (type(before), type(after))):
            yield from _compare(pair, as_object(before), as_object(after), path)
        elif has and not had:
            yield pair.change(CAPABILITY_ADDED, f"capability {name} added", place, path=path)
        elif had and not has:
            refuses_nothing = key == "listChanged" or path[0] == "experimental"
            rule = CAPABILITY_CHANGED if refuses_nothing else CAPABILITY_REMOVED
            yield pair.change(rule, f"capability {name} removed", place, path=path)
        elif had and not same_json(before, after):
            message = f"capability {name} changed"
            yield pair.change(CAPABILITY_CHANGED, message, place, path=path, before=before, after=after)


def _is_on(value: Json) -> bool:
    return value is not None and value is not False
