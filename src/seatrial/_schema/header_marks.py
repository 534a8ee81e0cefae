"""The `x-mcp-header` marks of an input schema, with which a tool asks for parameters to be mirrored in HTTP headers."""

from collections.abc import Iterator

from seatrial._core.json_values import Json, pointer_parts
from seatrial._schema.walk import subschemas

MARK = "x-mcp-header"
_TOKEN_PUNCTUATION = str.maketrans(dict.fromkeys("!#$%&'*+-.^_`|~", "a"))


def invalid_marks(schema: Json) -> Iterator[tuple[str, str]]:
    """Each mark for which a client must drop the tool: its pointer, and a sentence about it."""
    taken: set[str] = set()
    for at, node in subschemas(schema):
        if MARK not in node:
            continue
        name, keywords = node[MARK], pointer_parts(at)[::2]
        if set(keywords) != {"properties"}:
            reason = "is not on a property reached through `properties` alone"
        elif not (isinstance(name, str) and name.isascii() and name.translate(_TOKEN_PUNCTUATION).isalnum()):
            reason = "is not an HTTP header name"
        elif node.get("type") not in ("string", "integer", "boolean"):
            reason = "is on a property whose type is not string, integer or boolean"
        elif name.lower() in taken:
            reason = "names the same header as another"
        else:
            taken.add(name.lower())
            continue
        yield f"{at}/{MARK}", f"an {MARK} {reason}"
