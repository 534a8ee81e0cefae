"""A connection after its handshake: listing, and calls that may need further input."""

from functools import partial
from typing import NamedTuple

from seatrial._core import limits
from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.answers import retry_fields
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.failures import CallError
from seatrial._protocol.revisions import META, METHOD_NOT_FOUND, is_modern
from seatrial._protocol.throttling import retried_call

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

    def declares(self, capability: str) -> bool:
        return self.capabilities.get(capability) not in (None, False)

    def call(self, method: str, params: JsonObject | None = None, *, timeout: float | None = None) -> Call:
        """A request, repeated with our answers for as long as the server asks for input."""
        call = self.connection.request(method, params, timeout=timeout)
        for _ in range(limits.INPUT_ROUNDS):
            if not needs_input(call):
                break
            call = self.connection.request(method, {**(params or {}), **retry_fields(call.result)}, timeout=timeout)
        return call

    def call_tool(self, name: str, arguments: Json, *, timeout: float | None = None) -> Call:
        return self.call("tools/call", {"name": name, "arguments": arguments}, timeout=timeout)

    def result_of(self, method: str, params: JsonObject | None = None) -> JsonObject:
        """The final result, or CallError."""
        call = self.call(method, params)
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
