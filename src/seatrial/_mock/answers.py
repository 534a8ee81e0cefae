"""What the mock answers to a tool call, a prompt or a resource, whatever the protocol's revision."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable

from seatrial._calls.answers import payload_of
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.text import shorten, suggestion, visible
from seatrial._mock.generated import Generator
from seatrial._mock.recorded import RecordedAnswers
from seatrial._protocol.revisions import is_modern
from seatrial._schema.validation import SchemaError, Validator
from seatrial._schema.variants import MISSING
from seatrial._snapshot.apps import APP_TYPE
from seatrial._snapshot.model import FullSnapshot

INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603
_RESOURCE_NOT_FOUND = -32002  # until 2026-07-28
_MOST_VIOLATIONS = 5
_LONGEST_URI = 2_000
_TEXT_TYPES = r"text/|.*(?:json|xml|yaml|javascript)"
_EMPTY_PAGE = "<!doctype html><title>Mock app</title>"
_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="


class RpcError(Exception):
    """Ends a request with a JSON-RPC error."""

    def __init__(self, code: int, message: str, data: Json = None) -> None:
        self.error = {"code": code, "message": message, **({} if data is None else {"data": data})}


class Answers:
    """Recorded answers where there are some, and else made-up ones. `log` is told of each request that has neither."""

    def __init__(
        self, snapshot: FullSnapshot, recorded: RecordedAnswers, log: Callable[[str], None], *, recorded_only: bool
    ) -> None:
        self._snapshot, self._recorded, self._log, self._recorded_only = snapshot, recorded, log, recorded_only
        self._validator = functools.cache(self._new_validator)
        self._generator = functools.cache(self._new_generator)

    def call_tool(self, params: JsonObject) -> JsonObject:
        name, arguments = _name_in(params, "name"), _arguments_in(params)
        if name not in self._snapshot.tools:
            raise RpcError(INVALID_PARAMS, _unknown("tool", name, self._snapshot.tools))
        if reasons := self._violations(name, "inputSchema", arguments):
            return _text_result(f"Invalid arguments for {name}: {reasons}", isError=True)
        if (result := self._replayed("tools/call", params)) is not None:
            return self._with_structure(name, result)
        if self._recorded_only:
            return _text_result(self._unrecorded(name, arguments), isError=True)
        generator, is_structured = self._generator(name)
        parameters = _parameters_of(self._snapshot.tools[name])
        defaults = {key: schema["default"] for key, schema in parameters.items() if "default" in schema}
        page = parameters.get("page", {})
        first_page = 0 if page.get("default", page.get("minimum")) == 0 else 1
        value = generator.answer(defaults | arguments, first_page) if generator else MISSING
        if value is not MISSING:
            return _text_result(one_line(value), **({"structuredContent": value} if is_structured else {}))
        if self._snapshot.tools[name].get("outputSchema") is None:
            return _text_result(_sentence(name, {}))  # the same for all calls, since many that differ mean the same
        self._log(message := f"The mock finds no value that meets the outputSchema of {name}. Record a call to it.")
        return _text_result(message, isError=True)

    def get_prompt(self, params: JsonObject) -> JsonObject:
        name, arguments = _name_in(params, "name"), _arguments_in(params)
        if name not in self._snapshot.prompts:
            raise RpcError(INVALID_PARAMS, _unknown("prompt", name, self._snapshot.prompts))
        declared = self._snapshot.prompts[name].get("arguments")
        for argument in declared if isinstance(declared, list) else ():
            if isinstance(argument, dict) and argument.get("required") and str(argument.get("name")) not in arguments:
                raise RpcError(INVALID_PARAMS, f"Missing required argument {argument.get('name')!r}")
        if not all(isinstance(value, str) for value in arguments.values()):
            raise RpcError(INVALID_PARAMS, "A prompt's arguments must be strings")
        if (result := self._replayed("prompts/get", params)) is not None:
            return result
        if self._recorded_only:
            raise RpcError(INVALID_PARAMS, self._unrecorded(name, arguments))
        return {"messages": [{"role": "user", "content": {"type": "text", "text": _sentence(name, arguments)}}]}

    def read_resource(self, params: JsonObject, revision: str) -> JsonObject:
        uri = _name_in(params, "uri")
        if (result := self._replayed("resources/read", {"uri": uri})) is not None:
            return result
        if (policy := FullSnapshot.of(self._snapshot).apps.get(uri)) is not None and not self._recorded_only:
            page = {"uri": uri, "mimeType": APP_TYPE, "text": _EMPTY_PAGE, "_meta": {"ui": policy}}
            return {"contents": [page]}
        templates = self._snapshot.resource_templates.items()
        fitting = (item for template, item in templates if _fills(uri, template))
        listed = self._snapshot.resources.get(uri) or next(fitting, None)
        if listed is None or self._recorded_only:
            message = "Resource not found" if listed is None else self._unrecorded(uri, {})
            code = INVALID_PARAMS if is_modern(revision) else _RESOURCE_NOT_FOUND
            raise RpcError(code, message, {"uri": shorten(uri, _LONGEST_URI)})
        mime = listed["mimeType"] if isinstance(listed.get("mimeType"), str) else "text/plain"
        if re.match(_TEXT_TYPES, mime):
            body = {"text": "{}" if "json" in mime else _sentence(uri, {})}
        else:
            mime, body = "image/png" if mime.startswith("image/") else mime, {"blob": _PIXEL}
        return {"contents": [{"uri": uri, "mimeType": mime, **body}]}

    def _replayed(self, method: str, params: JsonObject) -> JsonObject | None:
        reply = self._recorded.reply_to(method, params) or {}
        if error := reply.get("error"):
            raise RpcError(error["code"], error["message"], error.get("data"))
        return reply.get("result")

    def _with_structure(self, name: str, result: JsonObject) -> JsonObject:
        """A host's transcript keeps only an answer's text, and clients fail a call that lacks a declared structure."""
        is_declared = self._snapshot.tools[name].get("outputSchema") is not None
        if not is_declared or result.get("isError") or "structuredContent" in result:
            return result
        payload = payload_of(result)
        # The Python SDK wraps what is no object.
        fitting = (one for one in (payload, {"result": payload}) if not self._violations(name, "outputSchema", one))
        return result | next(({"structuredContent": one} for one in fitting), {})

    def _unrecorded(self, name: str, arguments: JsonObject) -> str:
        self._log(message := f"No answer was recorded for {_request_text(name, arguments)}.")
        return message

    def _violations(self, name: str, schema: str, value: Json) -> str:
        """Why a value breaks one of a tool's schemas. Empty also if that schema cannot be used."""
        with contextlib.suppress(SchemaError):
            if validator := self._validator(name, schema):
                problems = validator.violations(value, most=_MOST_VIOLATIONS)
                return "; ".join(f"{one.pointer}: " * bool(one.pointer) + one.message for one in problems)
        return ""

    def _new_validator(self, name: str, schema: str) -> Validator | None:
        try:
            return Validator(self._snapshot.tools[name].get(schema, {}))
        except SchemaError as error:
            self._log(f"The {schema} of {name} cannot be used, so nothing is checked against it: {error.message}")
            return None

    def _new_generator(self, name: str) -> tuple[Generator | None, bool]:
        """For the outputSchema, or else for the shape that a probe recorded; and whether its values are structured."""
        record = self._snapshot.shapes.get(name)
        shapes = record if isinstance(record, dict) else {}
        for schema in (self._snapshot.tools[name].get("outputSchema"), shapes.get("structured")):
            if isinstance(schema, dict):
                return Generator(schema), True
        text = shapes.get("text")
        return Generator(text) if isinstance(text, dict) and text.get("type") in ("object", "array") else None, False


