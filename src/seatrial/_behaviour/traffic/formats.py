"""The kinds of line that a traffic file may hold, and how each becomes an exchange.

Each line is told by its own keys, so files of several kinds may be joined with `cat`.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import get_args

from seatrial._behaviour.traffic.model import (
    TRAFFIC_FORMAT,
    Outcome,
    RecordedExchange,
    id_key,
    object_in,
    outcome_of,
    server_info_in,
    text_in,
)
from seatrial._core.errors import FileError
from seatrial._core.json_values import Json, JsonObject, parse_json
from seatrial._transport.transcript import TRACE_FORMAT

KINDS = "a recording, a trace, JSON-RPC messages or a Claude Code transcript, with one JSON value on each line"

_MOST_WAITING = 1_000  # requests whose replies may still follow; no client has as many under way
_OUTCOMES = get_args(Outcome)
# Their ids are the server's own, and may equal those of the client's requests.
_SERVER_REQUESTS = ("sampling/createMessage", "elicitation/create", "roots/list")
_HOST_PREFIX = "mcp__"

Exchanges = Iterator[RecordedExchange]


def parse_message(text: str) -> Json:
    """Parse as leniently as clients do: a NaN becomes null. Raises ValueError."""
    return parse_json(text, on_constant=_null)


def _null(_name: str) -> None:
    return None


class LineParser:
    """Turns the lines of one file into exchanges. A request is held back until its reply comes, or cannot."""

    def __init__(self, path: Path, seen_uses: dict[int, Path]) -> None:
        self._path = path
        self._seen_uses = seen_uses
        self._waiting: dict[Hashable, RecordedExchange] = {}
        self._server = ""

    def read(self, value: Json, line: int) -> Exchanges:
        if isinstance(value, list) and all(map(_is_message, value)):
            return self._messages(value, line)
        if isinstance(value, dict):
            if (format := text_in(value, "format")).startswith("seatrial-"):
                return self._own_line(format, value, line)
            if _is_message(value):
                return self._messages([value], line)
            if "channel" in value and isinstance(value.get("data"), str):
                return self._trace_entry(value, line)
            if isinstance(value.get("type"), str):
                return self._transcript_entry(value, line)
        raise FileError(f"{self._path}:{line}: this line is not recorded traffic", hint=f"Give {KINDS}.")

    def finish(self) -> Exchanges:
        return iter(self._waiting.values())

    def _own_line(self, format: str, record: JsonObject, line: int) -> Exchanges:
        if format == TRACE_FORMAT:
            return
        if format != TRAFFIC_FORMAT:
            is_newer = format.startswith(("seatrial-traffic/", "seatrial-trace/"))
            hint = "Upgrade seatrial." if is_newer else f"Give {KINDS}."
            raise FileError(f"{self._path}:{line}: cannot read traffic in the format {format!r}", hint=hint)
        if not (method := text_in(record, "method")):
            raise FileError(f"{self._path}:{line}: this exchange has no method", hint="Fix the line, or delete it.")
        outcome: Outcome = record["outcome"] if record.get("outcome") in _OUTCOMES else "unanswered"
        server = text_in(object_in(record, "server"), "name")
        params, result, error = object_in(record, "params"), record.get("result"), record.get("error")
        yield from self._ended(RecordedExchange(method, params, self._path, line, outcome, result, error, server))

    def _messages(self, messages: list[JsonObject], line: int, connection: Json = None) -> Exchanges:
        for message in messages:
            key = (id_key(connection), id_key(message.get("id")))
            if method := text_in(message, "method"):
                if "id" in message or method == "tools/call":
                    params = object_in(message, "params")
                    request = RecordedExchange(method, params, self._path, line, server=self._server)
                    yield from self._wait(("asked", key) if method in _SERVER_REQUESTS else key, request)
            elif not self._waiting.pop(("asked", key), None) and (asked := self._waiting.pop(key, None)):
                self._server = text_in(server_info_in(message, asked.method), "name") or self._server
                result, error = message.get("result"), message.get("error")
                yield from self._ended(
                    asked._replace(outcome=outcome_of(message), result=result, error=error, server=self._server)
                )

    def _trace_entry(self, entry: JsonObject, line: int) -> Exchanges:
        if entry["channel"] not in ("stdin", "stdout", "request", "response"):
            return
        # Among the messages stand HTTP's heads and event fields, and whatever else a server printed.
        for text in entry["data"].split("\n"):
            if (text := text.removeprefix("data:").strip()).startswith(("{", "[")):
                value: Json = None
                with contextlib.suppress(ValueError):
                    value = parse_message(text)
                messages = list(filter(_is_message, value if isinstance(value, list) else [value]))
                yield from self._messages(messages, line, entry.get("connection"))

    def _transcript_entry(self, entry: JsonObject, line: int) -> Exchanges:
        """Claude Code keeps a call as a `tool_use` block named mcp__ALIAS__TOOL, and its reply as a `tool_result`."""
        for block in _blocks(object_in(entry, "message").get("content")):
            if block.get("type") == "tool_use" and text_in(block, "name").startswith(_HOST_PREFIX):
                alias, _, tool = block["name"].removeprefix(_HOST_PREFIX).partition("__")
                if alias and tool and not self._is_copy(block):
                    params = {"name": tool, "arguments": block.get("input")}
                    request = RecordedExchange("tools/call", params, self._path, line, alias=alias)
                    yield from self._wait(text_in(block, "id"), request)
            elif block.get("type") == "tool_result" and (use := self._waiting.pop(text_in(block, "tool_use_id"), None)):
                result = _as_result(block, object_in(entry, "mcpMeta"))
                yield use._replace(outcome=outcome_of({"result": result}), result=result)

    def _is_copy(self, use: JsonObject) -> bool:
        """Whether another file has this call too, as the transcript of a resumed session does."""
        first = self._seen_uses.setdefault(hash(json.dumps(use)), self._path)
        return first != self._path

    def _wait(self, key: Hashable, request: RecordedExchange) -> Exchanges:
        if earlier := self._waiting.pop(key, None):
            yield earlier
        self._waiting[key] = request
        if len(self._waiting) > _MOST_WAITING:
            yield self._waiting.pop(next(iter(self._waiting)))

    def _ended(self, exchange: RecordedExchange) -> Exchanges:
        """The exchange, unless the server asked for input: the client then sends it again, and it is still one call."""
        params = exchange.params
        is_retry, is_open = "inputResponses" in params or "requestState" in params, exchange.outcome == "input-required"
        if is_retry or is_open:
            asked = [exchange.server, exchange.method, *map(params.get, ("name", "uri", "arguments"))]
            key = ("input", json.dumps(asked, sort_keys=True))
            if is_retry:
                self._waiting.pop(key, None)
            if is_open:
                yield from self._wait(key, exchange)
                return
        yield exchange


def _is_message(value: Json) -> bool:
    if not isinstance(value, dict):
        return False
    return isinstance(value.get("method"), str) or ("id" in value and ("result" in value or "error" in value))


def _blocks(content: Json) -> list[JsonObject]:
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _as_result(block: JsonObject, meta: JsonObject) -> JsonObject:
    """A tool's result as MCP has it, from the form in which the model was shown it."""
    content = block.get("content")
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else _blocks(content)
    result: JsonObject = {"content": []}
    for part in parts:
        if part.get("type") == "text":
            result["content"].append({"type": "text", "text": text_in(part, "text")})
        elif part.get("type") == "image" and "data" in (source := object_in(part, "source")):
            result["content"].append({"type": "image", "data": source["data"], "mimeType": source.get("media_type")})
    if "structuredContent" in meta:
        result["structuredContent"] = meta["structuredContent"]
    return result | ({"isError": True} if block.get("is_error") is True else {})
