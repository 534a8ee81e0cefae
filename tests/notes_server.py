"""A quick notes server. `changes.json` in its working directory alters it, and `calls.log` records its tool calls.

A change is a path into LISTS, as in "tools/get_note/inputSchema", with a new value or null to remove it; or
"answers/TOOL" with a whole result, "crash", "hang" or "refuse".
"""

import json
import os
import sys
import time


def schema(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


TEXT = {"type": "string"}
ID = {"type": "string", "description": "Note id"}
READS = {"readOnlyHint": True}
SEARCH = schema(
    "query",
    query={"type": "string", "description": "Search text"},
    limit={"type": "integer", "minimum": 1, "maximum": 100, "default": 10, "description": "Most results"},
    order={"type": "string", "description": "Sort order", "enum": ["asc", "desc"]},
    lang=TEXT,
    tag={"anyOf": [TEXT, {"type": "null"}], "default": None},
    filter={"$ref": "#/$defs/Filter"},
)
LISTS = {
    "tools": {
        "get_note": {
            "title": "Get note",
            "description": "Fetch one note by id.",
            "inputSchema": schema("id", id=ID),
            "outputSchema": schema("id", "text", id=TEXT, text=TEXT, meta=schema(size={"type": "integer"})),
            "annotations": READS,
        },
        "search_notes": {
            "description": "Search notes by text.",
            "inputSchema": {**SEARCH, "$defs": {"Filter": schema(author=TEXT)}},
            "annotations": READS,
        },
        "add_notes": {
            "description": "Add notes.",
            "inputSchema": schema(
                "notes", notes={"type": "array", "items": schema("text", text=TEXT, pin={"type": "boolean"})}
            ),
        },
        "delete_note": {
            "description": "Delete a note for good.",
            "inputSchema": schema("id", id=ID),
            "annotations": {"readOnlyHint": False, "destructiveHint": True},
        },
    },
    "prompts": {
        "summarize": {
            "description": "Summarize a note.",
            "arguments": [{"name": "id", "required": True}, {"name": "style", "required": False}],
        }
    },
    "resources": {"notes://index": {"name": "index", "description": "All note ids.", "mimeType": "text/plain"}},
    "resourceTemplates": {"notes://note/{id}": {"name": "note", "description": "One note."}},
    "answers": {},
}
METHODS = {
    "tools/list": ("tools", "name"),
    "prompts/list": ("prompts", "name"),
    "resources/list": ("resources", "uri"),
    "resources/templates/list": ("resourceTemplates", "uriTemplate"),
}
NOTES = {"n1": "hello"}


class RefusedError(Exception):
    pass


def changed_lists():
    lists = json.loads(json.dumps(LISTS))
    if os.path.exists("changes.json"):
        with open("changes.json") as file:
            for path, value in json.load(file).items():
                *parents, last = path.split("/", 1 if path.startswith("resource") else -1)
                holder = lists
                for parent in parents:
                    holder = holder[parent]
                holder.pop(last) if value is None else holder.update({last: value})
    return lists


def said(value, **more):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}], **more}


def call_tool(name, args, answers):
    with open("calls.log", "a", encoding="utf-8") as log:
        print(name, json.dumps(args), file=log)
    answer = answers.get(name)
    if answer == "crash":
        sys.exit("the disk is on fire")
    if answer == "hang":
        time.sleep(200)
    if answer == "refuse":
        raise RefusedError(-32602, "not today")
    if answer is not None:
        return answer
    if name == "search_notes":
        return said({"ids": [id for id, text in NOTES.items() if args["query"] in text]})
    if name == "add_notes":
        added = {f"n{len(NOTES) + number}": note["text"] for number, note in enumerate(args["notes"], 1)}
        NOTES.update(added)
        return said({"ids": list(added)})
    if args.get("id") not in NOTES:
        return said(f"no note {args.get('id')}", isError=True)
    if name == "delete_note":
        return said(f"deleted {NOTES.pop(args['id'])}")
    note = {"id": args["id"], "text": NOTES[args["id"]], "meta": {"size": len(NOTES[args["id"]])}}
    return said(note, structuredContent=note)


def result_of(method, params, lists):
    if method == "initialize":
        return {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
            "serverInfo": {"name": "notes", "version": "1.0.0"},
            "instructions": "Use search_notes first.",
        }
    if method in METHODS:
        key, identity = METHODS[method]
        return {key: [{identity: name, **item} for name, item in lists[key].items()]}
    if method == "tools/call":
        return call_tool(params["name"], params["arguments"], lists["answers"])
    if method == "prompts/get":
        text = f"Summarize {params['arguments']['id']}."
        return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
    if method == "resources/read":
        return {"contents": [{"uri": params["uri"], "text": NOTES.get(params["uri"].split("/")[-1], " ".join(NOTES))}]}
    raise RefusedError(-32601, "Method not found")


if __name__ == "__main__":
    offered = changed_lists()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request:
            try:
                reply = {"result": result_of(request["method"], request.get("params"), offered)}
            except RefusedError as error:
                reply = {"error": dict(zip(("code", "message"), error.args, strict=True))}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
