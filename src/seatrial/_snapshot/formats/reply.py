"""A raw `tools/list` reply, its result, or the bare list."""

from seatrial._core.json_values import Json, JsonObject
from seatrial._core.text import shorten
from seatrial._snapshot.formats.parts import UnreadableError, expect, listed, optional, required
from seatrial._snapshot.model import SECTIONS, FullSnapshot, with_items

CAPTURE_HINT = "Capture the whole contract with: seatrial snapshot -o FILE -- COMMAND"


def read(document: JsonObject) -> FullSnapshot:
    if document.get("error") is not None:
        raise UnreadableError(f"holds a JSON-RPC error, not a tool list{_reason(document['error'])}", CAPTURE_HINT)
    result = expect(document.get("result", document), dict, "result")
    if "tools" not in result:
        raise UnreadableError("holds a JSON-RPC message that is not a reply to tools/list", CAPTURE_HINT)
    required(result, "tools", list)
    if result.get("nextCursor") not in (None, ""):
        raise UnreadableError("holds only one page of the tool list (it has a nextCursor)", CAPTURE_HINT)
    lists = {section: optional(result, section.key, list) for section in SECTIONS}
    unknown = {"instructions", "server"} | {section.key for section, items in lists.items() if items is None}
    snapshot = FullSnapshot(unknown=frozenset(unknown))
    return with_items(snapshot, {section: listed(section, items or ()) for section, items in lists.items()})


def _reason(error: Json) -> str:
    message = error.get("message") if isinstance(error, dict) else error
    return f": {shorten(message, 100)!r}" if isinstance(message, str) else ""
