"""Messages that no sound client sends. A server need not answer them, but should keep running."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from seatrial._core.findings import Severity
from seatrial._core.json_values import Json
from seatrial._core.rules import register
from seatrial._health.trials.refusals import missing_meta_steps
from seatrial._health.trials.server_pool import Era
from seatrial._health.trials.steps import Step
from seatrial._protocol.connection import Call, encode
from seatrial._protocol.session import Session

MALFORMED_INPUT = register(
    "errors.malformed-input",
    Severity.WARNING,
    why="One broken message, from a faulty client or a proxy, should not cost the whole connection.",
    fix="Answer it with error -32700, -32600 or -32602, or skip it, and keep reading.",
    spec="2025-11-25/basic#messages",
)


def malformed_steps(era: Era, *, calls: bool) -> Iterator[Step]:
    """The steps to run last on a process, since an error with no id is a fair answer to any of them."""
    yield from missing_meta_steps(era, MALFORMED_INPUT)
    unreadable = {
        "cut-off JSON": b'{"jsonrpc":"2.0","id":9001,"method":',
        "text that is not JSON": b"seatrial sends this line to see that you live on",
        "an empty message": b"",
        "bytes that are not UTF-8": b'{"jsonrpc":"2.0","method":"notifications/\xff\xfe"}',
    }
    invalid: dict[str, Json] = {
        "a batch": [{"jsonrpc": "2.0", "id": 9002, "method": era.liveness_method}],
        "JSON that is not an object": 42,
        "a bare null": None,
        "a message with no method": {"jsonrpc": "2.0", "id": 9003},
        "a reply to nothing": {"jsonrpc": "2.0", "id": 9004, "result": {}},
    }
    bad_params: dict[str, tuple[str, Json]] = {"params that are not an object": (era.liveness_method, "text")}
    if paged := next((listed.pages[0].method for listed in era.listings.values() if len(listed.pages) > 1), None):
        bad_params["a cursor that it never gave"] = (paged, {"cursor": "seatrial-no-such-cursor"})
    if calls and era.items("tools"):
        bad_params["a tool call with no name"] = ("tools/call", {})
        bad_params["a tool call with no params"] = ("tools/call", None)
    for what, (method, params) in bad_params.items():
        group = "unknown-tool" if method == "tools/call" else "malformed-params"  # no name is no known name either
        yield Step("params", what, _requesting(method, params), MALFORMED_INPUT, group=group)
    for what, data in unreadable.items():
        yield Step("json", what, _sending(data), MALFORMED_INPUT, group="malformed")
    for what, message in invalid.items():
        yield Step("message", what, _sending(encode(message)), MALFORMED_INPUT, group="malformed")


def _sending(data: bytes) -> Callable[[Session], list[Call]]:
    def send(session: Session) -> list[Call]:
        session.connection.send_garbled(data)
        return []

    return send


def _requesting(method: str, params: Json) -> Callable[[Session], list[Call]]:
    def send(session: Session) -> list[Call]:
        session.connection.send_garbled_request(method, params)
        return []

    return send
