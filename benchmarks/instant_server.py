"""A server with nothing to load. Usage: instant_server.py [TOOLS.json]; without a file it has ten small tools."""

import json
import sys

SCHEMA = {
    "type": "object",
    "properties": {
        "query": {"type": "string", "description": "The text to look for."},
        "limit": {"type": "integer", "minimum": 1, "maximum": 100, "description": "The most results to return."},
        "order": {"type": "string", "enum": ["asc", "desc"], "description": "The order of the results."},
    },
    "required": ["query"],
}
tools = [{"name": f"search_{n}", "description": f"Search shelf {n} by text.", "inputSchema": SCHEMA} for n in range(10)]
if sys.argv[1:]:
    with open(sys.argv[1], encoding="utf-8") as file:
        tools = json.load(file)
info = {"name": "instant", "version": "1.0.0"}
RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info},
    "tools/list": {"tools": tools},
    "ping": {},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        outcome = {"result": RESULTS[request["method"]]} if request["method"] in RESULTS else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
