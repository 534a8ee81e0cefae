"""The mock's side of the protocol, in both eras: bytes of a request in, messages out. It touches no socket."""

from __future__ import annotations

import base64
import contextlib
import itertools
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from seatrial._core.errors import unloadable_package
from seatrial._core.json_values import Json, JsonObject, parse_json
from seatrial._core.text import shorten
from seatrial._mock.answers import INTERNAL_ERROR, INVALID_PARAMS, Answers, RpcError
from seatrial._protocol.headers import mirrored_headers
from seatrial._protocol.revisions import LEGACY, META, METHOD_NOT_FOUND, UNSUPPORTED_VERSION, is_modern
from seatrial._protocol.session import LISTS
from seatrial._snapshot.model import SECTIONS, FullSnapshot, items_of

PARSE_ERROR, INVALID_REQUEST, HEADER_MISMATCH = -32700, -32600, -32020

_VERSION, _CLIENT_CAPABILITIES = f"{META}protocolVersion", f"{META}clientCapabilities"
_SECTION_OF_METHOD = {LISTS[section.key][0]: section for section in SECTIONS}
_CACHEABLE = ("server/discover", "resources/read", *_SECTION_OF_METHOD)
_LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
_WITH_BATCHES = "2025-03-26"  # also what an HTTP request with no version header speaks
_TASK_TIME = "2025-01-01T00:00:00Z"
_MOST_TASKS = 1_000  # the latest are kept


class Reply(NamedTuple):
    message: Json = None  # None for a notification; a list for a batch
    is_modern: bool = False
    stays_open: bool = False  # it acknowledges a subscription, on which nothing more will come


