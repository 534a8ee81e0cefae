"""What the server answers. `handle` gives the messages that one message draws out."""

import os
import sys
import time

import features
import tools
from switches import on, setting

META = "io.modelcontextprotocol/"
LEGACY = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN = "2026-07-28"
INFO = {"name": "faulty", "version": "1.0.0"}

state = {}


class RefusalError(Exception):
    pass


def crash(reason):
    print(reason, file=sys.stderr, flush=True)
    os._exit(1)


def error(request_id, code, message, **more):
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message, **more}}


def handle(message):
    if message is None and on("crash-on-null"):
        crash("Cannot destructure property 'id' of null")
    if not isinstance(message, dict):
        return crash("not an object") if on("crash-on-batch") else [error(None, -32600, "Invalid request")]
    if "method" not in message:
        if on("crash-on-reply") and message.get("id") == "own":
            crash("KeyError: 'method'")
        return [error(message.get("id"), -32601, "Method not found")] if on("answers-replies") else []
    if "id" not in message or (on("id-zero-ignored") and not message["id"]):
        return _notified(message["method"], message.get("params"))
    request_id, method, params = message["id"], message["method"], message.get("params", {})
    state["requests"] = state.get("requests", 0) + 1
    if on("wears-out") and state["requests"] > 12:
        crash("too many open files")
    if on("crash-on-string-id") and isinstance(request_id, str):
        crash("cannot unmarshal string into int")
    try:
        if not isinstance(params, dict):
            raise RefusalError(-32602, "Invalid params")
        result = _answer(method, params)
        replies = [] if result is None else [{"jsonrpc": "2.0", "id": request_id, "result": result}]
    except RefusalError as refusal:
        code, text, *data = refusal.args
        replies = [error(None if on("error-without-id") else request_id, code, text, **dict(data))]
    messages = [*_asides(request_id, method, params), *_mangled(replies, method)]
    return messages[::-1] if on("late-progress") else messages


def _notified(method, params):
    if on("asks-roots") and method == "notifications/initialized" and state["capable"]:
        return [{"jsonrpc": "2.0", "id": "own", "method": "roots/list"}]
    if on("confirms-cancel") and method == "notifications/cancelled":
        return [error(params["requestId"], -32800, "Request cancelled")]
    if on("crash-on-cancel") and method == "notifications/cancelled":
        crash("no such request")
    if on("crash-on-roots") and method == "notifications/roots/list_changed":
        crash("no handler")
    if on("answers-notifications") or (on("answers-cancel") and method == "notifications/cancelled"):
        return [error(None, -32601, "Method not found")]
    return [{"jsonrpc": "2.0", "id": 0, "result": {}}] if on("acknowledges-notifications") else []


def _mangled(replies, method):
    for reply in replies:
        if on("id-to-string"):
            reply["id"] = str(reply["id"])
        if on("id-to-number") and str(reply["id"]).isdigit():
            reply["id"] = int(reply["id"])
        if on("id-always-zero"):
            reply["id"] = 0
        if on("id-counted"):
            reply["id"] = state["requests"] - 1
        if on("id-or-one"):
            reply["id"] = reply["id"] or 1
        if on("id-to-float") and isinstance(reply["id"], int):
            reply["id"] = float(reply["id"])
        if on("id-32-bit") and isinstance(reply["id"], int):
            reply["id"] %= 2**31
        if on("no-jsonrpc"):
            del reply["jsonrpc"]
        if on("null-error") and "result" in reply:
            reply["error"] = None
        if on("string-error") and "error" in reply:
            reply["error"] = reply["error"]["message"]
    if on("id-last"):
        replies = [{key: reply[key] for key in sorted(reply, reverse=True)} for reply in replies]
    return replies * 2 if on("double-reply") and method == "tools/call" else replies


def _asides(request_id, method, params):
    def own(method, params, **more):
        return [{"jsonrpc": "2.0", "method": method, "params": params, **more}]

    if method == "subscriptions/listen" and not on("no-listen"):
        meta = {} if on("listen-without-id") else {f"{META}subscriptionId": request_id}
        acknowledgement = own("notifications/subscriptions/acknowledged", {"_meta": meta, "notifications": {}})
        kind = "prompts" if on("ignores-filter") else "tools"
        change = own(f"notifications/{kind}/list_changed", {} if on("change-without-id") else {"_meta": meta})
        if on("notifies-early"):
            return change + acknowledgement
        return acknowledgement + change * on("notifies", "ignores-filter", "change-without-id")
    if method != "tools/call":
        return []
    if tools.has_turned() and not state.get("announced"):
        state["announced"] = True
        return own("notifications/tools/list_changed", {})
    if on("bad-log"):
        return own("notifications/message", {"level": "WARN", "message": "called"})
    if on("asks-undeclared"):
        return own("roots/list", {}, id=request_id)
    meta = params.get("_meta", {})
    is_modern, level = f"{META}protocolVersion" in meta, meta.get(f"{META}logLevel")
    if on("logs-always") or (on("logs-any-level") and level) or (on("logs") and (level or not is_modern)):
        return own("notifications/message", {"level": level if on("logs") and level else "info", "data": "called"})
    if not is_modern and params.get("name") == "echo" and (form := features.form(state["capabilities"])):
        return own(**form, id="form")
    token = meta.get("progressToken")
    if token is None:
        return []
    return own("notifications/progress", {"progressToken": str(token) if on("token-changed") else token, "progress": 1})


