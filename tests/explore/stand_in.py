"""A scripted provider on loopback, which speaks both vendors' wire formats."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

SHOP = [sys.executable, "-S", str(Path(__file__).with_name("shop_server.py"))]
KEY = "sk-stand-in-0123456789"
NO_MORE = {"calls": []}
_DEFAULTS = {
    "propose_calls": NO_MORE,
    "describe_tool": {"purpose": "It reads the shop.", "limits": [], "gotchas": ["Ids start at 7."]},
    "write_requests": {"requests": ["Help me"]},
    "pick_tool": {"tool": "(none)"},
}


class Raw(NamedTuple):
    """A whole HTTP response, in place of a model's reply. Status 0 drops the connection."""

    status: int
    body: object = ""
    headers: dict | None = None


class Asked(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def question(self):
        marks = {"propose_calls": "calls", "describe_tool": "purpose", "write_requests": "requests"}
        return next((name for name, key in marks.items() if f'Reply in JSON: {{"{key}"' in self.prompt), "pick_tool")


def calls(*pairs):
    return {"calls": [{"tool": tool, "arguments": arguments, "why": "to see"} for tool, arguments in pairs]}


class StandIn(ThreadingHTTPServer):
    """`script` maps a question to its replies in order, or to a function of the request.

    A reply is a JSON value, text as the model wrote it, a Raw, or a function of the request that gives one of those.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.asked = {}, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def prompts(self, question):
        return [asked.prompt for asked in self.asked if asked.question == question]

    def respond(self, asked):
        self.asked.append(asked)
        scripted = self.script.get(asked.question, [])
        reply = scripted if callable(scripted) else scripted.pop(0) if scripted else _DEFAULTS[asked.question]
        reply = reply(asked) if callable(reply) else reply
        if isinstance(reply, Raw):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(reply)
        if asked.path == "/v1/chat/completions":
            return completion({"content": text})
        if isinstance(reply, str) or "tools" not in asked.body:
            return message([{"type": "text", "text": text}])
        return message([{"type": "tool_use", "id": "toolu_1", "name": asked.question, "input": reply}], "tool_use")


def completion(fields, finish_reason="stop", usage=(900, 100)):
    choice = {"index": 0, "message": {"role": "assistant", **fields}, "finish_reason": finish_reason}
    counted = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Raw(200, {"object": "chat.completion", "choices": [choice], "usage": counted})


def message(content, stop_reason="end_turn"):
    usage = {"input_tokens": 600, "cache_read_input_tokens": 300, "output_tokens": 100}
    body = {"type": "message", "role": "assistant", "content": content, "stop_reason": stop_reason, "usage": usage}
    return Raw(200, body)


def refusal(status, text, headers=None, **details):
    return Raw(status, {"error": {"message": text, **details}}, headers)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(Raw(200, {"data": [{"id": "tiny:latest"}]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        if (raw := self.server.respond(Asked(self.path, headers, body))).status:
            self._send(raw)

    def _send(self, raw):
        data = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        for name, value in {"content-length": len(data), **(raw.headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
