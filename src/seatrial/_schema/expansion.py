"""How much work a schema's references can cause. The validator has no limits of its own, and would crash or hang."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.json_values import Json, JsonObject
from seatrial._schema.walk import DEFINITIONS, IN_PLACE, Document, children, subschemas

EXPANDED_SUBSCHEMAS = 200_000  # with each $ref written out
REFERENCE_DEPTH = 200  # subschemas inside one another, through references
RECURSIVE_DEFINITIONS = 300
_EXPLAINED_VISITS = 50_000
_SAME_VALUE = IN_PLACE | {"not"}


def exceeded_limit(document: Document) -> str:
    """The limit that the schema is past, in words, if there is one."""
    whole = _SizeCounter(document, in_place=False)
    size, height = whole.measure(document.root)
    if whole.is_recursive and (size > EXPANDED_SUBSCHEMAS or height > REFERENCE_DEPTH):
        # Definitions that refer to one another have no size written out. What counts is the work on one value.
        nodes = [node for _, node in subschemas(document.root)]
        if len({id(document.target(node)) for node in nodes if "$ref" in node}) <= RECURSIVE_DEFINITIONS:
            sizes, heights = zip(*map(_SizeCounter(document, in_place=True).measure, nodes), strict=True)
            size, height = max(sizes), max(heights)
    if height > REFERENCE_DEPTH:
        return f"its $refs nest deeper than the limit of {REFERENCE_DEPTH} levels"
    if size > EXPANDED_SUBSCHEMAS:
        return f"its $refs expand to more than the limit of {EXPANDED_SUBSCHEMAS:,} subschemas"
    return ""


class _SizeCounter:
    def __init__(self, document: Document, *, in_place: bool) -> None:
        self.document, self.in_place = document, in_place
        self.is_recursive = False
        self._sizes: dict[int, tuple[int, int]] = {}
        self._open: set[int] = set()

    def measure(self, node: Json) -> tuple[int, int]:
        """The number of subschemas, and their depth; a reference back to an enclosing schema counts as one."""
        self.is_recursive |= id(node) in self._open
        if not isinstance(node, dict) or id(node) in self._open or len(self._open) > REFERENCE_DEPTH:
            return 1, 1
        if id(node) not in self._sizes:
            self._open.add(id(node))
            size = height = 0
            inner = [
                child
                for keyword, _, child in children(node)
                if (keyword in _SAME_VALUE if self.in_place else keyword not in DEFINITIONS)
            ]
            for child in [*inner, self.document.target(node)] if "$ref" in node else inner:
                child_size, child_height = self.measure(child)
                size, height = size + child_size, max(height, child_height)
            self._open.remove(id(node))
            self._sizes[id(node)] = size + 1, height + 1
        return self._sizes[id(node)]


def can_explain(document: Document, value: Json) -> bool:
    """Whether the validator can say in reasonable time why a value fails.

    It tries every branch at every level, which can double the work with each level.
    """
    if not document.reached_from(document.root):
        return True
    stack, seen, repeats = [(document.root, value)], set(), 0
    while stack and repeats <= _EXPLAINED_VISITS:
        node, part = stack.pop()
        if isinstance(node, dict):
            repeats += (id(node), id(part)) in seen
            seen.add((id(node), id(part)))
            stack += _visits(document, node, part)
    return not stack


def _visits(document: Document, node: JsonObject, value: Json) -> Iterator[tuple[Json, Json]]:
    if "$ref" in node:
        yield document.target(node), value
    for keyword, key, child in children(node):
        if keyword in _SAME_VALUE:
            yield child, value
        elif isinstance(value, dict) and keyword == "properties":
            if key in value:
                yield child, value[key]
        elif isinstance(value, dict) and keyword.endswith("Properties"):
            yield from ((child, part) for part in value.values())
        elif isinstance(value, list) and keyword.lower().endswith(("items", "contains")):
            yield from ((child, part) for part in (value[key : key + 1] if isinstance(key, int) else value))