def _name_in(params: JsonObject, key: str) -> str:
    if not isinstance(name := params.get(key), str):
        raise RpcError(INVALID_PARAMS, f"params.{key} must be a string")
    return name


def _arguments_in(params: JsonObject) -> JsonObject:
    if not isinstance(arguments := params.get("arguments"), dict | None):
        raise RpcError(INVALID_PARAMS, "params.arguments must be an object")
    return arguments or {}


def _unknown(kind: str, name: str, known: Json) -> str:
    return f"Unknown {kind} {shorten(name)!r}. {suggestion(shorten(name), known, f'{kind}s')}"


def _parameters_of(tool: JsonObject) -> dict[str, JsonObject]:
    with contextlib.suppress(KeyError, TypeError, AttributeError):
        return {key: schema for key, schema in tool["inputSchema"]["properties"].items() if isinstance(schema, dict)}
    return {}


def _fills(uri: str, template: str) -> bool:
    """Whether a URI has a template's literal parts, in their order."""
    first, *rest = re.split(r"\{[^{}]*\}", template)
    at = len(first) if uri.startswith(first) and uri.endswith(rest[-1] if rest else uri) else -1
    for literal in rest:
        at = found + len(literal) if at >= 0 and (found := uri.find(literal, at)) >= 0 else -1
    return at >= 0 and bool(rest or uri == template)


def _text_result(text: str, **fields: Json) -> JsonObject:
    return {"content": [{"type": "text", "text": text}], **fields}


def _sentence(name: str, arguments: JsonObject) -> str:
    return f"A made-up answer to {_request_text(name, arguments)}."


def _request_text(name: str, arguments: JsonObject) -> str:
    return visible(shorten(name) + f" with {shorten(one_line(arguments), 300)}" * bool(arguments))
