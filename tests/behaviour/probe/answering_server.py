"""A server whose answers are Python expressions in a JSON file. It logs each request beside that file.

Usage: answering_server.py SCRIPT.json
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
TYPES = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}
calls = Counter()


class RefusedError(Exception):
    pass


def text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


def structured(value):
    return {**text(value), "structuredContent": value}


def error(message):
    return {**text(message), "isError": True}


def refuse(message):
    raise RefusedError(message)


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
        if type(value) is not TYPES[member["type"]]:
            return f"{name} has the wrong type"
        if "maximum" in member and value > member["maximum"]:
            return f"{name} is too large"
    return None


def answer(item, arguments):
    if not item.get("lenient") and (
        why := complaint(item.get("inputSchema", {}), arguments) if "inputSchema" in item else None
    ):
        return error(why)
    calls[item["name"]] += 1
    names = {"arguments": arguments, "turn": calls[item["name"]], "threading": threading, "time": time}
    return eval(item["answer"], {**globals(), **names})


def result_of(method, params):
    if method == "initialize":
        capabilities = {key: {} for key in ("tools", "prompts", "resources") if key in SCRIPT}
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
        return answer(item, params.get("arguments", {})) if item else refuse("Unknown name")
    if method == "resources/read":
        item = next((item for item in SCRIPT["resources"] if item["uri"] == params["uri"]), None)
        return answer(item, {}) if item else {"contents": []}
    raise RefusedError("Method not found")


with open(f"{sys.argv[1]}.log", "a", encoding="utf-8", buffering=1) as log:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        log.write(json.dumps({**request, "at": time.monotonic()}) + "\n")
        try:
            reply = {"result": result_of(request["method"], request.get("params"))}
        except RefusedError as refusal:
            reply = {"error": {"code": -32601, "message": str(refusal)}}
        if reply.get("result", True) is not None:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
        if isinstance(reply.get("result"), dict) and reply["result"].get("_meta") == {"then": "crash"}:
            crash()
