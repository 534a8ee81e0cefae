"""A sound MCP server over HTTP, until a fault is named.

It speaks one dialect: "json" or "events" (2025-11-25 with sessions), "stateless" (the same without), "modern"
(only 2026-07-28), or "sse" (HTTP+SSE).
"""

import base64
import copy
import gzip
import itertools
import json
import re
import threading
import uuid

META = "io.modelcontextprotocol/"
LEGACY = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN = "2026-07-28"
INFO = {"name": "faulty", "version": "1.0.0"}
TOKEN = "Bearer open-sesame-1234"
METADATA = "/.well-known/oauth-protected-resource/mcp"
TOOL = {
    "name": "echo",
    "description": "Return the text that it is given.",
    "inputSchema": {
        "type": "object",
        "properties": {"text": {"type": "string", "description": "The text to return."}},
        "required": ["text"],
    },
    "annotations": {"readOnlyHint": True},
}

# How a fault spoils the reply to tools/list: the Content-Type, and the body with %s for the JSON.
SPOILED = {
    "text-plain": ("text/plain", b"%s"),
    "no-content-type": (None, b"%s"),
    "events-as-json": ("application/json", b"event: message\ndata: %s\n\n"),
    "json-as-events": ("text/event-stream", b"%s\n\n"),
    "no-blank-line": ("text/event-stream", b"event: message\ndata: %s\n"),
    "event-name": ("text/event-stream", b"event: response\ndata: %s\n\n"),
    "junk-before": ("text/event-stream", b"data: working\n\ndata: %s\n\n"),
    "done-after": ("text/event-stream", b"data: %s\n\ndata: [DONE]\n\n"),
    "bom": ("application/json", b"\xef\xbb\xbf%s"),
    "warning-in-body": ("application/json", b"Deprecated: strlen() in index.php\n%s"),
    "wrapped": ("application/json", b'{"statusCode": 200, "body": %s}'),
}


def error(code, text, id=None, **data):
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text, **({"data": data} if data else {})}}


