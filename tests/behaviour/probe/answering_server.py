"""A server whose answers are Python expressions in a JSON file. It logs each request beside that file.

Usage: answering_server.py SCRIPT.json

The expressions also see each name in the script's `data`.
"""

import json
import os
import sys
import threading
import time
import traceback
from collections import Counter

with open(sys.argv[1], encoding="utf-8") as file:
    SCRIPT = json.load(file)
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
TYPES = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict, "null": type(None)}
calls = Counter()


class RefusedError(Exception):
    pass


def text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


def structured(value):
    return {**text(value), "structuredContent": value}


def error(message):
    return {**text(message), "isError": True}


def refuse(message, code=-32601):
    raise RefusedError(message, code)


def one_of(rows, key, value, shown=text):
    row = next((row for row in rows if row[key] == value), None)
    return shown(row) if row else error(f"No row with the {key} {value!r} was found.")


def page(rows, arguments, step=0, endless=False):
    """One page of the rows. Each next page starts `step` rows from where it should."""
    if not (cursor := arguments.get("cursor") or "at-0").startswith("at-"):
        return error("Invalid cursor.")
    start = int(cursor[3:])
    end = start + max(1, arguments.get("limit", 5))
    following = max(start + 1, end + step) if end < len(rows) else 0 if endless else None
    return text({"rows": rows[start:end], **({} if following is None else {"nextCursor": f"at-{following}"})})


def trace():
    try:
        return 1 / 0
    except ZeroDivisionError:
        return traceback.format_exc()


def crash():
    print("the handler fell over", file=sys.stderr, flush=True)
    os._exit(7)


def complaint(schema, arguments):
    for name in schema.get("required", ()):
        if name not in arguments:
            return f"{name} is missing"
    for name, value in arguments.items():
        member = schema["properties"][name]
        types = member["type"] if isinstance(member["type"], list) else [member["type"]]
        if type(value) not in map(TYPES.get, types):
            return f"{name} has the wrong type"
        if "maximum" in member and value > member["maximum"]:
            return f"{name} is too large"
        if "minimum" in member and value < member["minimum"]:
            return f"{name} is too small"
        if value not in member.get("enum", [value]):
            return f"{name} is not in the enum"
    return None


def answer(item, arguments, params):
    if not item.get("lenient") and (
        why := complaint(item.get("inputSchema", {}), arguments) if "inputSchema" in item else None
    ):
        return error(why)
    calls[item["name"]] += 1
    names = {"arguments": arguments, "turn": calls[item["name"]], "threading": threading, "time": time}
    return eval(item["answer"], {**globals(), **SCRIPT.get("data", {}), **names, "params": params})


def result_of(method, params):
    if method == "initialize":
        capabilities = {key: {} for key in ("tools", "prompts", "resources", "completions") if key in SCRIPT}
        info = {"name": "scripted", "version": "1.0.0"}
        return {"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info}
    if method == "ping":
        return eval(SCRIPT.get("ping", "{}"))
    if key := LISTS.get(method):
        return {
            key: [{k: v for k, v in item.items() if k not in ("answer", "lenient")} for item in SCRIPT.get(key, ())]
        }
    if method in ("tools/call", "prompts/get"):
        item = next((item for item in SCRIPT[method.partition("/")[0]] if item["name"] == params["name"]), None)
        return answer(item, params.get("arguments", {}), params) if item else refuse("Unknown name")
    if method == "resources/read":
        for item in SCRIPT["resources"]:
            if item["uri"] == params["uri"]:
                return answer(item, {}, params)
        for item in SCRIPT.get("resourceTemplates", ()):
            start, _, name = item["uriTemplate"].rstrip("}").partition("{")
            if "answer" in item and params["uri"].startswith(start):
                return answer(item, {name: params["uri"].removeprefix(start)}, params)
        return {"contents": []}
    if method == "completion/complete" and "completions" in SCRIPT:
        return {"completion": {"values": SCRIPT["completions"].get(params["argument"]["name"], [])}}
    return refuse("Method not found")


with open(f"{sys.argv[1]}.log", "a", encoding="utf-8", buffering=1) as log:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        log.write(json.dumps({**request, "at": time.monotonic()}) + "\n")
        try:
            reply = {"result": result_of(request["method"], request.get("params"))}
        except RefusedError as refusal:
            reply = {"error": {"code": refusal.args[1], "message": refusal.args[0]}}
        if reply.get("result", True) is not None:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
        if isinstance(reply.get("result"), dict) and reply["result"].get("_meta") == {"then": "crash"}:
            crash()
