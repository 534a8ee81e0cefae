"""The HTTP headers in which 2026-07-28 mirrors parts of a request."""

import re
from collections.abc import Iterator

from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.revisions import META

_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_NAMED_BY |= dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId")


def mirrored_headers(method: str, params: Json, tool: JsonObject | None = None) -> dict[str, str | None]:
    params = params if isinstance(params, dict) else {}
    meta = params.get("_meta")
    headers: dict[str, str | None] = {"mcp-method": _encode(method)}
    if isinstance(meta, dict) and isinstance(version := meta.get(f"{META}protocolVersion"), str):
        headers["mcp-protocol-version"] = _encode(version)
    if isinstance(name := params.get(_NAMED_BY.get(method)), str):
        headers["mcp-name"] = _encode(name)
    if tool is not None:
        headers.update(_parameter_headers(tool.get("inputSchema"), params.get("arguments")))
    return headers


def _parameter_headers(schema: Json, value: Json) -> Iterator[tuple[str, str]]:
    if not isinstance(schema, dict):
        return
    name, properties = schema.get("x-mcp-header"), schema.get("properties")
    if isinstance(value, dict) and isinstance(properties, dict):
        for key in value.keys() & properties.keys():
            yield from _parameter_headers(properties[key], value[key])
    elif isinstance(name, str) and re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        if isinstance(value, str):
            yield f"mcp-param-{name}", _encode(value)
        elif isinstance(value, int | float):
            is_whole = isinstance(value, float) and value.is_integer()
            yield f"mcp-param-{name}", str(int(value) if is_whole else value).lower()


def _encode(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and text == text.strip()
    if is_plain and not (text.startswith("=?base64?") and text.endswith("?=")):
        return text
    import base64

    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
