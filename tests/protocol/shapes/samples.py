"""Messages that use every field there is, and a way to spoil them one place at a time."""

from seatrial._core.json_values import pointer

MODERN = "2026-07-28"
ICONS = [{"src": "https://notes.invalid/icon.png", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark"}]
NAMED = {"name": "notes", "title": "Notes", "description": "Keeps notes.", "icons": ICONS}
NOTED = {"annotations": {"audience": ["user"], "priority": 0.5, "lastModified": "2025-01-12T15:00:58Z"}, "_meta": {}}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {"query": {}},
    "required": ["query"],
}
HINTS = dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"), False)
TOOL = {
    **NAMED,
    "inputSchema": SCHEMA,
    "outputSchema": SCHEMA,
    "annotations": {"title": "Notes", **HINTS},
    "execution": {"taskSupport": "forbidden"},
    "_meta": {},
}
ARGUMENT = {"name": "topic", "title": "Topic", "description": "What about.", "required": True}
RESOURCE = {**NAMED, **NOTED, "uri": "notes://1", "mimeType": "text/plain", "size": 12}
TEXT = {"type": "text", "text": "hello", **NOTED}
IMAGE = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
CONTENTS = [
    {"uri": "notes://1", "mimeType": "text/plain", "text": "hello", "_meta": {}},
    {"uri": "notes://2", "blob": "aGk="},
]
SERVER = {**NAMED, "version": "1", "websiteUrl": "https://notes.invalid"}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "logging": {},
    "completions": {},
    "experimental": {"notes": {}},
    "extensions": {"invalid.notes/sync": {}},
    "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}},
}


def results(revision):
    """A sound result for each method of a revision."""
    blocks = [TEXT, IMAGE, {"type": "resource", "resource": CONTENTS[0]}]
    if revision >= "2025-03-26":
        blocks.append({**IMAGE, "type": "audio"})
    if revision >= "2025-06-18":
        blocks.append({"type": "resource_link", "uri": "notes://1", "name": "notes"})
    template = {**NAMED, **NOTED, "uriTemplate": "notes://{id}", "mimeType": "text/plain"}
    cacheable = {
        "tools/list": {"tools": [TOOL], "nextCursor": "end"},
        "prompts/list": {"prompts": [{**NAMED, "arguments": [ARGUMENT], "_meta": {}}]},
        "resources/list": {"resources": [RESOURCE]},
        "resources/templates/list": {"resourceTemplates": [template]},
        "resources/read": {"contents": CONTENTS},
    }
    others = {
        "tools/call": {"content": blocks, "structuredContent": {}, "isError": False, "_meta": {}},
        "prompts/get": {"description": "Hello.", "messages": [{"role": "user", "content": IMAGE}]},
        "completion/complete": {"completion": {"values": ["a"], "total": 1, "hasMore": False}},
    }
    greeting = {"capabilities": CAPABILITIES, "instructions": "Search first."}
    if revision < MODERN:
        opening = {"protocolVersion": revision, "serverInfo": SERVER, **greeting}
        return {**cacheable, **others, "initialize": opening, "ping": {"_meta": {}}, "logging/setLevel": {}}
    meta = {"io.modelcontextprotocol/serverInfo": SERVER}
    cacheable["server/discover"] = {"supportedVersions": [revision], "_meta": meta, **greeting}
    others["subscriptions/listen"] = {"_meta": {"io.modelcontextprotocol/subscriptionId": 1}}
    return {
        **{
            method: {**result, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            for method, result in cacheable.items()
        },
        **{method: {**result, "resultType": "complete"} for method, result in others.items()},
    }


def messages(revision):
    """A sound notification and request of each kind that a server may send in a revision."""
    sent = {
        "notifications/progress": {"progressToken": "a", "progress": 1, "total": 2},
        "notifications/message": {"level": "info", "logger": "notes", "data": "ready"},
        "notifications/cancelled": {"requestId": 1, "reason": "late"},
        "notifications/resources/updated": {"uri": "notes://1"},
        "notifications/tools/list_changed": {},
    }
    if revision < MODERN:
        preferences = {"hints": [{"name": "small"}], "costPriority": 0.5}
        sent["ping"] = sent["roots/list"] = {}
        sent["sampling/createMessage"] = {
            "messages": [{"role": "user", "content": IMAGE}],
            "maxTokens": 10,
            "systemPrompt": "Be brief.",
            "includeContext": "none",
            "temperature": 0.5,
            "stopSequences": ["."],
            "modelPreferences": preferences,
        }
    else:
        sent["notifications/subscriptions/acknowledged"] = {"notifications": {"toolsListChanged": True}}
    if "2025-06-18" <= revision < MODERN:
        form = {"age": {"type": "integer", "minimum": 0}, "sure": {"type": "boolean", "default": True}}
        schema = {"type": "object", "properties": form, "required": ["age"]}
        sent["elicitation/create"] = {"message": "How old?", "requestedSchema": schema}
    return [
        {"jsonrpc": "2.0", **({} if method.startswith("notifications/") else {"id": 1}), "method": method}
        | {"params": params}
        for method, params in sent.items()
    ]


LEFT_OUT = "left out"
WRONG_VALUES = (LEFT_OUT, None, True, 7, -1.5, "what?", "1", [], {})


def mutations(value, wrong_values=WRONG_VALUES, at=()):
    """Each way to drop or replace one place in a value: its pointer, what was put there, and the whole new value."""
    if not isinstance(value, dict | list):
        return
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        for wrong in wrong_values:
            yield pointer((*at, key)), wrong, _with(value, key, wrong)
        for place, wrong, changed in mutations(child, wrong_values, (*at, key)):
            yield place, wrong, _with(value, key, changed)


def _with(value, key, child):
    copy = value.copy()
    if child is LEFT_OUT:
        del copy[key]
    else:
        copy[key] = child
    return copy