def _answer(method, params):
    version = params.get("_meta", {}).get(f"{META}protocolVersion") if on("modern", "dual") else None
    if on("slow-replies") and method == "initialize":
        time.sleep(4)
    if on("slow-first-start") and method == "initialize":
        is_first = not os.path.exists(setting("lock"))
        open(setting("lock"), "w").close()
        time.sleep(7 if is_first else float(setting("slow-first-start")))
    if on("logs-errors") and method in ("server/discover", "seatrial/unknown"):
        print(f"LookupError: no handler for {method}", file=sys.stderr, flush=True)
    if on("strict-params") and method == "tools/list" and "_meta" in params:
        raise RefusalError(-32602, "unknown field _meta")
    if version is None and on("modern"):
        raise RefusalError(-32022, "Unsupported protocol version", ("data", {"supported": [MODERN]}))
    if version is None:
        return _answer_legacy(method, params)
    if version != MODERN and not on("any-version"):
        raise RefusalError(-32022, "Unsupported protocol version", ("data", {"supported": [MODERN]}))
    capabilities = params["_meta"].get(f"{META}clientCapabilities", {} if on("meta-unchecked") else None)
    if capabilities is None or (on("needs-client-info") and f"{META}clientInfo" not in params["_meta"]):
        raise RefusalError(-32603 if on("meta-internal-error") else -32602, "Invalid _meta")
    state["capabilities"] = capabilities
    if method == "tools/call" and params.get("name") == "echo" and "inputResponses" not in params:
        if on("vague-capability"):
            raise RefusalError(-32021, "Missing capability", ("data", {"requiredCapabilities": ["sampling"]}))
        if form := features.form(capabilities):
            return {"resultType": "input_required", "inputRequests": {"form": form}}
    if method == "ping" and on("modern-ping"):
        return {"resultType": "complete"}
    if method == "subscriptions/listen" and not on("no-listen"):
        return None
    if on("demands-discovery") and method != "server/discover" and "discovered" not in state:
        raise RefusalError(-32600, "Not initialized")
    if method == "server/discover":
        state["discovered"] = True
        versions = [MODERN, *([LEGACY[-1]] if on("dual", "claims-legacy") else [])]
        result = {"supportedVersions": versions, "capabilities": _capabilities(), "_meta": {f"{META}serverInfo": INFO}}
    elif (result := _answer_either(method, params, modern=True)) is None:
        return None
    if on("modern-missing-fields") and method != "server/discover":
        return result
    return {**result, "resultType": "complete", "ttlMs": 0, "cacheScope": "public" if "cursor" in params else "private"}


def _capabilities():
    declared = {} if on("tools-undeclared") else {"tools": {"listChanged": True}}
    if on("declares-tasks"):
        tasks = {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}
        return declared | {"tasks": tasks, "extensions": {features.TASKS: {}}}
    if on("declares-subscribe"):
        return declared | {"resources": {"subscribe": True}}
    return declared | {name: {} for name in ("logging", "resources", "prompts") if on(f"declares-{name}")}


def _answer_legacy(method, params):
    if method == "initialize":
        return _initialize(params)
    if method == "server/discover" and on("probe-kills"):
        crash("expected initialize")
    if method == "server/discover" and on("probe-poisons"):
        state["poisoned"] = True
    if method == "server/discover" and on("probe-ignored"):
        return None
    if method == "logging/setLevel" and on("sets-level"):
        return {}
    if method == "ping" and not on("no-ping"):
        return None if on("ping-ignored") else {"status": "ok"} if on("ping-not-empty") else {}
    return _answer_either(method, params, modern=False)


