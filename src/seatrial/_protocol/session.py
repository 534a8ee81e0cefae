"""A connection after its handshake: listing, and calls that may need further input or run as tasks."""

import threading
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from seatrial._core import limits
from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.answers import Responses
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.failures import CallError
from seatrial._protocol.revisions import META, METHOD_NOT_FOUND, is_modern
from seatrial._protocol.tasks import finished, runs_only_as_task, takes_tasks, task_started_by
from seatrial._protocol.throttling import retried, retried_call

if TYPE_CHECKING:
    from seatrial._transport.http import HttpTransport

_HEAD_START = 0.25  # for the standing stream, before the first list
_NO_RESPONSES = Responses()

# By the key that holds the items: the method, and the capability that promises it.
LISTS = {
    "tools": ("tools/list", "tools"),
    "prompts": ("prompts/list", "prompts"),
    "resources": ("resources/list", "resources"),
    "resourceTemplates": ("resources/templates/list", "resources"),
}


class Listing(NamedTuple):
    """All pages of one list. With a `failure`, the items are not the whole list."""

    items: list[Json]
    pages: list[Call]
    failure: CallError | None = None
    endless: bool = False  # the failure is that the pages loop or pass a limit

    @property
    def unsupported(self) -> bool:
        """Whether the server does not know the method at all."""
        return len(self.pages) == 1 and (self.pages[0].error or {}).get("code") == METHOD_NOT_FOUND


