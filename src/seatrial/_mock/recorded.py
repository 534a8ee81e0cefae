"""The answers in recorded traffic, to be looked up by request."""

from __future__ import annotations

import glob
import json
from collections import defaultdict
from fnmatch import fnmatchcase

from seatrial._behaviour.traffic import RecordedCall, RecordedExchange, ServerCalls, TrafficReader
from seatrial._core import limits
from seatrial._core.errors import FileError
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.secrets import MASK
from seatrial._protocol.revisions import META
from seatrial._snapshot.model import Snapshot

# By method, the parameter that names what is asked for, and the field that a whole result has.
_METHODS = {
    "tools/call": ("name", "content"),
    "prompts/get": ("name", "messages"),
    "resources/read": ("uri", "contents"),
}
_ENVELOPE = ("resultType", "ttlMs", "cacheScope")  # of 2026-07-28, which the client may not speak


class RecordedAnswers:
    """For each request, its latest success or else its latest failure. Raises FileError if the files cannot be read."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._replies: dict[tuple[str, str], dict[str, tuple[bool, str]]] = defaultdict(dict)
        self._bytes = 0

    def __len__(self) -> int:
        return sum(map(len, self._replies.values()))

    def read(self, reader: TrafficReader, snapshot: Snapshot) -> None:
        for exchange in reader.exchanges():
            is_ours = not (exchange.server and snapshot.server_name) or exchange.server == snapshot.server_name
            if is_ours and exchange.method in ("prompts/get", "resources/read"):
                self._keep(exchange.method, exchange.params, exchange)
        calls, has_others = ServerCalls(reader, snapshot), len(self) > 0
        try:
            for call in calls:
                self._keep("tools/call", {"name": call.tool, "arguments": call.arguments}, call)
        except FileError:
            # The files were read whole above, so they only lack a tool call. Prompts or resources will do instead.
            if not has_others or self._bytes > limits.FILE_BYTES:
                raise
        self.notes += calls.notes()

    def reply_to(self, method: str, params: JsonObject) -> JsonObject | None:
        """The recorded `result` or `error`, under that key. A masked secret in a recording matches any text."""
        replies, key = self._replies.get((method, params[_METHODS[method][0]]), {}), _key(params.get("arguments"))
        masked = (
            one for one in replies if MASK in one and fnmatchcase(key, "*".join(map(glob.escape, one.split(MASK))))
        )
        found = key if key in replies else next(masked, None)
        return None if found is None else dict(json.loads(replies[found][1]))

    def _keep(self, method: str, params: JsonObject, recorded: RecordedCall | RecordedExchange) -> None:
        name, reply = params.get(_METHODS[method][0]), _reply_in(recorded, _METHODS[method][1])
        if reply is None or not isinstance(name, str):
            return
        replies, key = self._replies[method, name], _key(params.get("arguments"))
        earlier, is_success = replies.get(key), recorded.outcome == "success"
        if earlier is None or is_success or not earlier[0]:
            text = json.dumps(reply)  # which takes a fraction of a parsed value's memory
            self._bytes += len(text) + (-len(earlier[1]) if earlier else len(key))
            replies[key] = is_success, text
        if self._bytes > limits.FILE_BYTES:
            message = f"the distinct recorded answers take more than the limit of {limits.FILE_BYTES // limits.MIB} MiB"
            raise FileError(message, hint="Give a shorter recording.")


def _reply_in(recorded: RecordedCall | RecordedExchange, needed: str) -> JsonObject | None:
    result, error = recorded.result, recorded.error
    if isinstance(error, dict) and type(error.get("code")) is int and isinstance(error.get("message"), str):
        return {"error": error}
    if recorded.outcome not in ("success", "tool-error") or not isinstance(result, dict) or needed not in result:
        return None
    kept = {key: part for key, part in result.items() if key not in (*_ENVELOPE, "_meta")}
    meta = result["_meta"] if isinstance(result.get("_meta"), dict) else {}
    own = {key: part for key, part in meta.items() if not key.startswith(META)}
    return {"result": kept | ({"_meta": own} if own else {})}


def _key(arguments: Json) -> str:
    """The same text for equal arguments, whatever the order of their keys, and for 1 as for 1.0."""
    whole = json.loads(json.dumps(arguments or {}), parse_float=lambda text: _whole(float(text)))
    return json.dumps(whole, sort_keys=True)


def _whole(number: float) -> float:
    return int(number) if number.is_integer() else number