def _initialize(params):
    offered = params["protocolVersion"]
    spoken = LEGACY[:1] if on("only-2024") else LEGACY[1:] if on("crash-on-2024") else LEGACY
    if on("refuses-all") or (on("strict-capabilities") and params["capabilities"].get("elicitation")):
        raise RefusalError(-32603, 'Unrecognized field "form"')
    if on("never-answers") or "poisoned" in state:
        time.sleep(300)
    if on("one-initialize") and state.setdefault("offered", offered) != offered:
        raise RefusalError(-32600, "Already initialized")
    if offered in LEGACY and offered not in spoken and on("crash-on-2024"):
        crash("no such revision")
    if offered not in spoken and on("only-2024", "refuses-future"):
        raise RefusalError(-32602, "Unsupported protocol version")
    agreed = offered if offered in spoken or on("echoes-version") else spoken[-1]
    if on("agrees-to-modern") and offered == MODERN:
        agreed = MODERN
    result = {"protocolVersion": "1.0" if on("made-up-version") else agreed, "capabilities": _capabilities()}
    state["capable"] = bool(params["capabilities"])
    state["capabilities"] = params["capabilities"]
    instructions = {"instructions": "Notes \ud83d"} if on("surrogate") else {}
    return result | instructions | ({} if on("no-server-info") else {"serverInfo": INFO})


def _answer_either(method, params, *, modern):
    if on("declares-tasks") and (result := features.task_answer(method, params)):
        return result
    if method == "tools/list":
        return _list_tools(params, modern=modern)
    if method == "tools/call":
        state["called"] = True
        if not isinstance(params.get("name"), str):
            return crash("KeyError: 'name'") if on("crash-on-params", "crash-on-tool") else _refuse("Invalid params")
        if on("needs-arguments") and "arguments" not in params:
            crash("KeyError: 'arguments'")
        return tools.call(params["name"], params.get("arguments", {}), crash, _refuse)
    if method.startswith("tasks/") and on("declares-tasks"):
        code = features.task_refusal(state["capabilities"], modern=modern)
        raise RefusalError(code, "No", ("data", {"requiredCapabilities": {"extensions": {features.TASKS: {}}}}))
    if method == "resources/read" and params["uri"] == features.APP:
        return _refuse("Resource not found") if on("app-missing") else features.app()
    if method.startswith("resources/") and on("no-resources"):
        return _unknown(method)
    if method == "resources/list" and on("declares-resources"):
        return {
            "resources": None if on("null-list") else [{"uri": "notes://all", "name": "all", "description": "All."}]
        }
    if method == "resources/templates/list" and on("declares-resources") and not on("no-templates"):
        return {"resourceTemplates": []}
    if method == "resources/read" and on("declares-resources") and not on("no-read"):
        if params["uri"] != "notes://all":
            if on("empty-contents"):
                return {"contents": []}
            raise RefusalError(-32602 if modern and not on("old-not-found") else -32002, "Resource not found")
        return {"contents": "all" if on("bad-contents") else [{"uri": "notes://all", "text": "all"}]}
    return _unknown(method)


def _refuse(text):
    raise RefusalError(-32602, text)


def _unknown(method):
    if on("crash-on-unknown"):
        crash("no such method")
    if on("late-crash") and method == "seatrial/unknown":
        import threading

        threading.Timer(0.15, crash, ["unhandled rejection"]).start()
    if on("hang-on-unknown") and method != "server/discover":
        time.sleep(300)
    if on("ignores-unknown"):
        return None
    if on("accepts-unknown"):
        return {}
    raise RefusalError(-32601, "Method not found")


def _list_tools(params, *, modern):
    if on("slow-list"):
        time.sleep(0.3)
    if on("list-ignored"):
        return None
    if on("list-error") or (on("second-list-fails") and "listed" in state):
        print("OSError: cannot read tools.json", file=sys.stderr, flush=True)
        raise RefusalError(-32603, "Internal error")
    if on("list-crash") or (on("capable-crash") and state.get("capable")):
        crash("cannot load the tools")
    if on("crash-on-cursor") and params.get("cursor") != "2":
        return crash("bad base64") if "cursor" in params else {"tools": [], "nextCursor": "2"}
    if on("two-pages") and "cursor" not in params:
        return {"tools": [], "nextCursor": "2"}
    if on("many-pages") and (page := params.get("cursor", "")).count(".") < 70:
        return {"tools": [], "nextCursor": f"{page}."}
    if state.get("locked out"):
        raise RefusalError(-32603, "database is locked")
    listed = [] if on("lists-once") and "listed" in state else tools.listed()
    state["listed"] = True
    if on("eras-differ") and modern:
        listed = listed[:1]
    cursor = {"nextCursor": ""} if on("empty-cursor") else {"nextCursor": None} if on("null-cursor") else {}
    return {"tools": listed, **cursor}