class Session:
    def __init__(self, connection: Connection, handshake: Call) -> None:
        assert connection.revision is not None
        self.connection = connection
        self.handshake = handshake
        self.revision = connection.revision
        result = handshake.result
        info = _object(result.get("_meta")).get(f"{META}serverInfo") if is_modern(self.revision) else None
        self.server_info = _object(info or result.get("serverInfo"))
        self.capabilities = _object(result.get("capabilities"))
        self.instructions: str | None = text if isinstance(text := result.get("instructions"), str) else None
        self._renewing = threading.Lock()

    def finish_handshake(self) -> None:
        """Do what follows the result of `initialize`."""
        connection = self.connection
        if connection.transport.name != "stdio":
            cast("HttpTransport", connection.transport).standing_headers["mcp-protocol-version"] = self.revision
        notify = partial(connection.notify, "notifications/initialized")
        retried(notify, lambda _: connection.notified[-1][1], connection.timeout)
        if connection.capabilities:  # a client with none gets asked nothing before its first call
            connection.listen(_HEAD_START)

    def declares(self, capability: str) -> bool:
        return self.capabilities.get(capability) not in (None, False)

    @property
    def runs_tasks(self) -> bool:
        """Whether both sides have what it takes to call a tool that runs only as a task."""
        return "tasks" in self.connection.capabilities and (is_modern(self.revision) or takes_tasks(self.capabilities))

    def call(
        self,
        method: str,
        params: JsonObject | None = None,
        *,
        timeout: float | None = None,
        responses: Responses = _NO_RESPONSES,
    ) -> Call:
        """A request to its end: repeated with our answers while the server asks for input, and polled if a task."""
        responder = self.connection.responder
        if params and method == "tools/call" and self._must_ask_for_task(params):
            params = {**params, "task": {}}
            follows_task = True
        else:  # a caller who asks for a task wants the task
            follows_task = is_modern(self.revision)
        earlier = len(responder.asked)
        with responder.using(responses):
            call = self._request(method, params, timeout)
            for _ in range(limits.INPUT_ROUNDS):
                if not needs_input(call):
                    break
                call = self._request(method, {**(params or {}), **self._input_for(call.result, responses)}, timeout)
            if follows_task and (task := task_started_by(call)):
                call = finished(call, task, responses)
        call.asked = responder.asked[earlier:]
        return call

    def _must_ask_for_task(self, params: JsonObject) -> bool:
        tool = self.connection.tools.get(str(params.get("name")), {})
        return self.runs_tasks and not is_modern(self.revision) and runs_only_as_task(tool) and "task" not in params

    def _input_for(self, result: JsonObject, responses: Responses) -> JsonObject:
        """What to add to a request's params after an `input_required` result."""
        connection, fields = self.connection, {}
        if isinstance(requests := result.get("inputRequests"), dict):
            fields["inputResponses"] = connection.responder.input_responses(
                requests, connection.capabilities, responses
            )
        if "requestState" in result:
            fields["requestState"] = result["requestState"]
        return fields

    def _request(self, method: str, params: JsonObject | None, timeout: float | None) -> Call:
        """One request, which is sent again in a new HTTP session if the server has ended this one."""
        call = self.connection.request(method, params, timeout=timeout)
        if not (ended := _ended_session(call)):
            return call
        # A reply with the call's own id may be a handler's error with the wrong status, after the handler has run.
        checks = [self.connection.request("ping")] if call.answered and call.has_own_id(call.replies[0].message) else []
        if not all(map(_ended_session, checks)) or not self._renew(ended):
            return call
        again = self.connection.request(method, params, timeout=timeout)
        if not _ended_session(again):  # a server may end a session at any time, so the refusals show no fault
            for refused in (call, *checks):
                self.connection.calls.remove(refused)
        return again

    def _renew(self, ended: str) -> bool:
        connection = self.connection
        with self._renewing:
            if cast("HttpTransport", connection.transport).session_id not in (ended, ""):
                return True  # another thread has done it
            connection.forget_session()
            opening = partial(connection.request, "initialize", self.handshake.message["params"])
            if is_open := retried_call(opening, connection.timeout).outcome == "result":
                self.finish_handshake()
            else:  # so that the next request is refused in the same way, and tries again
                cast("HttpTransport", connection.transport).session_id = ended
            return is_open

    def call_tool(self, name: str, arguments: Json, *, timeout: float | None = None) -> Call:
        return self.call("tools/call", {"name": name, "arguments": arguments}, timeout=timeout)

    def result_of(
        self, method: str, params: JsonObject | None = None, responses: Responses = _NO_RESPONSES
    ) -> JsonObject:
        """The final result, or CallError."""
        call = self.call(method, params, responses=responses)
        if failure := failure_of(call):
            raise failure
        result: JsonObject = call.result
        return result

    def list_all(self, key: str) -> Listing:
        """Follow the cursors to the end. `key` is one of LISTS."""
        method = LISTS[key][0]
        items: list[Json] = []
        pages: list[Call] = []
        cursors: set[str] = set()
        params = None
        while True:
            call = retried_call(partial(self.call, method, params), self.connection.timeout)
            pages.append(call)
            if failure := failure_of(call):
                return Listing(items, pages, failure)
            page, cursor = call.result.get(key), call.result.get("nextCursor")
            if not isinstance(page, list):
                return Listing(items, pages, CallError(call, f"the result of {method} holds no list of {key}"))
            if cursor is not None and repr(cursor) in cursors:
                return Listing(items, pages, CallError(call, f"{method} never ends: a cursor comes again"), True)
            items += page
            if limit := _passed_limit(len(pages), len(items)):
                return Listing(items, pages, CallError(call, f"{method} goes on past the limit of {limit}"), True)
            if cursor is None:
                break
            cursors.add(repr(cursor))
            params = {"cursor": cursor}
        if key == "tools":
            self.connection.tools = {str(tool.get("name")): tool for tool in items if isinstance(tool, dict)}
        return Listing(items, pages)


def _ended_session(call: Call) -> str:
    """The id of the session that a request's POST was refused for with 404. Empty for any other end."""
    exchange = call.exchange
    is_refused = exchange is not None and exchange.method == "POST" and exchange.status == 404
    return exchange.request_headers.get("mcp-session-id", "") if exchange and is_refused else ""


def needs_input(call: Call) -> bool:
    return isinstance(call.result, dict) and call.result.get("resultType") == "input_required"


def failure_of(call: Call) -> CallError | None:
    if call.outcome != "result" or not isinstance(call.result, dict):
        return CallError(call)
    if needs_input(call):
        return CallError(call, f"{call.method} still asks for input after {limits.INPUT_ROUNDS} rounds")
    return None


def _passed_limit(pages: int, items: int) -> str:
    if items > limits.LIST_ITEMS:
        return f"{limits.LIST_ITEMS:,} items"
    return f"{limits.PAGES:,} pages" if pages > limits.PAGES else ""


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}
