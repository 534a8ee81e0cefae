"""The two wire formats: OpenAI's chat completions, which Ollama also speaks, and Anthropic's messages."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple, Protocol

from seatrial._calls.answers import parsed
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._explore.providers import Provider
from seatrial._schema.walk import subschemas

_ANTHROPIC_VERSION = "2026-10-21"


class Question(NamedTuple):
    """One request. Each stands alone, so a long run never outgrows a small model's context."""

    name: str
    system: str
    prompt: str
    schema: JsonObject  # of the reply


class Reply(NamedTuple):
    text: str
    ending: Literal["complete", "truncated", "refused"]
    input_tokens: int | None
    output_tokens: int | None


class Adapter(Protocol):
    url: str
    headers: dict[str, str]

    def body(self, question: Question, most_tokens: int) -> JsonObject: ...

    def reply(self, question: Question, body: JsonObject) -> Reply | None:
        """The reply in a response's body, or None if the body is not this API's."""

    def drop_unsupported(self, complaint: str) -> str | None:
        """Stop sending what a refusal names. The result is a note for the user (or ""), or None if nothing helps."""


def adapter_for(provider: Provider) -> Adapter:
    return Messages(provider) if provider.name == "anthropic" else ChatCompletions(provider)


class ChatCompletions:
    def __init__(self, provider: Provider) -> None:
        self.url = provider.url + ("/v1" if provider.name == "ollama" else "") + "/chat/completions"
        self.headers = {"authorization": f"Bearer {provider.key}"} if provider.key else {}
        self._provider = provider
        # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one without a word.
        self._limit_name = "max_completion_tokens" if provider.is_vendor else "max_tokens"
        self._formats = ["json_schema", "json_object"]

    def body(self, question: Question, most_tokens: int) -> JsonObject:
        messages = [{"role": "system", "content": question.system}, {"role": "user", "content": question.prompt}]
        body: JsonObject = {"model": self._provider.model, "messages": messages, self._limit_name: most_tokens}
        if self._provider.is_vendor:
            body["store"] = False  # a project may log every completion unless told not to
        if self._formats:
            body["response_format"] = {"type": self._formats[0]}
        if "json_schema" in self._formats:
            described = {"name": question.name, "schema": question.schema, "strict": _is_closed(question.schema)}
            body["response_format"]["json_schema"] = described
        return body

    def reply(self, question: Question, body: JsonObject) -> Reply | None:
        choice = next(iter(_objects(body.get("choices"))), {})
        message, usage, reason = choice.get("message"), _object(body.get("usage")), choice.get("finish_reason")
        if not isinstance(message, dict):
            return None
        tokens = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
        if message.get("refusal") or reason == "content_filter":
            return Reply(str(message.get("refusal") or ""), "refused", *tokens)
        functions = [_object(call.get("function")) for call in _objects(message.get("tool_calls"))]
        text = _from_tool_calls(question, [(one.get("name"), one.get("arguments")) for one in functions])
        return Reply(text or _text(message.get("content")), "truncated" if reason == "length" else "complete", *tokens)

    def drop_unsupported(self, complaint: str) -> str | None:
        if self._limit_name == "max_tokens" and "max_completion_tokens" in complaint:
            self._limit_name = "max_completion_tokens"
            return ""
        if self._formats and re.search(r"response_format|json_schema|json_object|schema|grammar", complaint, re.I):
            return f"The provider refused the {self._formats.pop(0)} format, so replies were held to no schema."
        return None


class Messages:
    """Anthropic's Messages API.

    The reply comes as the input of a tool, since `output_config` allows no open object, and Ollama ignores it.
    """

    def __init__(self, provider: Provider) -> None:
        self.url = f"{provider.url}/v1/messages"
        # The SDK sends the key as a bearer token; gateways and cloud hosts read x-api-key.
        self.headers = {
            "authorization": f"Bearer {provider.key}",
            "x-api-key": provider.key,
            "anthropic-version": _ANTHROPIC_VERSION,
        }
        self._model = provider.model
        self._offers_tool = self._forces_tool = True

    def body(self, question: Question, most_tokens: int) -> JsonObject:
        body: JsonObject = {
            "model": self._model,
            "max_tokens": most_tokens,
            "system": question.system,
            "messages": [{"role": "user", "content": question.prompt}],
        }
        if self._offers_tool:
            body["tools"] = [
                {"name": question.name, "description": "Give your reply.", "input_schema": question.schema}
            ]
            if self._forces_tool:
                body["tool_choice"] = {"type": "tool", "name": question.name}
        return body

    def reply(self, question: Question, body: JsonObject) -> Reply | None:
        content = body.get("content")  # Ollama sends null when it cannot parse the model's tool call
        if not isinstance(content, list) and body.get("type") != "message":
            return None
        usage, reason = _object(body.get("usage")), body.get("stop_reason")
        cached = sum(_count(usage.get(f"cache_{use}_input_tokens")) or 0 for use in ("creation", "read"))
        fresh = _count(usage.get("input_tokens"))
        tokens = None if fresh is None else fresh + cached, _count(usage.get("output_tokens"))
        if reason == "refusal":
            return Reply(str(_object(body.get("stop_details")).get("explanation") or ""), "refused", *tokens)
        uses = [block for block in _objects(content) if block.get("type") == "tool_use"]
        text = _from_tool_calls(question, [(use.get("name"), use.get("input")) for use in uses])
        is_cut = reason in ("max_tokens", "model_context_window_exceeded")
        return Reply(text or _text(content), "truncated" if is_cut else "complete", *tokens)

    def drop_unsupported(self, complaint: str) -> str | None:
        if self._offers_tool and self._forces_tool and "tool_choice" in complaint:
            self._forces_tool = False
            return ""
        if self._offers_tool and re.search(r"support tools|input_schema", complaint):
            self._offers_tool = False
            return "The provider refused the tool that carries the reply, so replies were held to no schema."
        return None


def _from_tool_calls(question: Question, calls: list[tuple[Json, Json]]) -> str:
    """A reply's tool calls as JSON text. A model may call our one tool or, unasked, the server's by their names."""
    named = [(name, parsed(given) if isinstance(given, str) else given) for name, given in calls]
    for name, given in named:
        if name == question.name:
            return one_line(given)
    return one_line({"calls": [{"tool": name, "arguments": given} for name, given in named]}) if named else ""


def _is_closed(schema: JsonObject) -> bool:
    """Whether every object requires all its properties and allows no others, as OpenAI's strict mode demands."""
    return all(
        node.get("additionalProperties") is False and set(node.get("required", ())) == set(node.get("properties", ()))
        for _, node in subschemas(schema)
        if node.get("type") == "object"
    )


def _text(content: Json) -> str:
    if isinstance(content, str):
        return content
    return "".join(str(block.get("text", "")) for block in _objects(content) if block.get("type") == "text")


def _count(value: Json) -> int | None:
    return value if type(value) is int and value >= 0 else None


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _objects(value: Json) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
