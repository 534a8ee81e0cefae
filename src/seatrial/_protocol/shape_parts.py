"""The shapes of what messages carry: catalog items, content blocks, capabilities and requests for input.

The SDKs read every legacy revision with their newest types, so a field is judged even in revisions older than it.
"""

from __future__ import annotations

import re

from seatrial._core.json_values import Json
from seatrial._protocol.revisions import MODERN
from seatrial._protocol.shape_kit import (
    ANYTHING,
    BOOLEAN,
    INTEGER,
    NUMBER,
    OBJECT,
    STRING,
    Mismatch,
    Shape,
    by_revision,
    chosen,
    is_integer,
    is_number,
    judge,
    list_of,
    map_of,
    needed,
    one_of,
    record,
    tagged,
    tolerated,
)

STATELESS = MODERN[0]
_SAFE_INTEGER = 2**53 - 1


def _is_base64(value: Json) -> bool:
    """Whether JavaScript's atob takes it: white space and missing padding pass, the URL-safe alphabet does not."""
    if not isinstance(value, str) or not value.isascii():
        return False
    data = value.encode().translate(None, b" \t\n\f\r")
    if len(data) % 4 == 0:
        data = data.removesuffix(b"=").removesuffix(b"=")
    letters = data.translate(None, b"+/")
    return len(data) % 4 != 1 and (not letters or letters.isalnum())


def _is_timestamp(value: Json) -> bool:
    day = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
    time = r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)"
    return isinstance(value, str) and re.fullmatch(f"{day}T{time}", value, re.ASCII) is not None


def _is_null(value: Json) -> bool:
    return value is None


def _legacy_only(shape: Shape) -> Shape:
    """A field that 2026-07-28 dropped. There the Python SDK alone still reads it, and takes null for absent."""

    def without_nulls(value: Json) -> Json:
        if not isinstance(value, dict):
            return value
        return {key: without_nulls(child) for key, child in value.items() if child is not None}

    def inside(value: Json, revision: str) -> list[Mismatch]:
        return [] if value is None else judge(shape, without_nulls(value), revision)

    return by_revision(STATELESS, shape, ANYTHING._replace(inside=inside))


ID = Shape(
    "a string or an integer",
    lambda value: isinstance(value, str) or (is_integer(value) and abs(value) <= _SAFE_INTEGER),
)
STRINGS = list_of(STRING)
ROLE = one_of("user", "assistant")
BASE64 = Shape("base64 text", _is_base64)
_FRACTION = Shape("a number from 0 to 1", lambda value: is_number(value) and 0 <= value <= 1)

_ICONS = list_of(record(src=needed(STRING), mimeType=STRING, sizes=STRINGS, theme=one_of("light", "dark")))
_ANNOTATIONS = record(
    audience=list_of(ROLE),
    priority=_FRACTION,
    lastModified=Shape('a time with its zone, such as "2025-01-12T15:00:58Z"', _is_timestamp),
)
_NAMED = {"name": needed(STRING), "title": STRING, "description": STRING, "icons": _ICONS}
_ANNOTATED = {"annotations": _ANNOTATIONS, "_meta": OBJECT}

IMPLEMENTATION = record(_NAMED, version=needed(STRING), websiteUrl=STRING)

# Catalog items

_OBJECT_SCHEMA = record(
    {"$schema": tolerated(STRING, _is_null)},
    type=needed(one_of("object")),
    properties=map_of(OBJECT),
    required=STRINGS,
)
_MODERN_INPUT = record({"$schema": STRING}, type=needed(one_of("object")))
TOOL = record(
    _NAMED,
    inputSchema=needed(chosen(lambda _, revision: _MODERN_INPUT if revision >= STATELESS else _OBJECT_SCHEMA)),
    outputSchema=by_revision(STATELESS, _OBJECT_SCHEMA, record({"$schema": STRING})),
    annotations=record(
        title=STRING, readOnlyHint=BOOLEAN, destructiveHint=BOOLEAN, idempotentHint=BOOLEAN, openWorldHint=BOOLEAN
    ),
    execution=_legacy_only(record(taskSupport=one_of("forbidden", "optional", "required"))),
    _meta=OBJECT,
)
_ARGUMENT = record(name=needed(STRING), title=tolerated(STRING, _is_null), description=STRING, required=BOOLEAN)
PROMPT = record(_NAMED, arguments=list_of(_ARGUMENT), _meta=OBJECT)
RESOURCE = record(_NAMED | _ANNOTATED, uri=needed(STRING), mimeType=STRING, size=INTEGER)
TEMPLATE = record(_NAMED | _ANNOTATED, uriTemplate=needed(STRING), mimeType=STRING)

# Content

_CONTENTS = {"uri": needed(STRING), "mimeType": STRING, "_meta": OBJECT}
_TEXT_CONTENTS = record(_CONTENTS, text=needed(STRING))
_BLOB_CONTENTS = record(_CONTENTS, blob=needed(BASE64))


def _contents_of(value: Json, revision: str) -> Shape:
    return _BLOB_CONTENTS if "blob" in value and not isinstance(value.get("text"), str) else _TEXT_CONTENTS