class MockServer:
    """A snapshot as a server of the given revisions. It keeps no session, so any number of clients can share it."""

    def __init__(
        self, snapshot: FullSnapshot, answers: Answers, revisions: Sequence[str], log: Callable[[str], None]
    ) -> None:
        self._snapshot, self._answers, self._log = snapshot, answers, log
        self._legacy = [revision for revision in revisions if not is_modern(revision)]
        self._modern = [revision for revision in revisions if is_modern(revision)]
        name, version = snapshot.server_name or "seatrial-mock", snapshot.server_version or "0"
        self._info = {**snapshot.server_details, "name": name, "version": version}
        listed: JsonObject = {LISTS[section.key][1]: {} for section in SECTIONS if items_of(snapshot, section)}
        self._capabilities = listed | (snapshot.capabilities or {})
        self._agreed = ""  # with the one client of stdio
        self._tasks: dict[str, JsonObject] = {}
        self._task_numbers = itertools.count(1)
        self._lock = threading.Lock()

    def respond(self, data: bytes, headers: Mapping[str, str] | None = None) -> Reply:
        """The reply to one line or body. `headers` are those of an HTTP request, by their names in small letters."""
        try:
            message = parse_json(data.decode("utf-8-sig"))
        except ValueError as error:
            return Reply(error_message(None, PARSE_ERROR, f"Parse error: {error}"))
        with self._lock:
            revision = self._agreed if headers is None else headers.get("mcp-protocol-version", _WITH_BATCHES)
            if isinstance(message, list) and message and revision == _WITH_BATCHES:
                replies = (self._reply(one, headers).message for one in message)
                return Reply([reply for reply in replies if reply] or None)
            return self._reply(message, headers)

    def _reply(self, message: Json, headers: Mapping[str, str] | None) -> Reply:
        fields = message if isinstance(message, dict) else {}
        id, method, params = fields.get("id"), fields.get("method"), fields.get("params", {})
        if "method" not in fields and not fields.keys().isdisjoint(("result", "error")):
            return Reply()
        has_id = type(id) in (str, int)
        if fields.get("jsonrpc") != "2.0" or not isinstance(method, str) or ("id" in fields and not has_id):
            return Reply(error_message(id if has_id else None, INVALID_REQUEST, "Invalid request"))
        if not has_id:
            return Reply()
        if not isinstance(params, dict | None):
            return Reply(error_message(id, INVALID_PARAMS, "params must be an object"))
        params = params or {}
        meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
        stated = (headers or {}).get("mcp-protocol-version")
        is_stateless = _VERSION in meta or method == "server/discover" or is_modern(stated) or not self._legacy
        modern = is_stateless and bool(self._modern) and (method != "initialize" or not self._legacy)
        try:
            if not modern:
                return Reply({"jsonrpc": "2.0", "id": id, "result": self._legacy_result(method, params, stated)})
            self._check_envelope(method, params, meta, headers)
            if method == "subscriptions/listen":
                return Reply(self._acknowledgement(id, params), is_modern=True, stays_open=True)
            return Reply({"jsonrpc": "2.0", "id": id, "result": self._modern_result(method, params)}, is_modern=True)
        except RpcError as refusal:
            return Reply({"jsonrpc": "2.0", "id": id, "error": refusal.error}, modern)
        except Exception as error:  # one odd schema must not end the client's connection
            package = unloadable_package(error)
            why = f"since it cannot load {package}" if package else "which is a bug in seatrial"
            self._log(f"The mock failed on {shorten(method)}, {why}: {error!r}")
            return Reply(error_message(id, INTERNAL_ERROR, "Internal error"), modern)

    def _check_envelope(
        self, method: str, params: JsonObject, meta: JsonObject, headers: Mapping[str, str] | None
    ) -> None:
        version = params.get("protocolVersion") if method == "initialize" else meta.get(_VERSION)
        if method != "initialize":
            if not isinstance(version, str) or not isinstance(meta.get(_CLIENT_CAPABILITIES), dict):
                raise RpcError(INVALID_PARAMS, f"params._meta must have {_VERSION} and {_CLIENT_CAPABILITIES}")
            tool = self._snapshot.tools.get(str(params.get("name"))) if method == "tools/call" else None
            for name, value in mirrored_headers(method, params, tool).items() if headers is not None else ():
                if headers and _decoded(headers.get(name.lower())) != _decoded(value):
                    raise RpcError(HEADER_MISMATCH, f"The {name} header is missing, or differs from the body")
        if version not in self._modern or method == "initialize":
            data = {"supported": [*self._modern, *reversed(self._legacy)], "requested": shorten(str(version))}
            raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", data)

    def _modern_result(self, method: str, params: JsonObject) -> JsonObject:
        if method == "server/discover":
            result = {"supportedVersions": self._modern, **self._opening(self._modern[-1])}
        else:
            result = self._result(method, params, self._modern[-1])
        caching = {"ttlMs": 0, "cacheScope": "private"} if method in _CACHEABLE else {}
        meta = {**result.get("_meta", {}), f"{META}serverInfo": self._info}
        return {**result, **caching, "resultType": "complete", "_meta": meta}

    def _legacy_result(self, method: str, params: JsonObject, stated: str | None) -> JsonObject:
        if method == "initialize":
            if not isinstance(asked := params.get("protocolVersion"), str):
                raise RpcError(INVALID_PARAMS, "params.protocolVersion must be a string")
            agreed = self._agreed = asked if asked in self._legacy else self._legacy[-1]
            return {"protocolVersion": agreed, "serverInfo": self._info, **self._opening(agreed)}
        if stated is not None and stated not in LEGACY:
            raise RpcError(INVALID_REQUEST, f"Unsupported protocol version {shorten(stated)!r}")
        if method == "logging/setLevel" and self._offers("logging"):
            if params.get("level") not in _LOG_LEVELS:
                raise RpcError(INVALID_PARAMS, f"params.level must be one of: {', '.join(_LOG_LEVELS)}")
            return {}
        is_subscription = method in ("resources/subscribe", "resources/unsubscribe")
        if method == "ping" or (is_subscription and self._offers("resources", "subscribe")):
            return {}
        if self._offers("tasks") and (method.startswith("tasks/") or (method == "tools/call" and "task" in params)):
            return self._task_result(method, params)
        return self._result(method, params, self._legacy[-1])

    def _result(self, method: str, params: JsonObject, revision: str) -> JsonObject:
        """For the methods that both eras have."""
        family = method.partition("/")[0]
        if family == "tools" or self._offers("completions" if family == "completion" else family):
            if section := _SECTION_OF_METHOD.get(method):
                if params.get("cursor") is not None:
                    raise RpcError(INVALID_PARAMS, "Invalid cursor: the list has one page")
                items = list(items_of(self._snapshot, section).values())
                if (
                    f"{section.key}.name" in self._snapshot.unknown
                ):  # the file's format stores none, and clients need one
                    items = [{"name": item[section.identity], **item} for item in items]
                return {section.key: [self._as_listed(item, revision) for item in items]}
            if method == "tools/call":
                result = self._answers.call_tool(params)
                if not is_modern(revision) and not isinstance(result.get("structuredContent", {}), dict):
                    del result["structuredContent"]
                return result
            if method == "prompts/get":
                return self._answers.get_prompt(params)
            if method == "resources/read":
                return self._answers.read_resource(params, revision)
            if method == "completion/complete":
                return {"completion": {"values": []}}
        raise RpcError(METHOD_NOT_FOUND, "Method not found")

    def _as_listed(self, item: JsonObject, revision: str) -> JsonObject:
        """An item as this revision may list it: before 2026-07-28, a client refuses an outputSchema of no object."""
        schema = item.get("outputSchema")
        is_older = is_modern(self._snapshot.protocol) and not is_modern(revision)
        if is_older and isinstance(schema, dict) and schema.get("type") != "object":
            return {key: value for key, value in item.items() if key != "outputSchema"}
        return item

    def _opening(self, revision: str) -> JsonObject:
        capabilities = {key: value for key, value in self._capabilities.items() if key != "tasks" or revision in LEGACY}
        instructions = self._snapshot.instructions
        return {"capabilities": capabilities, **({} if instructions is None else {"instructions": instructions})}

    def _offers(self, capability: str, flag: str = "") -> bool:
        declared = self._capabilities.get(capability)
        return declared is not None and (not flag or (isinstance(declared, dict) and declared.get(flag) is True))

    def _acknowledgement(self, id: Json, params: JsonObject) -> JsonObject:
        if not isinstance(asked := params.get("notifications"), dict):
            raise RpcError(INVALID_PARAMS, "params.notifications must be an object")
        offered = {
            f"{name}ListChanged": self._offers(name, "listChanged") for name in ("tools", "prompts", "resources")
        }
        offered["resourceSubscriptions"] = self._offers("resources", "subscribe")
        agreed = {key: value for key, value in asked.items() if offered.get(key)}
        fields = {"_meta": {f"{META}subscriptionId": id}, "notifications": agreed}
        return {"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": fields}

    def _task_result(self, method: str, params: JsonObject) -> JsonObject:
        """The tasks of 2025-11-25. Each is finished as soon as it is made."""
        if method == "tools/call":
            id = f"task-{next(self._task_numbers)}"
            self._tasks[id] = self._result(method, params, self._legacy[-1])
            if len(self._tasks) > _MOST_TASKS:
                del self._tasks[next(iter(self._tasks))]
            return {"task": self._task(id)}
        if method == "tasks/list":
            return {"tasks": [self._task(id) for id in self._tasks]}
        if method not in ("tasks/get", "tasks/result", "tasks/cancel"):
            raise RpcError(METHOD_NOT_FOUND, "Method not found")
        if (id := str(params.get("taskId"))) not in self._tasks or method == "tasks/cancel":
            raise RpcError(INVALID_PARAMS, "The task has already ended" if id in self._tasks else "Task not found")
        related = {"_meta": {f"{META}related-task": {"taskId": id}}}
        return self._task(id) if method == "tasks/get" else self._tasks[id] | related

    def _task(self, id: str) -> JsonObject:
        status = "failed" if self._tasks[id].get("isError") else "completed"
        return {"taskId": id, "status": status, "createdAt": _TASK_TIME, "lastUpdatedAt": _TASK_TIME, "ttl": None}


def error_message(id: Json, code: int, message: str) -> JsonObject:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def _decoded(header: str | None) -> str | None:
    """A client may send any header's value in Base64."""
    if header and (wrapped := re.fullmatch(r"=\?base64\?(.*)\?=", header)):
        with contextlib.suppress(ValueError):
            return base64.b64decode(wrapped[1], validate=True).decode()
    return header
