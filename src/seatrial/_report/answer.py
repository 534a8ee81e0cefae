"""A tool's answer for a person."""

from seatrial._core.escapes import indented
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.text import count, shorten, visible
from seatrial._report.escaping import inert


def format_answer(result: JsonObject) -> str:
    """Each block of content in turn, or the structured content if no block has text."""
    content = result.get("content")
    blocks = content if isinstance(content, list) else [] if content is None else [content]
    parts = [_block_text(block) for block in blocks]
    has_text = any(isinstance(block, dict) and block.get("type") == "text" and block.get("text") for block in blocks)
    if result.get("structuredContent") is not None and not has_text:
        parts.append(indented(result["structuredContent"]))
    return _printable(parts)


def format_error(error: JsonObject) -> str:
    data = [indented(error["data"])] if error.get("data") else []
    return _printable([f"JSON-RPC error {one_line(error.get('code'))}: {error.get('message', '')}", *data])


def _printable(parts: list[str]) -> str:
    text = "".join(part.replace("\r\n", "\n").removesuffix("\n") + "\n" for part in parts if part)
    return "\n".join(map(inert, visible(text, keep="\n\t").split("\n")))


def _block_text(block: Json) -> str:
    if not isinstance(block, dict):
        return shorten(one_line(block))
    own = block["resource"] if isinstance(block.get("resource"), dict) else block
    text = own["text"] if isinstance(own.get("text"), str) else ""
    if block.get("type") == "text":
        return text
    data = own.get("data") or own.get("blob")
    size = count(len(data.rstrip("=")) * 3 // 4, "byte") if isinstance(data, str) else ""
    label = ", ".join(str(part) for part in (block.get("type"), own.get("uri"), own.get("mimeType"), size) if part)
    return f"[{shorten(label, 300)}]\n{text}"
