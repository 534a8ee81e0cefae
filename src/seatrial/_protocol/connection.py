"""JSON-RPC over one transport: it pairs replies with requests, and keeps all that does not pair."""

from __future__ import annotations

import itertools
import json
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from seatrial._core.json_values import ABSENT, Json, JsonObject
from seatrial._protocol.answers import Responder
from seatrial._protocol.headers import mirrored_headers
from seatrial._protocol.revisions import META, is_modern
from seatrial._transport.frames import Exchange, Frame
from seatrial._transport.transport import Transport
from seatrial._version import __version__

if TYPE_CHECKING:
    from seatrial._transport.http import HttpTransport
    from seatrial._transport.stdio import StdioTransport

CLIENT_INFO = {"name": "seatrial", "version": __version__}

_POLL_SECONDS = 0.1
_GARBLED_WAIT = 1.0  # for a response to what need not get one
_NOTIFICATION_WAIT = 10.0
_HEAD_START = 0.1  # for a notification, once one has got no response
_MOST_ANSWERS = 1_000  # to a server's own requests; past it, the server is only flooding
_ANSWERS_AT_ONCE = 4  # over HTTP, where each takes a thread
_MOST_RESUMPTIONS = 100
_RELISTEN_SECONDS = 1.0  # where the server names no retry time
_STREAM_WAIT = 2.0  # for the standing stream to open, before a request that may need it
_MAY_ASK = ("tools/call", "prompts/get", "resources/read")
_COPIES = 50  # how far back a printed copy of our own message is looked for

# "ended": the process or the event stream is gone. "http": the exchange finished without a reply.
CallState = Literal["pending", "result", "error", "timeout", "ended", "http", "limit"]
Headers = Mapping[str, str | None]


class Received(NamedTuple):
    message: JsonObject
    frame: Frame


class Sent(NamedTuple):
    at: float
    raw: bytes


class Call:
    """A request, and what came of it."""

    def __init__(self, connection: Connection, message: JsonObject) -> None:
        self.connection = connection
        self.message = message
        self.id: Json = message["id"]
        self.method: str = message["method"]
        self.revision = connection.revision
        self.raw = encode(message)
        self.sent_at = time.perf_counter()
        self.waited = 0.0  # the deadline that it was given, in seconds
        self.outcome: CallState = "pending"
        self.replies: list[Received] = []  # a sound server sends exactly one, with the same id
        self.exchange: Exchange | None = None
        self.aside = False  # a trial judges it, or expects no reply; no reply with another id is taken for its own
        self.garbled = False  # no sound client would send it
        self.resumptions = 0  # of its event stream
        self.asked: list[JsonObject] = []  # what the server asked of us on the way, as in Responder.asked

    @property
    def answered(self) -> bool:
        return bool(self.replies)

    @property
    def result(self) -> Json:
        return self.replies[0].message.get("result") if self.replies else None

    @property
    def error(self) -> JsonObject | None:
        if self.outcome != "error":
            return None
        error = self.replies[0].message["error"]
        return error if isinstance(error, dict) else {"message": error}

    @property
    def seconds(self) -> float:
        """How long the reply took."""
        return self.replies[0].frame.at - self.sent_at

    def has_own_id(self, reply: JsonObject) -> bool:
        """Whether a reply has this call's id, in value and in type."""
        return _id_key(reply.get("id")) == _id_key(self.id)


def encode(message: Json) -> bytes:
    """A message as compact JSON in raw UTF-8, as the official clients write it."""
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace")


def _id_key(value: Json) -> str:
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


