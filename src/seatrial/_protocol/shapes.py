"""Whether a server's message has the shape that its revision demands, and that the official clients can read."""

from __future__ import annotations

from seatrial._core.json_values import Json, JsonObject, one_line, pointer
from seatrial._core.text import shorten
from seatrial._protocol import shape_parts as parts
from seatrial._protocol.revisions import META, is_modern
from seatrial._protocol.shape_kit import (
    ANYTHING,
    BOOLEAN,
    INTEGER,
    MISSING,
    MOST_MISMATCHES,
    NUMBER,
    OBJECT,
    STRING,
    Shape,
    chosen,
    is_integer,
    judge,
    list_of,
    map_of,
    needed,
    one_of,
    record,
    tagged,
    tolerated,
    under,
)
from seatrial._protocol.shape_kit import Mismatch as Mismatch

_ITEMS = {
    "tools": parts.TOOL,
    "prompts": parts.PROMPT,
    "resources": parts.RESOURCE,
    "resourceTemplates": parts.TEMPLATE,
}
_LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
_COMPLETIONS = parts.STRINGS._replace(
    expected="a list of at most 100", fits=lambda value: isinstance(value, list) and len(value) <= 100
)
_VERSIONS = parts.STRINGS._replace(
    expected="a list of at least one", fits=lambda value: isinstance(value, list) and bool(value)
)
_SERVER_INFO = {f"{META}serverInfo": tolerated(parts.IMPLEMENTATION)}
_RESULTS: dict[str, dict[str, Shape]] = {
    **{method: {key: needed(list_of(_ITEMS[key])), "nextCursor": STRING} for method, key in _LISTS.items()},
    "initialize": {
        "protocolVersion": needed(STRING),
        "capabilities": needed(parts.CAPABILITIES),
        "serverInfo": needed(parts.IMPLEMENTATION),
        "instructions": STRING,
    },
    "server/discover": {
        "supportedVersions": needed(_VERSIONS),
        "capabilities": needed(parts.CAPABILITIES),
        "instructions": STRING,
    },
    "tools/call": parts.TOOL_OUTCOME,
    "prompts/get": {
        "description": STRING,
        "messages": needed(list_of(record(role=needed(parts.ROLE), content=needed(parts.CONTENT)))),
    },
    "resources/read": {"contents": needed(list_of(parts.RESOURCE_CONTENTS))},
    "completion/complete": {"completion": needed(record(values=needed(_COMPLETIONS), total=INTEGER, hasMore=BOOLEAN))},
    "subscriptions/listen": {"_meta": needed(record({f"{META}subscriptionId": needed(parts.ID), **_SERVER_INFO}))},
    "tasks/get": parts.TASK,
    "tasks/cancel": parts.TASK,
    "tasks/list": {"tasks": needed(list_of(record(parts.TASK))), "nextCursor": STRING},
}
_EMPTY = ("ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe")
_CACHEABLE = (*_LISTS, "resources/read")
_MAY_ASK = ("tools/call", "prompts/get", "resources/read")

_LEGACY_META = record(progressToken=parts.ID)
_MODERN_RESULT = {"resultType": needed(one_of("complete")), "_meta": record(_SERVER_INFO)}
_CACHING = {
    "ttlMs": needed(Shape("an integer, 0 or more", lambda value: is_integer(value) and value >= 0)),
    "cacheScope": needed(one_of("public", "private")),
}
# The clients supply these for server/discover, though for no other result.
_DEFAULTED = {
    key: tolerated(shape, lambda value: value is MISSING) for key, shape in (_MODERN_RESULT | _CACHING).items()
}
_ASKED = {
    "sampling/createMessage": needed(record(parts.SAMPLING)),
    "elicitation/create": needed(parts.ELICITATION),
    "roots/list": record(_meta=OBJECT),
}
_INPUT_REQUIRED = record(
    _meta=_MODERN_RESULT["_meta"],
    inputRequests=map_of(tagged("method", {method: record(params=params) for method, params in _ASKED.items()})),
    requestState=STRING,
)

