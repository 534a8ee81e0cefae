"""Quoting the bytes that prove a finding."""

import contextlib
import json
import re
from collections.abc import Sequence

from seatrial._core.json_values import pointer_parts
from seatrial._core.text import quote_bytes
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.failures import evidence_for
from seatrial._transport.logs import stderr_excerpt

_INTERNAL_ERROR = -32603
_TOKEN = re.compile(rb'("(?:[^"\\]++|\\.)*+")\s*(:)?|[{}\[\],]')


def quote_near(raw: bytes, at: int) -> str:
    """The part of `raw` around the offset `at`."""
    if at < 120:
        return quote_bytes(raw)
    # Starting inside a word could show the end of a secret, which masking would not recognise.
    lead = re.sub(rb"^[\w%+/=.~\x80-\xff-]+", b"", raw[at - 80 : at])
    return "..." + quote_bytes(lead + raw[at:])


def quote_at(raw: bytes, pointer: str) -> str:
    """The part of a JSON message around what `pointer` names, or around its nearest ancestor that is there."""
    wanted = list(pointer_parts(pointer))
    path: list[str | int] = []
    at = depth = 0
    for token in _TOKEN.finditer(raw):
        if depth == len(wanted):
            break
        if token[0] in (b"{", b"["):
            path.append(0 if token[0] == b"[" else "")
        elif path and token[0] in (b"}", b"]"):
            path.pop()
        elif path and token[2]:
            with contextlib.suppress(ValueError):
                path[-1] = json.loads(token[1])
        elif path and token[0] == b"," and isinstance(path[-1], int):
            path[-1] += 1
        if len(path) == depth + 1 and [str(part) for part in path] == wanted[: depth + 1]:
            at, depth = token.start(), depth + 1
    return quote_near(raw.rstrip(), at)


def reply_evidence(call: Call, pointer: str = "") -> str:
    """The reply's bytes around `pointer`, or what the server wrote instead."""
    return quote_at(call.replies[0].frame.raw, pointer) if call.answered else evidence_for(call)


def failure_evidence(call: Call) -> str:
    """The reply or output of a failed call; or the request, if the server wrote nothing."""
    return reply_evidence(call, "/error") or sent_evidence([call.raw])


def sent_evidence(sent: Sequence[bytes], pointer: str = "") -> str:
    lines = [f"sent: {quote_at(data, pointer) if pointer else quote_bytes(data)}" for data in sent[:3]]
    return "\n".join(lines + ([f"and {len(sent) - 3} more"] if len(sent) > 3 else []))


def exchange_evidence(call: Call, *, sent: str = "", received: str = "") -> str:
    """The request and its reply, each around the pointer that is given for it."""
    return f"{sent_evidence([call.raw], sent)}\nreceived: {reply_evidence(call, received)}"


def is_internal_error(call: Call) -> bool:
    return (call.error or {}).get("code") == _INTERNAL_ERROR


class OutputSince:
    """What a server that we started writes from now on, besides messages. Earlier output belongs to other calls."""

    def __init__(self, connection: Connection) -> None:
        self._transport = transport = connection.transport
        self._frames = len(transport.frames)
        self._mark = transport.stderr_mark()

    def stderr(self) -> str:
        return self._transport.stderr_since(self._mark)

    def evidence(self) -> str:
        frames = self._transport.frames[self._frames :] if self._transport.name == "stdio" else []
        noise = [frame.raw.rstrip() for frame in frames if frame.message is None and frame.raw.strip()]
        lines = [f"stdout: {quote_bytes(raw)}" for raw in noise[-3:]]
        return "\n".join(lines + [f"stderr: {line}" for line in stderr_excerpt(self.stderr()).splitlines()])

    def failure_evidence(self, call: Call) -> str:
        """The reply to a failed call, and the output that came with a crash, a hang or an internal error."""
        if not self._transport.has_process or self._transport.limit:
            return reply_evidence(call, "/error")
        if not call.answered:
            return self.evidence()
        return join_lines(reply_evidence(call, "/error"), self.evidence() if is_internal_error(call) else "")


def join_lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))