class Faulty:
    def __init__(self, dialect="json", *faults, tool=TOOL):
        self.dialect, self.faults, self.tool = dialect, set(faults), tool
        if self.has("mirrors"):
            self.tool = copy.deepcopy(tool)
            self.tool["inputSchema"]["properties"]["text"]["x-mcp-header"] = "Text"
        self.sessions = {}
        self._count = itertools.count(1)

    def has(self, *faults):
        return not self.faults.isdisjoint(faults)

    def __call__(self, request):
        if self.turns_away(request):
            return
        if request.command == "GET":
            self.get(request)
        elif request.command == "DELETE":
            self.delete(request)
        elif self.dialect == "sse":
            self.post_over_sse(request)
        elif self.has("ids-collide") and self.collides(request.message):
            request.respond(500, b"Internal Server Error", "text/plain")
        else:
            self.post(request)

    def collides(self, message):
        """As if requests in flight were kept by their id alone, and this one was slow enough to meet its twin."""
        return is_message(message) and message.get("id") == "http-0" and next(self._count) > 1

    def turns_away(self, request):
        refusal = self.by_address(request) or self.by_origin(request) or self.by_credentials(request)
        if refusal:
            status, body, headers = refusal
            request.respond(status, body, **headers)
        return bool(refusal)

    def by_address(self, request):
        path, port = request.path.partition("?")[0], request.server.server_port
        if path == METADATA and self.has("oauth", "metadata-only", "metadata-wrong-resource"):
            resource = "http://backend.invalid/mcp" if self.has("metadata-wrong-resource") else request.server.url
            return 200, {"resource": resource, "authorization_servers": ["https://login.invalid"]}, {}
        if path == "/mcp/" and self.has("slash-leaves-origin"):
            return 307, b"", {"location": f"http://backend.invalid:{port}/mcp"}
        if path == "/mcp" and self.has("redirect-307", "redirect-301"):
            return 307 if self.has("redirect-307") else 301, b"", {"location": "/mcp/"}
        if self.has("redirect-loop"):
            return 307, b"", {"location": "/mcp/" if path == "/mcp" else "/mcp"}
        if self.has("redirect-away"):
            return 307, b"", {"location": "http://backend.invalid:8000/mcp/"}
        if self.has("web-page"):
            return 200, b"<!doctype html><title>Sign in</title>", {"content_type": "text/html"}
        return None if path in ("/mcp", "/mcp/", "/messages") else (404, b"", {})

    def by_origin(self, request):
        origin = request.headers.get("origin")
        if self.has("host-421", "host-403"):
            return (
                (421, b"Invalid Host header", {})
                if self.has("host-421")
                else (403, error(-32000, "Invalid Host: x"), {})
            )
        allowed = (
            origin in (None, request.server.origin)
            or self.has("any-origin")
            or (self.has("origin-prefix") and origin.startswith("http://localhost"))
            or (self.has("origin-like-host") and origin == f"http://{request.headers['host']}")
        )
        return None if allowed else (500 if self.has("origin-500") else 400 if self.has("origin-400") else 403, b"", {})

    def by_credentials(self, request):
        if self.has("api-key"):
            return None if request.headers.get("x-api-key") else (401, b"", {})
        if request.headers.get("authorization") == TOKEN:
            return None
        if request.headers.get("authorization") and self.has("any-token", "token-500", "token-403"):
            return None if self.has("any-token") else (500 if self.has("token-500") else 403, b"", {})
        if self.has("oauth", "metadata-missing", "metadata-wrong-resource", "metadata-elsewhere"):
            origin = "https://metadata.invalid" if self.has("metadata-elsewhere") else request.server.origin
            return 401, b"", {"www_authenticate": f'Bearer resource_metadata="{origin}{METADATA}"'}
        if self.has("bare-401", "metadata-only", "anonymous-403"):
            return 403 if self.has("anonymous-403") else 401, b"", {}
        return None

    def get(self, request):
        if self.dialect == "sse":
            return self.open_stream(request)
        if self.has("get-200", "get-404"):
            return request.respond(200 if self.has("get-200") else 404, {"status": "ok"})
        if self.dialect != "events":
            return request.respond(405)
        if not self.has("get-held"):
            request.begin()
        return None if self.has("get-ends") else request.hold()

    def open_stream(self, request):
        name = uuid.uuid4().hex
        self.sessions[name] = (request, threading.Lock())
        origin = "http://backend.invalid:8000" if self.has("endpoint-elsewhere") else ""
        path = "/unmounted/messages" if self.has("endpoint-unserved") else "/messages"
        ending = "\n" if self.has("endpoint-unfinished") else "\n\n"
        request.begin(content_encoding="gzip" if self.has("endpoint-compressed") else None)
        if not self.has("no-endpoint", "endpoint-compressed"):
            request.wfile.write(f"event: endpoint\ndata: {origin}{path}?sessionId={name}{ending}".encode())
        request.hold()

    def post_over_sse(self, request):
        if not request.path.startswith("/messages"):
            return request.respond(405)
        stream, lock = self.sessions.get(request.path.partition("=")[2], (None, None))
        if stream is None:
            return request.respond(202 if self.has("stale-200") else 404)
        if self.has("latest-client"):
            stream, lock = list(self.sessions.values())[-1]
        if not is_message(request.message):
            return request.respond(400)
        is_request = "id" in request.message and "method" in request.message
        if is_request and self.has("reply-in-post"):
            return request.respond(200, self.answer(request.message))
        request.respond(202, b"Accepted", "text/plain")
        if is_request:
            with lock:
                stream.event(self.answer(request.message))
        return None

    def delete(self, request):
        if self.has("delete-hangs"):
            return request.hold()
        if self.has("delete-404") or self.dialect not in ("json", "events"):
            return request.respond(404 if self.has("delete-404") else 405)
        if not self.has("delete-ignored"):
            self.sessions.pop(request.headers.get("mcp-session-id"), None)
        return request.respond(204)

    def post(self, request):
        message = request.message
        if self.has("probe-hangs") and is_message(message) and message.get("method") == "server/discover":
            return request.hold()
        refusal = self.by_headers(request) or (self.by_mirror if self.dialect == "modern" else self.by_session)(request)
        if refusal:
            return request.respond(*refusal)
        if "id" not in message or "method" not in message:
            return self.accept(request)
        reply, headers = self.answer(message), {}
        if message["method"] == "initialize" and "result" in reply and self.dialect != "stateless":
            headers["mcp_session_id"] = None if self.has("session-withheld") else self.new_session()
        if self.has("length-too-long"):
            return request.respond(200, reply, content_length=len(json.dumps(reply)) + 1, **headers)
        if message["method"] == "tools/list" and "result" in reply and self.spoils(request, reply):
            return None
        if self.dialect != "events" or "error" in reply:
            return request.respond(self.status_of(reply), reply, **headers)
        request.begin(**headers, **({"x_accel_buffering": None} if self.has("no-accel-header") else {}))
        request.event(reply)
        return request.hold() if self.has("left-open") else None

    def by_headers(self, request):
        accept = request.headers.get("accept", "")
        if self.has("always-500") or (self.has("single-use") and next(self._count) > 1):
            return 500, b"Internal Server Error", "text/plain"
        if (
            self.has("accept-lost")
            or (self.has("accept-exact") and accept != "application/json, text/event-stream")
            or (self.has("accept-both") and "event-stream" not in accept)
        ):
            return 406, error(-32000, "Not Acceptable")
        if self.has("type-exact") and request.headers["content-type"] != "application/json":
            return 415, b""
        if not is_message(request.message):
            return 400, error(-32700 if request.message is None else -32600, "Not a message")
        return None

    def by_session(self, request):
        name, method = request.headers.get("mcp-session-id"), request.message.get("method")
        if method == "initialize":
            return (
                (400, error(-32600, "Server already initialized")) if self.has("one-client") and self.sessions else None
            )
        if request.headers.get("mcp-protocol-version", LEGACY[-1]) not in LEGACY and not self.has("any-version"):
            return 400, error(-32600, "Unsupported version", "server-error" if self.has("made-up-id") else None)
        if self.dialect == "stateless":
            return None
        if name is None:
            return (500, b"") if self.has("no-session-500") else (400, error(-32600, "Missing session id"))
        # A connection stays with its worker, so only a new one can land on the other.
        strayed = self.has("two-workers") and request.headers.get("connection") == "close" and next(self._count) % 2
        if strayed or self.has("forgets") or (name not in self.sessions and not self.has("stale-200")):
            return 400 if self.has("stale-400") else 404, error(-32001, "Session not found")
        return None

    def by_mirror(self, request):
        message, headers = request.message, request.headers
        if "id" not in message:
            return None
        params = params_of(message)
        meta = params.get("_meta") if isinstance(params.get("_meta"), dict) else {}
        version, name = meta.get(f"{META}protocolVersion"), headers.get("mcp-name")
        if version != MODERN:
            requested = version or params.get("protocolVersion")
            return 400, error(
                -32022, "Unsupported version", message["id"], supported=[MODERN], requested=str(requested)
            )
        if f"{META}clientCapabilities" not in meta and not self.has("meta-unchecked"):
            return 200 if self.has("meta-200") else 400, error(-32602, "Invalid _meta", message["id"])
        name = name if self.has("no-base64") else decoded(name)
        agrees = (headers.get("mcp-method"), headers.get("mcp-protocol-version")) == (message["method"], version)
        named = params.get("name", params.get("uri"))
        agrees = agrees and (name == named or not isinstance(named, str) or self.has("name-unchecked"))
        if self.has("mirrors") and not self.has("param-unchecked") and isinstance(params.get("arguments"), dict):
            sent, text = headers.get("mcp-param-text"), params["arguments"].get("text")
            agrees = agrees and (
                not isinstance(text, str) or text == (sent if self.has("param-no-base64") else decoded(sent))
            )
        code = -32600 if self.has("mismatch-code") else -32020
        return None if agrees or self.has("unchecked") else (400, error(code, "Header mismatch", message["id"]))

    def new_session(self):
        name = uuid.uuid4().hex
        name = str(next(self._count)) if self.has("session-counter") else name
        name = f"session {name}" if self.has("session-space") else f"é{name}" if self.has("session-latin") else name
        name = "0b5e7c1d9a3f4e68" if self.has("session-fixed") else name
        if self.has("latest-client"):
            self.sessions.clear()
        self.sessions[name] = None
        return name

    def accept(self, request):
        if self.has("notification-hangs"):
            return request.hold()
        for status, body in ((200, b""), (204, b""), (202, b"Accepted"), (400, b"")):
            if self.has(f"notification-{status}"):
                return request.respond(status, body, "text/plain")
        return request.respond(200, b"null") if self.has("notification-null") else request.respond(202)

    def status_of(self, reply):
        unknown_method = reply.get("error", {}).get("code") == -32601
        wanted = self.has("error-404") or (self.dialect == "modern" and not self.has("error-200"))
        return 404 if unknown_method and wanted else 200

    def spoils(self, request, reply):
        text = json.dumps(reply).encode()
        if kinds := self.faults & SPOILED.keys():
            content_type, template = SPOILED[kinds.pop()]
            request.respond(200, template % text, content_type, x_accel_buffering="no")
        elif self.has("indented-event"):
            request.begin()
            request.wfile.write(b"data: %s\n\n" % json.dumps(reply, indent=2).encode())
        elif self.has("length-in-characters"):
            text = json.dumps({**reply, "result": {**reply["result"], "_meta": {"by": "Zoë"}}}, ensure_ascii=False)
            request.respond(200, text.encode(), content_length=len(text), connection="close")
        elif self.has("compressed", "false-gzip"):
            request.begin(content_encoding="gzip")
            request.wfile.write(gzip.compress(b"data: %s\n\n" % text) if self.has("compressed") else text)
        elif self.has("empty-stream"):
            request.begin()
        elif self.has("list-202", "list-500", "result-500"):
            request.respond(202 if self.has("list-202") else 500, text if self.has("result-500") else b"")
        elif self.has("result-202"):
            request.respond(202, text)
        elif self.has("list-drops"):
            request.close_connection = True
        else:
            return False
        return True

    def answer(self, message):
        method, params, modern = message["method"], params_of(message), self.dialect == "modern"
        cached = {"ttlMs": 0, "cacheScope": "private"} if modern else {}
        if method == "initialize" and not modern:
            version = params.get("protocolVersion") if params.get("protocolVersion") in LEGACY else LEGACY[-1]
            result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": INFO}
        elif method == "server/discover" and modern:
            versions = {} if self.has("no-versions") else {"supportedVersions": [MODERN]}
            result = {**versions, "capabilities": {"tools": {}}, **cached}
        elif method == "ping" and not modern:
            result = {}
        elif method == "tools/list":
            result = {"tools": [self.tool], **cached}
        elif method == "tools/call":
            text = params["arguments"].get("text") if isinstance(params.get("arguments"), dict) else None
            if params.get("name") != self.tool["name"] or not isinstance(text, str):
                return error(-32602, "Invalid params", message["id"])
            result = {"content": [{"type": "text", "text": text}]}
        elif method == "prompts/get":
            return error(-32602, "Unknown prompt", message["id"])
        else:
            return error(-32601, "Method not found", message["id"])
        stamp = {"resultType": "complete", "_meta": {f"{META}serverInfo": INFO}} if modern else {}
        return {"jsonrpc": "2.0", "id": message["id"], "result": {**result, **stamp}}


def decoded(header):
    encoded = re.fullmatch(r"=\?base64\?(.*)\?=", header or "")
    return base64.b64decode(encoded[1]).decode() if encoded else header


def is_message(value):
    return isinstance(value, dict) and (isinstance(value.get("method"), str) or "result" in value or "error" in value)


def params_of(message):
    return message["params"] if isinstance(message.get("params"), dict) else {}
