"""A request that a client once made, and what is known of its reply."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, NamedTuple

from seatrial._core import limits
from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.revisions import META

TRAFFIC_FORMAT = "seatrial-traffic/1"
LINE_START = f'{{"format":"{TRAFFIC_FORMAT}",'  # of every line that `record` writes
LONGEST_LINE = 2 * limits.MESSAGE_BYTES  # a request and its reply

# "unanswered" also stands for a reply that the file does not hold.
Outcome = Literal["success", "tool-error", "error", "input-required", "cancelled", "unanswered"]


class RecordedExchange(NamedTuple):
    """A request of any method. `result` and `error` are None unless the file keeps them."""

    method: str
    params: JsonObject
    path: Path
    line: int
    outcome: Outcome = "unanswered"
    result: Json = None
    error: Json = None
    server: str = ""  # the name that the server gave itself, if the file tells
    alias: str = ""  # the name that a host's config gave it, if the file tells only that


class RecordedCall(NamedTuple):
    """A `tools/call`. `result` and `error` are None unless the file keeps them."""

    tool: str
    arguments: JsonObject
    path: Path
    line: int
    outcome: Outcome = "unanswered"
    result: Json = None
    error: Json = None
    server: str = ""
    alias: str = ""

    @property
    def succeeded(self) -> bool:
        return self.outcome == "success"

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


def outcome_of(reply: JsonObject) -> Outcome:
    if reply.get("error") is not None:
        return "error"
    result = object_in(reply, "result")
    if result.get("resultType") == "input_required":
        return "input-required"
    return "tool-error" if result.get("isError") is True else "success"


def server_info_in(reply: JsonObject, method: str) -> JsonObject:
    """What a reply says of its server: in the handshake or, since 2026-07-28, in any result."""
    result = object_in(reply, "result")
    in_handshake = object_in(result, "serverInfo") if method in ("initialize", "server/discover") else {}
    return object_in(object_in(result, "_meta"), f"{META}serverInfo") or in_handshake


def id_key(id: Json) -> str | float:
    """A request's id as a key, so that 1 is 1.0 but not "1"."""
    return id if type(id) in (str, int, float) else repr(id)


def object_in(parent: JsonObject, key: str) -> JsonObject:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def text_in(parent: JsonObject, key: str) -> str:
    value = parent.get(key)
    return value if isinstance(value, str) else ""
