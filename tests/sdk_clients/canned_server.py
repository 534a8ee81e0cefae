"""A stdio server that answers from a file of results, however wrong they are."""

import json
import sys

with open(sys.argv[1], encoding="utf-8") as file:
    script = json.load(file)

capabilities = {"tools": {}, "prompts": {}, "resources": {}, "completions": {}, "logging": {}}
if script["revision"] < "2026-07-28":
    info = {"name": "canned", "version": "1"}
    results = {"initialize": {"protocolVersion": script["revision"], "capabilities": capabilities, "serverInfo": info}}
else:
    caching = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    results = {"server/discover": {"supportedVersions": [script["revision"]], "capabilities": capabilities, **caching}}
results.update(script["results"])

for line in sys.stdin.buffer:
    request = json.loads(line)
    if "id" not in request or "method" not in request:
        continue
    method, params = request["method"], request.get("params") or {}
    subject = params.get("cursor") or params.get("name") or params.get("uri") or params.get("ref", {}).get("name")
    key = next((key for key in (f"{method} {subject}", method) if key in results), None)
    answer = {"result": results[key]} if key else {"error": {"code": -32601, "message": "Method not found"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
