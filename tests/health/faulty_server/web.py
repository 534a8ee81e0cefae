"""The same answers over stateless streamable HTTP."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import handlers
from switches import on


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Origin"]:
            return self.respond(403)
        replies = [reply for reply in handlers.handle(message) if "method" not in reply]
        return self.respond(200, json.dumps(replies[0]).encode()) if replies else self.respond(202)

    def do_GET(self):
        if on("crash-on-get"):
            os._exit(1)
        self.respond(405)

    def respond(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def serve(port):
    # Python's default backlog of 5 is part of the test: small servers keep it.
    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