class Connection:
    """JSON-RPC with one server. Nothing that the server does raises an error: each call says how it ended."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.timeout = transport.server.timeout
        self.revision: str | None = None  # a modern one puts the envelope in `_meta` of each request
        self.capabilities: JsonObject = {}  # ours
        self.client_info: JsonObject = CLIENT_INFO
        self.tools: dict[str, JsonObject] = {}  # once listed, for the parameters that are mirrored in headers
        self.calls: list[Call] = []
        self.sent: list[Sent] = []  # all but our answers to the server's own requests
        self.notified: list[tuple[JsonObject, Exchange | None]] = []  # our notifications
        self.overdue: list[Exchange] = []  # notifications that got no response in time; a connector shares the list
        self.incoming: list[Received] = []  # the server's own notifications and requests
        self.answers: list[Sent] = []  # ours, to the server's own requests
        self.responder = Responder(transport.server.roots)
        self.strays: list[Received] = []  # replies to nothing that we asked
        self.garbled_at: float | None = None  # from here on, an error with no id may be a fair answer
        self._by_id: dict[str, Call] = {}
        self._ids = itertools.count(1)
        self._unsent_answers: list[bytes] = []
        self._answering: list[Exchange] = []
        self._stream: Exchange | None = None  # the standing GET
        self._streams_opened = 0
        self._stream_awaited = False
        self._is_mid_line = False
        self._makes_up_ids = False  # so that only their order pairs its replies with requests
        self._logs_requests = False  # it has printed one of our requests back
        self._changed = threading.Condition()
        transport.on_frame, transport.on_change = self._take_frame, self._wake

    @property
    def mirrors_headers(self) -> bool:
        return self.transport.name == "streamable-http" and is_modern(self.revision)

    def request(self, method: str, params: Json = None, *, id: Json = ABSENT, timeout: float | None = None) -> Call:
        return self.wait(self.send(method, params, id=id), timeout)

    def send(self, method: str, params: Json = None, *, id: Json = ABSENT, headers: Headers | None = None) -> Call:
        """Send without waiting, so that requests can overlap."""
        if method in _MAY_ASK and not self._stream_awaited:
            self._stream_awaited = self.listen(_STREAM_WAIT)
        call = self.prepare(method, params, id=id)
        # Held until the exchange is known, which a quick reply may need in order to find its call.
        with self._changed:
            call.sent_at = time.perf_counter()
            self.sent.append(Sent(call.sent_at, call.raw))
            call.exchange = self.transport.send(call.raw, {**self._headers_for(call.message), **(headers or {})})
        return call

    def prepare(self, method: str, params: Json = None, *, id: Json = ABSENT) -> Call:
        """Expect a reply to a request, but leave the sending of `call.raw` to the caller."""
        with self._changed:
            if id is ABSENT:
                id = next(number for number in self._ids if str(number) not in self._by_id)
            message = {
                "jsonrpc": "2.0",
                "id": id,
                "method": method,
                **self._params(self.transport.values.fill_json(params)),
            }
            call = self._by_id[_id_key(id)] = Call(self, message)
            self.calls.append(call)
        return call

    def notify(self, method: str, params: Json = None) -> None:
        message = {"jsonrpc": "2.0", "method": method, **({} if params is None else {"params": params})}
        headers = {"mcp-protocol-version": self.revision} if is_modern(self.revision) else {}
        with self._changed:
            self.sent.append(Sent(time.perf_counter(), encode(message)))
            exchange = self.transport.send(encode(message), {**headers, **self._headers_for(message)})
            self.notified.append((message, exchange))
        # Without a wait, the next request could overtake it.
        if exchange is not None and self.overdue:
            exchange.responded.wait(_HEAD_START)
        elif exchange is not None and not exchange.responded.wait(min(_NOTIFICATION_WAIT, self.timeout)):
            self.overdue.append(exchange)

    def listen(self, wait: float) -> bool:
        """Open the standing GET stream unless it is open, and wait for its headers. False where there is no such thing.

        Up to 2025-11-25 a server may send its own requests there, and the SDKs drop them while nobody listens.
        """
        if self.transport.name != "streamable-http" or self.revision is None or is_modern(self.revision):
            return False
        self._stream = self._stream or cast("HttpTransport", self.transport).listen()
        self._stream.responded.wait(min(wait, self.timeout))
        return True

    def forget_session(self) -> None:
        """Drop an HTTP session that the server has ended, so that `initialize` can open another."""
        transport = cast("HttpTransport", self.transport)
        transport.session_id = ""
        transport.standing_headers.pop("mcp-protocol-version", None)
        if self._stream is not None:
            self._stream.cancel()
        self._stream, self._stream_awaited = None, False

    def write(self, data: bytes) -> None:
        """Send raw bytes in one write to a stdio server."""
        with self._changed:
            self.sent.append(Sent(time.perf_counter(), data))
            cast("StdioTransport", self.transport).write(data)
            self._is_mid_line = not data.endswith(b"\n")
            self._send_answers()

    def send_garbled(self, data: bytes) -> None:
        """Send bytes in the place of a message."""
        self.garbled_at = self.garbled_at or time.perf_counter()
        self.sent.append(Sent(time.perf_counter(), data))
        if exchange := self.transport.send(data, {}):
            exchange.responded.wait(min(_GARBLED_WAIT, self.timeout))

    def send_garbled_request(self, method: str, params: Json) -> None:
        """Send a request whose params make no sense, and which needs no reply."""
        self.garbled_at = self.garbled_at or time.perf_counter()
        call = self.send(method, params)
        call.aside = call.garbled = True
        if call.exchange:
            call.exchange.responded.wait(min(_GARBLED_WAIT, self.timeout))

    def adopt(self, stray: Received, call: Call) -> None:
        """Take a reply with the wrong id for the call that the caller knows it answers."""
        with self._changed:
            for holder in (self.strays, *(earlier.replies for earlier in self.calls)):
                holder[:] = [received for received in holder if received is not stray]
            self._answer(call, stray)

    def wait(self, call: Call, timeout: float | None = None) -> Call:
        """Wait until the call is answered or cannot be. After a timeout it may be waited for again."""
        call.waited = self.timeout if timeout is None else timeout
        self.wait_until(lambda: self.is_over(call), call.waited)
        with self._changed:
            if not call.answered:
                lost: CallState = "http" if self._lost(call) else "timeout"
                call.outcome = "limit" if self.transport.limit else "ended" if self.transport.ended else lost
        return call

    def is_over(self, call: Call) -> bool:
        """Whether the call is answered, or was carried by an HTTP exchange that has ended without the answer."""
        return call.answered or self._lost(call)

    def wait_until(self, condition: Callable[[], object], timeout: float) -> bool:
        """Wait until the condition holds (True), or the time is up or the connection over (False)."""
        deadline = time.perf_counter() + timeout
        while True:
            self.transport.poll()
            with self._changed:
                self._keep_listening()
                if condition():
                    return True
                left = deadline - time.perf_counter()
                if left <= 0 or self.transport.ended:
                    return False
                self._changed.wait(min(left, _POLL_SECONDS))

    def close(self) -> None:
        with self._changed:
            self._unsent_answers.clear()
        self.transport.close()

    def _params(self, params: Json) -> JsonObject:
        if is_modern(self.revision) and isinstance(params, dict | None):
            params = dict(params or {})
            params["_meta"] = {
                f"{META}protocolVersion": self.revision,
                f"{META}clientInfo": self.client_info,
                f"{META}clientCapabilities": self.capabilities,
                **params.get("_meta", {}),
            }
        return {} if params is None else {"params": params}

    def _headers_for(self, message: JsonObject) -> Headers:
        if not self.mirrors_headers:
            return {}
        method, params = message["method"], message.get("params")
        name = params.get("name") if method == "tools/call" and isinstance(params, dict) else None
        return mirrored_headers(method, params, self.tools.get(str(name)))

    def _lost(self, call: Call) -> bool:
        exchange = call.exchange
        if exchange is None or not exchange.done.is_set():
            return False
        if self.transport.name == "sse":
            return not 200 <= exchange.status < 300
        return not self._resume(call, exchange)

    def _resume(self, call: Call, exchange: Exchange) -> bool:
        """Ask for the rest of a stream that the server closed early, as it may before 2026-07-28."""
        last_id = exchange.events.last_id
        if not last_id or exchange.cancelled or is_modern(self.revision) or call.resumptions >= _MOST_RESUMPTIONS:
            return False
        if time.perf_counter() >= exchange.done_at + (exchange.events.retry_seconds or 0):
            call.resumptions += 1
            call.exchange = cast("HttpTransport", self.transport).reconnect(exchange)
        return True

    def _keep_listening(self) -> None:
        """Open the standing stream again once the server has closed it, and its retry time has passed."""
        stream = self._stream
        if stream is None or not stream.done.is_set() or stream.cancelled or not stream.holds_events:
            return
        pause = _RELISTEN_SECONDS if stream.events.retry_seconds is None else stream.events.retry_seconds
        if self._streams_opened < _MOST_RESUMPTIONS and time.perf_counter() >= stream.done_at + pause:
            self._streams_opened += 1
            self._stream = cast("HttpTransport", self.transport).reconnect(stream)

    def _wake(self) -> None:
        with self._changed:
            # One place for each thread that gets here: a flood can keep those of finished exchanges waiting.
            if finished := next((exchange for exchange in self._answering if exchange.done.is_set()), None):
                self._answering.remove(finished)
                self._send_answers()
            self._changed.notify_all()

    def _take_frame(self, frame: Frame) -> None:
        if frame.message is None:
            return
        with self._changed:
            if self._is_logged_copy(frame):
                frame.message, frame.flaws = None, frozenset({"copy"})
                return
            for message in frame.message if isinstance(frame.message, list) else [frame.message]:
                self._take(Received(message, frame))
            self._changed.notify_all()

    def _is_logged_copy(self, frame: Frame) -> bool:
        """Whether a frame is one of our own messages, which the server printed to stdout for debugging."""
        if self.transport.name != "stdio":
            return False
        if not self._logs_requests:
            self._logs_requests = bool(self.calls) and frame.message == self.calls[0].message
            return self._logs_requests
        copies = (encode(frame.message), frame.raw.strip())
        return any(copy in sent.raw for sent in (*self.sent[-_COPIES:], *self.answers[-_COPIES:]) for copy in copies)

    def _take(self, received: Received) -> None:
        message = received.message
        is_reply = "result" in message or "error" in message
        if not is_reply and "method" in message:
            self.incoming.append(received)
            if "id" in message and len(self.answers) + len(self._unsent_answers) < _MOST_ANSWERS:
                self._unsent_answers.append(encode(self.responder.reply_to(message, self.capabilities)))
                self._send_answers()
        elif (call := self._call_for(received)) is None:
            self.strays.append(received)
        else:
            self._answer(call, received)

    def _send_answers(self) -> None:
        """Answer the server's own requests, but not between the pieces of one of ours, which would garble both."""
        may_send = not (self._is_mid_line or self.transport.ended)
        while may_send and self._unsent_answers and len(self._answering) < _ANSWERS_AT_ONCE:
            self.answers.append(Sent(time.perf_counter(), self._unsent_answers.pop(0)))
            if exchange := self.transport.send(self.answers[-1].raw, {}):
                self._answering.append(exchange)

    def _answer(self, call: Call, received: Received) -> None:
        if not call.replies:
            call.outcome = "result" if received.message.get("error") is None else "error"
        call.replies.append(received)

    def _call_for(self, received: Received) -> Call | None:
        """The call that a reply answers. A mangled id is paired where there is no doubt, and reported elsewhere."""
        message, exchange = received.message, received.frame.exchange
        reply_id = message.get("id")
        call = self._by_id.get(_id_key(reply_id))
        if self._makes_up_ids and reply_id is not None and (oldest := self._oldest_open(is_error="error" in message)):
            return oldest
        if call is not None and not call.answered:
            return call
        pending = [call for call in self.calls if not call.answered]
        if exchange is not None and exchange.method == "POST":
            return next((posted for posted in pending if posted.exchange is exchange), call)
        if retyped := [waiting for waiting in pending if str(waiting.id) == str(reply_id)]:
            return retyped[0]
        awaited = [waiting for waiting in pending if not waiting.aside]
        # An answer to a notification is an error or an empty result, and must not be taken for a request's.
        is_free = call is None or not call.has_own_id(call.replies[0].message)
        if is_free and len(awaited) == 1 and (message.get("result") or len(self.calls) == 1):
            self._makes_up_ids = bool(message.get("result")) and reply_id is not None and not self._has_echoed_an_id()
            return awaited[0]
        return call

    def _oldest_open(self, *, is_error: bool) -> Call | None:
        """The oldest unanswered call that fits: one meant to fail for an error, and one that was not for a result."""
        waiting = [call for call in self.calls if call.outcome == "pending"]
        if is_error and self.garbled_at:
            return next((call for call in waiting if call.aside), None)
        return next((call for call in waiting if is_error or not call.aside), None)

    def _has_echoed_an_id(self) -> bool:
        return any(call.answered and call.has_own_id(call.replies[0].message) for call in self.calls)
