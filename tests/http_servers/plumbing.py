"""An HTTP server in a thread, whose behaviour is one function."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            self.message = json.loads(self.body)
        except ValueError:
            self.message = None
        self.server.log.append(
            Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, self.message)
        )
        self.server.behaviour(self)

    do_GET = do_POST = do_DELETE = handle_any

    def respond(self, status, body=b"", content_type="application/json", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._head(status, {"content_type": content_type if body else None, "content_length": len(body), **headers})
        self.wfile.write(body)

    def begin(self, content_type="text/event-stream", **headers):
        """Start a response that lasts until the connection closes."""
        self._head(200, {"content_type": content_type, "connection": "close", "x_accel_buffering": "no", **headers})

    def event(self, message):
        self.wfile.write(b"event: message\r\ndata: %s\r\n\r\n" % json.dumps(message).encode())

    def hold(self):
        """Keep the response open until the client hangs up."""
        self.close_connection = True
        self.rfile.read(1)

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class Seen(NamedTuple):
    verb: str
    path: str
    headers: dict
    message: object

    @property
    def method(self):
        return self.message.get("method") if isinstance(self.message, dict) else None


class Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, behaviour):
        super().__init__(("127.0.0.1", 0), Request)
        self.behaviour = behaviour
        self.log = []
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"


@contextlib.contextmanager
def serving(behaviour, tls=None):
    with Listener(behaviour) as listener:
        if tls:
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield listener
        finally:
            listener.shutdown()
