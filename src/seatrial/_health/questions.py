"""Rules for what a server asks of its client: in a request of its own, or from 2026-07-28 in a result."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, JsonObject, pointer
from seatrial._core.rules import Evidence, judge, rule
from seatrial._core.secret_heuristics import words_of
from seatrial._core.text import shorten, visible
from seatrial._health.evidence import quote_at
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.revisions import META, is_modern
from seatrial._protocol.session import needs_input

_MOST_JUDGED = 500  # of a flood on one connection
_CAPABILITIES = {"sampling/createMessage": "sampling", "elicitation/create": "elicitation", "roots/list": "roots"}

# These match words in lower case, with one space between them.
_SECRET = (
    r"\b(?:pass ?(?:word|phrase)|passwd|pwd|(?:api|access|secret|private|signing) ?key|(?:client|api|app) secret"
    r"|(?:access|api|auth|authentication|bearer|bot|oauth|personal|refresh|session|git ?hub|git ?lab|slack) token"
    r"|(?:seed|recovery) phrase|(?:credit|debit) card|(?:card|cc) (?:number|pin|security code)|cvv|cvc)"
)
_NAMES_SECRET = re.compile(rf"(?:{_SECRET}|^(?:\w+ )?secret)(?: again| confirm| confirmation| value)?$")
_ASKS_FOR_SECRET = re.compile(
    rf"(?:^|please )(?:(?:enter|provide|paste|type|input|what is) )?(?:your|the|an?) "
    rf"(?:(?!(?:of|for|to|with|whose) )\w+ ){{0,3}}{_SECRET}(?:$| (?:for|to|here|below|and|from)\b)"
)


class Question(NamedTuple):
    """One request for sampling, roots or a user's input."""

    method: str
    params: JsonObject
    declared: JsonObject  # the client's capabilities
    raw: bytes
    at: str  # the pointer to the request in `raw`

    def quote(self, *parts: str) -> str:
        return quote_at(self.raw, self.at + pointer(parts))


def question_findings(connections: Iterable[Connection]) -> Iterator[Finding]:
    for connection in connections:
        for question in islice(questions_on(connection), _MOST_JUDGED):
            yield from judge(question)


def questions_on(connection: Connection) -> Iterator[Question]:
    if not is_modern(connection.revision):  # in which such a request is a fault whatever it asks
        for message, frame in list(connection.incoming):
            if str(message["method"]) in _CAPABILITIES:
                yield Question(
                    message["method"], _object(message.get("params")), connection.capabilities, frame.raw, ""
                )
    for call in list(connection.calls):
        yield from questions_in(call)


def questions_in(call: Call) -> Iterator[Question]:
    """The input requests in the result of a call, or in the state of a task."""
    if not ((needs_input(call) or call.method == "tasks/get") and is_modern(call.revision)):
        return
    meta = _object(_object(call.message.get("params")).get("_meta"))
    declared, raw = _object(meta.get(f"{META}clientCapabilities")), call.replies[0].frame.raw
    for key, request in _object(_object(call.result).get("inputRequests")).items():
        if (method := str(_object(request).get("method"))) in _CAPABILITIES:
            at = pointer(("result", "inputRequests", key))
            yield Question(method, _object(request.get("params")), declared, raw, at)


@rule(
    "wire.undeclared-request",
    Severity.WARNING,
    on=Question,
    why="A client refuses a request for something that it did not declare, and in 2026-07-28 takes none at all.",
    fix="Check the client's capabilities before asking. In 2026-07-28, ask in an input_required result, and answer "
    "a client that lacks the capability with error -32021.",
    spec="2025-11-25/basic/lifecycle#operation",
)
def undeclared_request(question: Question) -> Iterator[Evidence]:
    if lacking := _lacking_capability(question):
        verb = "asks for input with" if question.at else "sends"
        message = f"the server {verb} {question.method}, although the client did not declare {lacking}"
        yield Evidence(message, key=question.method, evidence=question.quote("method"))


def _lacking_capability(question: Question) -> str:
    name = _CAPABILITIES[question.method]
    if name not in question.declared:
        return name
    parts = _object(question.declared[name])
    if name == "elicitation":
        mode = "url" if question.params.get("mode") == "url" else "form"
        return "" if mode in (parts or ("form",)) else f"elicitation.{mode}"
    return "sampling.tools" if name == "sampling" and question.params.get("tools") and "tools" not in parts else ""


@rule(
    "wire.secret-in-form",
    Severity.WARNING,
    on=Question,
    why="What a user types into a form passes through the client, which may log it or show it to the model.",
    fix='Ask for a password, key, token or payment details with "mode": "url", on a page of your own.',
    spec="2026-07-28/client/elicitation#form-mode-security",
)
def secret_in_form(question: Question) -> Iterator[Evidence]:
    if question.method != "elicitation/create" or question.params.get("mode") == "url":
        return
    fields = _object(_object(question.params.get("requestedSchema")).get("properties"))
    typed = {name: field for name, field in fields.items() if _takes_free_text(field)}
    for name, field in typed.items():
        # The form's message tells what a field is for only if there is no other field to fill in.
        prompts = [field.get("description"), *([question.params.get("message")] if len(typed) == 1 else [])]
        if _is_secret(name, field, prompts):
            shown = visible(shorten(name, 60))
            evidence = question.quote("params", "requestedSchema", "properties", name)
            yield Evidence(f"a form asks for a secret, in its field {shown}", key=shown, evidence=evidence)
            return


def _takes_free_text(field: Json) -> bool:
    is_choice = not _object(field).keys().isdisjoint(("enum", "oneOf"))
    return _object(field).get("type") in ("string", "number", "integer") and not is_choice


def _is_secret(name: str, field: JsonObject, prompts: list[Json]) -> bool:
    labels = [_words(label) for label in (name, field.get("title"))]
    sentences = [_words(part) for text in prompts if isinstance(text, str) for part in re.split(r"[.:!?,]", text[:500])]
    # A bare token may as well be a coin's symbol or a cursor, so something else must say which it is.
    is_vague = labels[0].endswith(("token", "key"))
    return (
        field.get("format") == "password"
        or any(map(_NAMES_SECRET.search, labels))
        or any(map(_ASKS_FOR_SECRET.search, sentences))
        or (is_vague and any(re.search(_SECRET, sentence) for sentence in sentences))
    )


def _words(text: Json) -> str:
    return " ".join(words_of(text[:500])) if isinstance(text, str) else ""


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}
