"""Saying why a call gave no result."""

from __future__ import annotations

from seatrial._core.errors import ServerError
from seatrial._core.json_values import one_line
from seatrial._core.text import duration, quote_bytes, shorten, visible
from seatrial._protocol.connection import Call
from seatrial._protocol.throttling import is_throttled
from seatrial._transport.logs import stderr_excerpt
from seatrial._transport.refusals import lacking_scope, scope_advice
from seatrial._transport.transport import Transport


class CallError(ServerError):
    """A request that the run needed gave no usable result."""

    def __init__(self, call: Call, message: str = "", *, hint: str = "") -> None:
        detail = "".join(f"\n  {line}" for line in evidence_for(call).splitlines())
        self.summary = message or what_happened(call)
        super().__init__(self.summary + detail, hint=hint or _next_step(call))
        self.call = call


def what_happened(call: Call) -> str:
    """One sentence about a call that gave no result."""
    transport, exchange, method = call.connection.transport, call.exchange, call.method
    if exchange is not None and call.outcome != "result" and (lack := lacking_scope(exchange)):
        return f"the server answered {method} with {exchange.status_line}: {lack}"
    if (error := call.error) is not None:
        text = shorten(str(error.get("message", "")))
        return f"the server answered {method} with error {one_line(error.get('code'))}: {visible(text)}"
    if call.answered:
        return f"the server answered {method} with {visible(shorten(one_line(call.result), 80))}, which is no result"
    if transport.limit:
        return f"the server sent {transport.limit}"
    if call.outcome == "ended":
        return f"the server {transport.describe_end()} before it answered {method}{_after_our_answer(call)}"
    if call.outcome == "http" and exchange is not None:
        if exchange.error is not None:
            return f"the connection failed before the server answered {method}: {exchange.error}"
        return f"the server answered {method} with {exchange.status_line} and no JSON-RPC reply"
    return f"the server did not answer {method} within {duration(call.waited)}"


def got_nothing(call: Call) -> bool:
    """Whether the POST was accepted with an empty response, which is how a server ignores a request over HTTP."""
    exchange = call.exchange
    if call.outcome != "http" or exchange is None:
        return False
    return 200 <= exchange.status < 300 and exchange.error is None and not exchange.body.strip()


def _after_our_answer(call: Call) -> str:
    """A clause that names the server's own request, if it has answered nothing since our reply to that."""
    connection = call.connection
    if not connection.answers or any(c.answered and c.sent_at > connection.answers[-1].at for c in connection.calls):
        return ""
    request = next(received for received in reversed(connection.incoming) if "id" in received.message)
    return f", on getting the reply to its own {visible(shorten(str(request.message['method']), 80))}"


def evidence_for(call: Call) -> str:
    """What the server left behind instead of a reply: the end of its stderr, other output, or an HTTP body."""
    transport = call.connection.transport
    if call.answered or transport.limit:  # past a limit, all that it leaves is its complaint that we stopped reading
        return ""
    if transport.name == "stdio":
        noise = [frame.raw for frame in transport.frames if frame.message is None and frame.raw.strip()]
        lines = [f"stdout: {quote_bytes(raw.rstrip())}" for raw in noise[-3:]]
    else:
        body = call.exchange.body.strip() if call.exchange else b""
        lines = [f"body: {quote_bytes(body)}"] if body else []
    return "\n".join(lines + [f"stderr: {line}" for line in stderr_tail(transport).splitlines()])


def stderr_tail(transport: Transport, lines: int = 12) -> str:
    """An excerpt from the end of a server's stderr."""
    return stderr_excerpt(transport.stderr_text(), lines)


def _next_step(call: Call) -> str:
    if call.exchange is not None and lacking_scope(call.exchange):
        return scope_advice(call.connection.transport.server, call.exchange)
    if is_throttled(call.exchange):
        return "It limits the rate of requests. Try again later, or raise --timeout to wait longer."
    if call.outcome == "timeout":
        return "Raise --timeout if it is only slow; otherwise `seatrial vet` can name the cause."
    if call.outcome == "ended":
        return "Run the server's command by hand to see why it stops."
    return "`seatrial vet` looks for the cause, and --trace FILE saves every byte."
