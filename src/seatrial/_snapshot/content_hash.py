"""mcpdiff's content hash: SHA-256 of its three maps, as JavaScript would write them with sorted keys."""

import hashlib
import json
from decimal import Decimal

from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json, JsonObject
from seatrial._snapshot.model import Snapshot, only

_LAST_ARRAY_INDEX = 2**32 - 2


def compute_content_hash(snapshot: Snapshot) -> str:
    """`sha256:` and 64 hex digits, the same as mcpdiff gives for these tools, resources and prompts."""
    if not isinstance(snapshot, Snapshot):
        hint = "Get one from load_snapshot, create_snapshot or capture."
        raise UsageError(f"compute_content_hash takes a snapshot, not a {type(snapshot).__name__}", hint=hint)
    # A lone surrogate becomes \udXXX, which is how JavaScript writes it too.
    data = _javascript(hashed_content(snapshot)).encode("utf-8", "backslashreplace")
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def hashed_content(snapshot: Snapshot) -> JsonObject:
    """The part of a catalog that mcpdiff keeps."""
    return {
        "tools": {
            name: {**_description(tool), **only(tool, ("inputSchema", "outputSchema", "annotations"))}
            for name, tool in snapshot.tools.items()
        },
        "resources": {
            uri: {**_description(item), "isTemplate": is_template, **only(item, ("mimeType",))}
            for is_template, items in ((False, snapshot.resources), (True, snapshot.resource_templates))
            for uri, item in items.items()
        },
        "prompts": {
            name: {**_description(prompt), "arguments": _arguments(prompt.get("arguments"))}
            for name, prompt in snapshot.prompts.items()
        },
    }


def _description(item: JsonObject) -> JsonObject:
    return {"description": item.get("description") or ""}


def _arguments(arguments: Json) -> list[Json]:
    listed = arguments if isinstance(arguments, list) else []
    return [only(item, ("name", "description", "required")) if isinstance(item, dict) else item for item in listed]


def _javascript(value: Json) -> str:
    if isinstance(value, dict):
        keys = sorted((key for key in value if key != "__proto__"), key=_key_order)
        return "{" + ",".join(f"{_javascript(key)}:{_javascript(value[key])}" for key in keys) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_javascript, value)) + "]"
    if isinstance(value, str):
        return json.encoder.encode_basestring(value)
    return json.dumps(value) if value is None or isinstance(value, bool) else _number(value)


def _key_order(key: str) -> tuple[int, bytes]:
    """A sort key for JavaScript's order: array indexes first, and then text by UTF-16 unit."""
    if key.isdigit() and key.isascii() and len(key) <= 10 and str(int(key)) == key and int(key) <= _LAST_ARRAY_INDEX:
        return int(key), b""
    return _LAST_ARRAY_INDEX + 1, key.encode("utf-16-be", "surrogatepass")


def _number(value: float) -> str:
    try:
        number = float(value)
    except OverflowError:
        return "null"
    if number - number != 0:
        return "null"
    if number == 0:
        return "0"
    if 1e-6 <= abs(number) < 1e21:
        return format(Decimal(repr(number)), "f").removesuffix(".0")
    digits, _, exponent = repr(number).partition("e")
    return f"{digits}e{int(exponent):+d}"
