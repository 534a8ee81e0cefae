"""A to-do server with one bug, which no schema or single answer shows. It uses no SDK, so that it starts at once."""

import json
import sys

TASKS = {1: {"id": 1, "title": "Buy rope"}}


def list_tasks():
    """List every task."""
    return {"tasks": list(TASKS.values())}


def get_task(id):
    """Read one task."""
    return TASKS[id]


def create_task(title):
    """Add a task."""
    id = max(TASKS) + 1
    TASKS[id] = {"id": id, "title": title}
    return TASKS[id]


def update_task(id, title):
    """Change a task's title."""
    return TASKS[id] | {"title": title}  # the bug: this is a copy, and it is never stored


ID = {"id": {"type": "integer", "description": "The task's number."}}
TITLE = {"title": {"type": "string", "maxLength": 200, "description": "What is to be done."}}
TOOLS = {
    "list_tasks": (list_tasks, {}, {"readOnlyHint": True}),
    "get_task": (get_task, ID, {"readOnlyHint": True}),
    "create_task": (create_task, TITLE, {"destructiveHint": False}),
    "update_task": (update_task, ID | TITLE, {"idempotentHint": True}),
}


def listed(name):
    function, parameters, hints = TOOLS[name]
    schema = {"type": "object", "properties": parameters, "required": list(parameters)}
    return {"name": name, "description": function.__doc__, "inputSchema": schema, "annotations": hints}


def call(name, arguments):
    function, parameters, _ = TOOLS[name]
    for key, schema in parameters.items():
        if type(arguments.get(key)) is not {"integer": int, "string": str}[schema["type"]]:
            return f"{key} must be of type {schema['type']}.", True
        if "maxLength" in schema and len(arguments[key]) > schema["maxLength"]:
            return f"{key} must have at most {schema['maxLength']} characters.", True
    if "id" in parameters and arguments["id"] not in TASKS:
        return f"There is no task {arguments['id']}.", True
    return json.dumps(function(**{key: arguments[key] for key in parameters})), False


def reply(method, params):
    if method == "initialize":
        info = {"name": "todo", "version": "1.0.0"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [listed(name) for name in TOOLS]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    if params.get("name") not in TOOLS:
        return {"error": {"code": -32602, "message": "Unknown tool"}}
    text, is_error = call(params["name"], params.get("arguments", {}))
    return {"result": {"content": [{"type": "text", "text": text}], "isError": is_error}}


for line in sys.stdin.buffer:
    request = None
    try:
        request = json.loads(line)
        answer = reply(request["method"], request.get("params", {}))
    except (ValueError, LookupError, TypeError, AttributeError):
        answer = {"error": {"code": -32600, "message": "Invalid request"}}
    if isinstance(request, dict) and "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