RESOURCE_CONTENTS = chosen(_contents_of)
_MEDIA = record(_ANNOTATED, data=needed(BASE64), mimeType=needed(STRING))
_PLAIN_BLOCKS = {"text": record(_ANNOTATED, text=needed(STRING)), "image": _MEDIA, "audio": _MEDIA}
_BLOCKS_SINCE = {
    "audio": "2025-03-26",
    "resource_link": "2025-06-18",
    "tool_use": "2025-11-25",
    "tool_result": "2025-11-25",
}
CONTENT = tagged(
    "type",
    {**_PLAIN_BLOCKS, "resource_link": RESOURCE, "resource": record(_ANNOTATED, resource=needed(RESOURCE_CONTENTS))},
    _BLOCKS_SINCE,
)
TOOL_OUTCOME = {
    "content": needed(list_of(CONTENT)),
    "structuredContent": by_revision(STATELESS, OBJECT, ANYTHING),
    "isError": BOOLEAN,
}

# Capabilities

_CHANGES = record(listChanged=BOOLEAN)
_TASKS = record(list=OBJECT, cancel=OBJECT, requests=record(tools=record(call=OBJECT)))
CAPABILITIES = record(
    tools=_CHANGES,
    prompts=_CHANGES,
    resources=record(listChanged=BOOLEAN, subscribe=BOOLEAN),
    logging=OBJECT,
    completions=OBJECT,
    experimental=map_of(OBJECT),
    extensions=map_of(OBJECT),
    tasks=_legacy_only(_TASKS),
)

# What a server may ask of its client

_SAMPLING_BLOCK = tagged(
    "type",
    {
        **_PLAIN_BLOCKS,
        "tool_use": record(id=needed(STRING), name=needed(STRING), input=needed(OBJECT), _meta=OBJECT),
        "tool_result": record(TOOL_OUTCOME, toolUseId=needed(STRING), _meta=OBJECT),
    },
    _BLOCKS_SINCE,
)


def _sampling_content(value: Json, revision: str) -> list[Mismatch]:
    if not isinstance(value, list):
        return judge(_SAMPLING_BLOCK, value, revision)
    early = [Mismatch("", "is a list, which is allowed only since 2025-11-25", fatal=False)]
    return judge(list_of(_SAMPLING_BLOCK), value, revision) + (early if revision < "2025-11-25" else [])


SAMPLING = {
    "messages": needed(
        list_of(record(role=needed(ROLE), content=needed(ANYTHING._replace(inside=_sampling_content)), _meta=OBJECT))
    ),
    "maxTokens": needed(INTEGER),
    "systemPrompt": STRING,
    "includeContext": one_of("none", "thisServer", "allServers"),
    "temperature": NUMBER,
    "stopSequences": STRINGS,
    "metadata": OBJECT,
    "modelPreferences": record(
        hints=list_of(record(name=STRING)),
        costPriority=_FRACTION,
        speedPriority=_FRACTION,
        intelligencePriority=_FRACTION,
    ),
    "tools": list_of(TOOL),
    "toolChoice": record(mode=one_of("auto", "none", "required")),
}

_LABELLED = {"title": STRING, "description": STRING}
_TITLED_CHOICES = list_of(record(const=needed(STRING), title=needed(STRING)))
_FREE_TEXT = record(
    _LABELLED, default=STRING, minLength=INTEGER, maxLength=INTEGER, format=one_of("email", "uri", "date", "date-time")
)
_NUMBER_FIELD = record(_LABELLED, default=NUMBER, minimum=NUMBER, maximum=NUMBER)
_PLAIN_ITEMS = record(type=needed(one_of("string")), enum=needed(STRINGS))
_TITLED_ITEMS = record(anyOf=needed(_TITLED_CHOICES))
_FORM_FIELD = tagged(
    "type",
    {
        "string": _FREE_TEXT,
        "number": _NUMBER_FIELD,
        "integer": _NUMBER_FIELD,
        "boolean": record(_LABELLED, default=BOOLEAN),
        "array": record(
            _LABELLED,
            items=needed(chosen(lambda items, _: _TITLED_ITEMS if "anyOf" in items else _PLAIN_ITEMS)),
            default=STRINGS,
            minItems=INTEGER,
            maxItems=INTEGER,
        ),
    },
    {"array": "2025-11-25"},
)
_FORM_SCHEMA = record(
    {"$schema": STRING}, type=needed(one_of("object")), properties=needed(map_of(_FORM_FIELD)), required=STRINGS
)
_FORM = record(mode=one_of("form", "url"), message=needed(STRING), requestedSchema=needed(_FORM_SCHEMA))
_LINK = {"message": needed(STRING), "url": needed(STRING)}
_LEGACY_LINK, _MODERN_LINK = record(_LINK, elicitationId=needed(STRING)), record(_LINK)


def _elicitation_of(value: Json, revision: str) -> Shape:
    if value.get("mode") != "url":
        return _FORM
    return _MODERN_LINK if revision >= STATELESS else _LEGACY_LINK


ELICITATION = chosen(_elicitation_of)

TASK = {
    "taskId": needed(STRING),
    "status": needed(one_of("working", "input_required", "completed", "failed", "cancelled")),
    "createdAt": needed(STRING),
    "lastUpdatedAt": needed(STRING),
    "ttl": needed(Shape("an integer or null", lambda value: value is None or is_integer(value))),
    "pollInterval": INTEGER,
    "statusMessage": STRING,
}