_LOG_LEVEL = one_of("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
_FILTER = record(
    toolsListChanged=BOOLEAN,
    promptsListChanged=BOOLEAN,
    resourcesListChanged=BOOLEAN,
    resourceSubscriptions=parts.STRINGS,
)
# Keyed by whether the request must be named. Clients ignore a cancellation that names none.
_CANCELLED = {
    False: record(requestId=parts.ID, reason=STRING),
    True: record(requestId=needed(tolerated(parts.ID, lambda value: value is MISSING)), reason=STRING),
}
_PARAMS = {
    **_ASKED,
    "notifications/cancelled": needed(chosen(lambda _, revision: _CANCELLED[revision != "2025-11-25"])),
    "notifications/progress": needed(
        record(progressToken=needed(parts.ID), progress=needed(NUMBER), total=NUMBER, message=STRING)
    ),
    "notifications/message": needed(record(level=needed(_LOG_LEVEL), data=needed(ANYTHING), logger=STRING)),
    "notifications/resources/updated": needed(record(uri=needed(STRING))),
    "notifications/subscriptions/acknowledged": needed(record(notifications=needed(_FILTER))),
    "notifications/elicitation/complete": needed(record(elicitationId=needed(STRING))),
    "notifications/tasks/status": needed(record(parts.TASK)),
}

_VERSION = needed(one_of("2.0"))
_ANY_PARAMS = record(_meta=record({"progressToken": parts.ID, f"{META}subscriptionId": parts.ID}))
_ENVELOPES: dict[str, dict[str, Shape]] = {
    "method": {"jsonrpc": _VERSION, "id": parts.ID, "method": needed(STRING), "params": _ANY_PARAMS},
    "result": {"jsonrpc": _VERSION, "id": needed(parts.ID), "result": needed(OBJECT)},
    # JSON-RPC itself prescribes a null id for a request that could not be read.
    "error": {
        "jsonrpc": _VERSION,
        "id": parts.ID._replace(fits=lambda value: value is None or parts.ID.fits(value)),
        "error": needed(record(code=needed(INTEGER), message=needed(STRING))),
    },
}
_ENVELOPE_SHAPES = {kind: record(fields) for kind, fields in _ENVELOPES.items()}


def result_problems(method: str, result: Json, revision: str, *, items: bool = True) -> list[Mismatch]:
    """What is wrong with the result of a request. Without `items`, those of the four lists are not looked into."""
    fields = _RESULTS.get(method, {})
    if not items and method in _LISTS:
        fields = {**fields, _LISTS[method]: needed(list_of(ANYTHING))}
    if not is_modern(revision):
        found = judge(record({"_meta": _LEGACY_META, **fields}), result, revision)
        if method in _EMPTY and isinstance(result, dict):
            found += _strangers(result, {"_meta": OBJECT}, "the result must be empty")
        return found
    if method in _MAY_ASK and isinstance(result, dict) and result.get("resultType") == "input_required":
        if "inputRequests" not in result and "requestState" not in result:
            return [Mismatch("/inputRequests", "is missing, and so is requestState: input_required needs one of them")]
        return judge(_INPUT_REQUIRED, result, revision)
    common = _DEFAULTED if method == "server/discover" else _MODERN_RESULT | (_CACHING if method in _CACHEABLE else {})
    return judge(record(common | fields), result, revision)


def item_problems(key: str, item: Json, revision: str) -> list[Mismatch]:
    """What is wrong with one item of the list under `key`: "tools", "prompts", "resources" or "resourceTemplates"."""
    return judge(_ITEMS[key], item, revision)


def message_problems(message: Json, revision: str) -> list[Mismatch]:
    """What is wrong with a JSON-RPC envelope, and with the params of a server's own request or notification.

    A result is only required to be an object: `result_problems` judges it, given the method that it answers.
    """
    if isinstance(message, list) and message and revision == "2025-03-26":
        batch = message[:MOST_MISMATCHES]
        return [found for at, one in enumerate(batch) for found in under(at, _envelope_problems(one, revision))]
    return _envelope_problems(message, revision)


def _envelope_problems(message: Json, revision: str) -> list[Mismatch]:
    if not isinstance(message, dict):
        return judge(OBJECT, message, revision)
    kinds = [kind for kind in _ENVELOPES if kind in message]
    if not kinds:
        return [Mismatch("", "has no method, result or error")]
    kind = next((kind for kind in kinds if message[kind] is not None), kinds[0])
    found = judge(_ENVELOPE_SHAPES[kind], message, revision)
    found += _strangers(message, _ENVELOPES[kind], f"a JSON-RPC message with {one_line(kind)} has no such member")
    if kind == "method" and not found and (params := _PARAMS.get(message["method"])):
        return judge(record(params=params), message, revision)
    return found


def _strangers(value: JsonObject, known: dict[str, Shape], reason: str) -> list[Mismatch]:
    """The keys that the TypeScript SDK refuses here, although the specification's schema lets them pass."""
    keys = [key for key in value if key not in known][:MOST_MISMATCHES]
    return [Mismatch(pointer([key]), f"is {shorten(one_line(value[key]), 60)}, but {reason}") for key in keys]
