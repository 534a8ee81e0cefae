"""A quick stdio server that does what a JSON file says. Usage: scripted_server.py SCRIPT.json [ARGS...]

The script's keys, all optional:
  tools, prompts, resources, resourceTemplates, instructions: what it lists. @NAME@ stands for a variable, and
      @ARGS@ for its arguments.
  revisions: those that it speaks.    page: items on a page.    log: a file that gets each line that it reads.
  fail: by method, the error that it answers with.    results: by method, the result.
  probe: "silent" or "fatal", for how a legacy server takes server/discover.
  before: Python that runs at the start.    on: by method, Python that runs before the answer.
  after: Python that runs when stdin closes.
"""

import json
import os
import re
import sys
import time  # noqa: F401 - for the script's own code

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
MODERN = "2026-07-28"

with open(sys.argv[1], encoding="utf-8") as file:
    values = {**os.environ, "ARGS": " ".join(sys.argv[2:]), "PID": str(os.getpid())}
    script = json.loads(re.sub(r"@(\w+)@", lambda match: json.dumps(values[match[1]])[1:-1], file.read()))
revisions = script.get("revisions", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
legacy = [revision for revision in revisions if revision != MODERN]
info = {"name": "scripted", "version": script.get("version", "1.0.0")}
opening = {
    "capabilities": {name: {} for name in ("tools", "prompts", "resources") if name in script},
    **({"instructions": script["instructions"]} if "instructions" in script else {}),
}


def send(**message):
    os.write(1, json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def error(code, message, **more):
    return {"error": {"code": code, "message": message, **more}}


def answer(method, params):
    if method in script.get("fail", {}):
        return {"error": script["fail"][method]}
    if method in script.get("results", {}):
        return {"result": script["results"][method]}
    if method == "initialize":
        if not legacy:
            return error(-32022, "Unsupported protocol version", data={"supported": revisions, "requested": ""})
        agreed = params["protocolVersion"] if params["protocolVersion"] in legacy else legacy[-1]
        return {"result": {"protocolVersion": agreed, "serverInfo": info, **opening}}
    if method == "server/discover" and MODERN in revisions:
        return {"result": {"supportedVersions": [MODERN], **opening}}
    if method in LISTS and not str(params.get("cursor", 0)).isdigit():
        return error(-32602, "Unknown cursor")
    if method in LISTS:
        items, start, size = script.get(LISTS[method], []), int(params.get("cursor", 0)), script.get("page", 100_000)
        more = {"nextCursor": str(start + size)} if start + size < len(items) else {}
        return {"result": {LISTS[method]: items[start : start + size], **more}}
    if method == "tools/call":
        return error(-32602, "Invalid params")
    return {"result": {}} if method == "ping" else error(-32601, "Method not found")


exec(script.get("before", ""))
doomed = False
for line in sys.stdin.buffer:
    if "log" in script:
        with open(script["log"], "ab") as log:
            log.write(line)
    if doomed:
        sys.exit(1)
    try:
        request = json.loads(line)
        method, params = request["method"], dict(request.get("params") or {})
        id = request["id"]
    except (ValueError, KeyError, TypeError):
        continue
    if method == "server/discover" and "probe" in script:
        doomed = script["probe"] == "fatal"
        continue
    exec(script.get("on", {}).get(method, ""))
    reply = answer(method, params)
    if "result" in reply and "io.modelcontextprotocol/protocolVersion" in params.get("_meta", {}):
        envelope = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        reply["result"] = {**envelope, "_meta": {"io.modelcontextprotocol/serverInfo": info}, **reply["result"]}
    send(id=id, **reply)
exec(script.get("after", ""))
