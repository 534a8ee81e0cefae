"""Apps, tasks, and what a call to `echo` asks of the client."""

from switches import on, setting

APP = "ui://notes/list.html"
TASKS = "io.modelcontextprotocol/tasks"


def app():
    csp = {"resource_domains" if on("app-snake-case") else "resourceDomains": ["https://*.cdn.invalid"]}
    host = "elsewhere.invalid" if on("app-blocked") else "js.cdn.invalid"
    page = {
        "uri": APP,
        "mimeType": "text/html" if on("app-html") else "text/html;profile=mcp-app",
        "text": f'<!doctype html><script src="https://{host}/app.js"></script><a href="https://docs.invalid">Help</a>',
        "_meta": {"ui": {"csp": csp, "permissions": {"camera": True if on("app-permission-true") else {}}}},
    }
    return {"contents": [page]}


def task_refusal(capabilities, *, modern):
    """The error code for a request about tasks, of which there are none."""
    if on("no-tasks"):
        return -32601
    if modern and TASKS not in capabilities.get("extensions", {}) and not on("tasks-ungated"):
        return -32021
    return -32603 if on("task-internal-error") else -32602


def task_answer(method, params):
    """The result of a request that starts or follows the one task, or None."""
    task = {"taskId": "one", "status": "completed", "createdAt": "2026-01-01T00:00:00Z", "ttl": None}
    task |= {} if on("task-undated") else {"lastUpdatedAt": task["createdAt"]}
    if method == "tools/call" and "task" in params and isinstance(params["arguments"].get("text"), str):
        return {"task": task | {"status": "working", "pollInterval": 1}}
    if params.get("taskId") != "one" or on("task-lost"):
        return None
    meta = {} if on("task-unnamed") else {"io.modelcontextprotocol/related-task": {"taskId": "one"}}
    result = {"content": [{"type": "text", "text": "a"}], "structuredContent": {"text": "a"}, "_meta": meta}
    return task if method == "tasks/get" else result


def form(capabilities):
    """The request with which `echo` asks for its user's input, if it does."""
    if not on("form") or not ("elicitation" in capabilities or on("form-for-all")):
        return None
    schema = {"type": "object", "properties": {setting("form"): {"type": "string"}}}
    return {"method": "elicitation/create", "params": {"message": "Fill this in.", "requestedSchema": schema}}
