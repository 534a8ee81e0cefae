"""What servers send, as people save it: a `tools/list` reply, its result, the bare list, or tools a file each."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from seatrial._core.json_values import Json, JsonObject
from seatrial._core.text import listing, shorten
from seatrial._snapshot.formats.parts import UnreadableError, expect, listed, optional, required
from seatrial._snapshot.model import SECTIONS, FullSnapshot, with_items

CAPTURE_HINT = "Capture the whole catalog with: seatrial snapshot -o FILE -- COMMAND"
# Keys of a reply that are no part of a catalog.
_ENVELOPE = ("jsonrpc", "id", "result", "error", "nextCursor", "_meta", "resultType", "ttlMs", "cacheScope", "$schema")


def is_tool(document: Json) -> bool:
    return isinstance(document, dict) and "inputSchema" in document and "tools" not in document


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
    beside = {**document, **result}
    for key in (*_ENVELOPE, *(section.key for section in SECTIONS)):
        beside.pop(key, None)
    snapshot = _about_the_server(beside)
    unknown = snapshot.unknown | {section.key for section, items in lists.items() if items is None}
    snapshot = replace(snapshot, unknown=unknown)
    return with_items(snapshot, {section: listed(section, items or ()) for section, items in lists.items()})


def _about_the_server(beside: JsonObject) -> FullSnapshot:
    """What stands beside the lists: the fields of a handshake's result, at the top or in a block of their own."""
    blocks = {"": beside}
    for key in ("initialize", "server", "serverInfo"):
        for prefix, block in list(blocks.items()):
            if isinstance(block.get(key), dict):
                blocks[f"{prefix}{key}."] = dict(block.pop(key))
    # A handshake's result that has no instructions shows that there are none.
    is_handshake = any(prefix.endswith("serverInfo.") for prefix in blocks) and any(
        "protocolVersion" in block for block in blocks.values()
    )

    def take(key: str, kind: type, *, is_nested: bool = False) -> Json:
        owners = (block for prefix, block in reversed(blocks.items()) if prefix or not is_nested)
        return next((block.pop(key) for block in owners if isinstance(block.get(key), kind)), None)

    has_instructions = is_handshake or any("instructions" in block for block in blocks.values())
    snapshot = FullSnapshot(
        server_name=take("name", str, is_nested=True) or "",
        server_version=take("version", str, is_nested=True) or "",
        instructions=take("instructions", str),
        protocol=take("protocolVersion", str),
        capabilities=take("capabilities", dict),
        unknown=frozenset({"server"} if has_instructions else {"server", "instructions"}),
    )
    unread = (prefix + key for prefix, block in blocks.items() for key, value in block.items() if value is not None)
    return replace(snapshot, left_out=tuple(unread))


def read_tool_files(documents: Mapping[str, Json], others: Iterable[str]) -> FullSnapshot:
    """The tools in a folder, from its JSON files by name. `others` names the rest of what it holds."""
    files_of: dict[str, list[str]] = {}
    for file, document in documents.items():
        if is_tool(document):
            files_of.setdefault(required(document, "name", str, file), []).append(file)
    if not files_of:
        raise UnreadableError(
            "is a folder with no tool in it", "Each tool is a .json or .snap file with an inputSchema."
        )
    chosen = [_file_of(name, files) for name, files in files_of.items()]
    snapshot = read({"tools": [documents[file] for file in chosen]})
    return replace(snapshot, left_out=tuple(sorted({*documents, *others} - set(chosen))))


def _file_of(tool: str, files: list[str]) -> str:
    """Projects keep a tool's variants, as for a feature flag, beside the file that has the tool's own name."""
    own = [file for file in files if file.rpartition(".")[0] == tool] or files
    if own[1:]:
        raise UnreadableError(f"holds the tool {shorten(tool, 100)!r} in {listing(own)}", "Keep one of them.")
    return own[0]


def _reason(error: Json) -> str:
    message = error.get("message") if isinstance(error, dict) else error
    return f": {shorten(message, 100)!r}" if isinstance(message, str) else ""
