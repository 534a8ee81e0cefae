"""What seatrial declares that it can do as a client. Servers show some tools only to a client that declares them."""

from collections.abc import Iterable, Mapping

from seatrial._core.errors import UsageError
from seatrial._core.json_values import JsonObject
from seatrial._core.text import shorten, suggestion
from seatrial._protocol.revisions import META

# Baselines and goldens store these names, so what a name declares must never change: add a new name instead.
# One object serves both eras, since a server ignores what its revision does not define.
_BY_NAME: Mapping[str, JsonObject] = {
    "apps": {"extensions": {f"{META}ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}},
    "elicitation": {"elicitation": {"form": {}, "url": {}}},
    "roots": {"roots": {"listChanged": True}},
    "sampling": {"sampling": {"context": {}, "tools": {}}},
    "tasks": {
        "tasks": {
            "list": {},
            "cancel": {},
            "requests": {"elicitation": {"create": {}}, "sampling": {"createMessage": {}}},
        },
        "extensions": {f"{META}tasks": {}},
    },
}
HOST = tuple(_BY_NAME)  # all that a capable host declares


def checked_names(names: Iterable[str]) -> tuple[str, ...]:
    """The names in their one order. Raises UsageError for one that is unknown."""
    given = set(names)
    for name in sorted(given - set(HOST)):
        hint = suggestion(name, HOST, "capabilities")
        raise UsageError(f"{shorten(name, 40)!r} is not among the client capabilities", hint=hint)
    return tuple(name for name in HOST if name in given)


def declaration(names: Iterable[str]) -> JsonObject:
    """The `capabilities` object of a client with these capabilities."""
    declared: JsonObject = {}
    for name in checked_names(names):
        for key, value in _BY_NAME[name].items():
            declared[key] = {**declared.get(key, {}), **value}
    return declared


def names_in(declared: JsonObject) -> tuple[str, ...]:
    """The reverse of `declaration`."""
    return tuple(
        name
        for name, parts in _BY_NAME.items()
        if all(value.keys() <= declared.get(key, {}).keys() for key, value in parts.items())
    )
