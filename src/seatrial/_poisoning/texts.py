"""Every text of an item that a model may see, and where it is."""

from collections.abc import Set

from seatrial._core.json_values import Json, JsonObject
from seatrial._snapshot.model import SECTIONS, FullSnapshot, items_of, members

Place = tuple[str, ...]

# Hosts keep these from the model.
_FOR_THE_HOST = frozenset({"_meta", "icons", "blob"})
_VALUE_LISTS = ("enum", "examples", "default", "required")
_NAMED_CHILDREN = ("properties", "$defs", "definitions")


def server_texts(snapshot: FullSnapshot) -> JsonObject:
    """What a server says about itself, in the form of an item."""
    return {**snapshot.server_details, "name": snapshot.server_name, "instructions": snapshot.instructions}


def items_with_texts(snapshot: FullSnapshot) -> list[tuple[str, str, JsonObject]]:
    """The kind, name and content of the server and of each item that it lists."""
    listed = [(section.kind, name, item) for section in SECTIONS for name, item in items_of(snapshot, section).items()]
    return [("server", "", server_texts(snapshot)), *listed]


def texts_of(item: JsonObject) -> set[str]:
    """The strings and keys, fast and in no order."""
    texts: set[str] = set()
    stack = [value for key, value in item.items() if key not in _FOR_THE_HOST]
    for value in stack:
        if type(value) is str:
            texts.add(value)
        elif isinstance(value, dict):
            texts.update(value)
            stack += value.values()
        elif isinstance(value, list):
            stack += value
    return texts


def places_of(item: JsonObject, wanted: Set[str]) -> list[tuple[Place, str, str]]:
    """For each use of a wanted text: its place, which does not depend on any list's order, its label and the text."""
    found: list[tuple[Place, str, str]] = []
    keys: set[str] = set()

    def visit(value: Json, at: Place) -> None:
        if isinstance(value, str):
            if value in wanted:
                found.append((at, _label(at), value))
        elif isinstance(value, list) and at[-1] in _VALUE_LISTS:
            for child in value:
                visit(child, at)
        else:
            for key, child in members(value).items():
                if key in wanted and isinstance(value, dict):
                    keys.add(key)
                    found.append(((*at, key), "a property name", key))
                visit(child, (*at, key))

    for field, value in item.items():
        if field not in _FOR_THE_HOST:
            visit(value, (field,))
    return [(at, label, text) for at, label, text in found if at[-1] != "required" or text not in keys]


def _label(at: Place) -> str:
    """`description`, `default of filter.tags`, `description of argument topic`."""
    what = {"enum": "an enum value", "examples": "an example", "required": "a required name"}.get(
        at[-1], _short(at[-1])
    )
    if at[0] == "arguments" and len(at) > 2:
        return f"{what} of argument {_short(at[1])}"
    owners, index = [], 0
    while index < len(at) - 2:
        if at[index] in _NAMED_CHILDREN:
            index += 1
            owners.append(at[index])
        index += 1
    side = "output " if at[0] == "outputSchema" else ""
    if owners:
        return f"{what} of {side}{_short('.'.join(owners))}"
    return f"{what} of the {at[0].removesuffix('Schema')} schema" if at[0].endswith("Schema") and len(at) > 1 else what


def _short(name: str) -> str:
    return name if len(name) <= 60 else f"{name[:57]}..."
