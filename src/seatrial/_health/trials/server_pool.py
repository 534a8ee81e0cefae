"""Starting the server again and again, and telling why a start failed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

from seatrial._core.errors import UnreachableError
from seatrial._core.json_values import JsonObject
from seatrial._health.options import VetOptions
from seatrial._health.trials.waiting import pause, wait_for
from seatrial._protocol.connection import CLIENT_INFO, Call, Connection
from seatrial._protocol.connector import Connector
from seatrial._protocol.failures import what_happened
from seatrial._protocol.handshake import legacy_session, modern_session, send_discover, send_initialize
from seatrial._protocol.revisions import METHOD_NOT_FOUND, UNSUPPORTED_VERSION, is_modern
from seatrial._protocol.session import Listing, Session
from seatrial._snapshot.capture import list_everything
from seatrial._transport.budget import Budget
from seatrial._transport.server import Server
from seatrial._transport.stdio import StdioTransport
from seatrial._transport.transcript import Transcript

FUTURE = "2099-01-01"  # a revision that no server speaks
# All that a current client may declare, and something that only a future one will.
FULL_CAPABILITIES: JsonObject = {
    "roots": {"listChanged": True},
    "sampling": {"context": {}, "tools": {}},
    "elicitation": {"form": {}, "url": {}},
    "tasks": {"list": {}, "cancel": {}, "requests": {"elicitation": {"create": {}}}},
    "extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}},
    "experimental": {},
    "seatrialFuture": {},
}
_FULL_INFO = {**CLIENT_INFO, "title": "seatrial", "description": "Tests MCP servers", "icons": []}
_DELIBERATE_REFUSALS = (METHOD_NOT_FOUND, UNSUPPORTED_VERSION, -32602)
_LIGHT_SECONDS, _LIGHT_BYTES = 0.5, 200_000
_PATIENCE = 6.0  # before a request that needs no work is called lost; slow replies add to it
_SUSPICION = 2.0  # before a server that seems stuck is restarted, to try the same input with full patience


class StuckError(Exception):
    """The trials cannot go on; the text says why."""


def cannot_restart(failed: Call) -> StuckError:
    return StuckError(f"in a further session, {what_happened(failed)}")


class TrialConnector(Connector):
    """Paces its writes, so that only the trial meant to does send two messages at once. Closing it is final."""

    def __init__(self, server: Server, transcript: Transcript | None = None) -> None:
        super().__init__(server, transcript)
        self._closed = False
        self._budget = Budget("all connections")  # or a flood would be kept once for each process

    def sibling(self) -> TrialConnector:
        """For connections that the general rules must not judge."""
        connector = TrialConnector(self.server, self.transcript)
        connector.transport_name, connector.overdue, connector._budget = self.transport_name, self.overdue, self._budget
        return connector

    def open(self, *, capabilities: JsonObject | None = None, server: Server | None = None) -> Connection:
        if not self._closed:
            connection = super().open(capabilities=capabilities, server=server)
            if isinstance(connection.transport, StdioTransport):
                connection.transport.paced = True
            connection.transport.budget = self._budget
            if not self._closed:
                return connection
            connection.close()
        raise UnreachableError("the run is over")

    def close(self) -> None:
        self._closed = True
        for connection in list(self.connections):
            if isinstance(connection.transport, StdioTransport):
                connection.transport.close_stdin()  # so that their times to exit run together
        super().close()


class Opening(NamedTuple):
    """One way to start a session."""

    revision: str
    modern: bool  # by server/discover; a made-up revision does not tell
    full: bool = False  # with all that a current client declares
    server: Server | None = None  # a variant, as with another working directory
    judged: bool = True  # by the rules that read every message


class Era(NamedTuple):
    """A first session in one era, and what it listed."""

    session: Session
    listings: Mapping[str, Listing]
    marker: str  # the request that shows whether the server still answers: a list, if one is light and works

    @property
    def opening(self) -> Opening:
        return Opening(self.session.revision, is_modern(self.session.revision))

    def items(self, key: str) -> list[JsonObject]:
        listed = self.listings.get(key)
        return [item for item in listed.items if isinstance(item, dict)] if listed else []


def era_of(session: Session) -> Era:
    listings = list_everything(session)
    pages = [listed.pages[0] for listed in listings.values() if listed.pages[0].outcome == "result"]
    light = [page for page in pages if page.seconds < _LIGHT_SECONDS and len(page.replies[0].frame.raw) < _LIGHT_BYTES]
    marker = light[0].method if light else "server/discover" if is_modern(session.revision) else "ping"
    if marker == "ping" and pages and session.connection.request("ping", timeout=_SUSPICION).outcome != "result":
        marker = pages[0].method
    return Era(session, listings, marker)


class ServerPool:
    """What the trials of one server share. It may be used from several threads at once."""

    def __init__(
        self, connector: TrialConnector, home: Era, options: VetOptions, progress: Callable[[str], None]
    ) -> None:
        self.connector, self.aside = connector, connector.sibling()
        self.server, self.home, self.options, self.progress = connector.server, home, options, progress
        self.is_stdio = connector.transport_name == "stdio"
        self.blocked: Call | None = None  # a start that failed although it was just like the first
        self._known_to_live = False
        self.halted = ""  # why no further start would show anything
        self.second_start_tried = threading.Event()
        handshake = home.session.handshake
        self._start_up = handshake.replies[0].frame.at - handshake.connection.transport.opened_at
        pages = [page for listed in home.listings.values() for page in listed.pages if page.answered]
        # Over HTTP the server's load cannot be seen, so it gets more room.
        slack = 3 * max((page.seconds for page in pages), default=0) + (0 if self.is_stdio else _PATIENCE)
        self.patience = min(_PATIENCE + slack, self.server.timeout)
        self.suspicion = min(_SUSPICION + slack, self.server.timeout)

    def start(self, opening: Opening) -> Session | Call:
        """A session, or the failed handshake if it fails twice while a plain start works."""
        try:
            outcome = self._try(opening)
            if isinstance(outcome, Session) or (outcome.error or {}).get("code") in _DELIBERATE_REFUSALS:
                return outcome
            self.check_plain_start()
            return self._try(opening)
        finally:
            self.second_start_tried.set()

    def check_plain_start(self, lifetime: float = 0.0) -> None:
        """Before a failure is blamed on what was special about it: does a plain session work, and for that long?"""
        if lifetime and self._known_to_live:
            return
        control = self._try(self.home.opening._replace(judged=False))
        if isinstance(control, Session):
            pause(control.connection, lifetime)
            control = settle(control.connection.send(self.home.marker), self.patience)
            control.connection.close()
            worked_at_home = any(
                call.method == control.method and call.outcome == "result"
                for call in self.home.session.connection.calls
            )
            if control.outcome == "result" or not worked_at_home:
                self._known_to_live = self._known_to_live or bool(lifetime)
                return
        self.blocked = self.blocked or control
        raise cannot_restart(control)

    def start_afresh(self) -> None:
        """End every process, and keep only the first as evidence: the others were in each other's way."""
        for connection in (*self.connector.connections, *self.aside.connections):
            connection.close()
            if connection is not self.home.session.connection:
                self.set_aside(connection)
        self.blocked, self.halted = None, ""

    def restart(self, opening: Opening) -> Session:
        """A session in a way that has worked before."""
        outcome = self.start(opening)
        if isinstance(outcome, Call):
            raise cannot_restart(outcome)
        return outcome

    def open(self, opening: Opening) -> Connection:
        """A connection with no handshake yet."""
        if self.halted:
            raise StuckError(self.halted)
        connector = self.connector if opening.judged else self.aside
        try:
            connection = connector.open(capabilities=FULL_CAPABILITIES if opening.full else None, server=opening.server)
        except UnreachableError as error:
            raise StuckError(error.message) from None
        if opening.full:
            connection.client_info = _FULL_INFO
        return connection

    def wait_for_first_reply(self, call: Call) -> None:
        settle(call, min(self.patience + 2 * self._start_up, self.server.timeout))

    def set_aside(self, connection: Connection) -> None:
        """What follows on this connection is no fair evidence for the general rules."""
        if connection in self.connector.connections:
            self.aside.connections.append(connection)
            self.connector.connections.remove(connection)

    def _try(self, opening: Opening) -> Session | Call:
        if self.blocked:
            raise cannot_restart(self.blocked)
        if limit := next((known.transport.limit for known in self.connector.connections if known.transport.limit), ""):
            raise StuckError(f"the server sent {limit}")
        connection = self.open(opening)
        if opening.modern and opening.full:
            # A newer client asks in its own revision first, and any client may skip server/discover.
            self.wait_for_first_reply(send_discover(connection, FUTURE))
            connection.revision = opening.revision
            self.wait_for_first_reply(connection.send(self.home.marker))
        call = (send_discover if opening.modern else send_initialize)(connection, opening.revision)
        self.wait_for_first_reply(call)
        if session := (modern_session if opening.modern else legacy_session)(call):
            session.connection.tools = self.home.session.connection.tools
            return session
        call.aside = True
        connection.close()
        if call.outcome != "error":
            self.set_aside(connection)
        return call


def settle(call: Call, seconds: float) -> Call:
    """Wait fairly for a call, and give it its outcome. Each reply to a call ahead of it starts the clock again."""
    connection = call.connection
    ahead = [other for other in connection.calls if not other.answered and other is not call]
    while wait_for(connection, lambda: connection.is_over(call) or any(other.answered for other in ahead), seconds):
        if connection.is_over(call):
            break
        ahead[:] = [other for other in ahead if not other.answered]
    connection.wait(call, 0)
    call.waited = seconds
    return call


def settle_all(calls: list[Call], seconds: float) -> list[Call]:
    """For calls that are under way together. A wait in which none of them got a reply counts for all."""
    left = seconds
    for call in calls:
        if settle(call, left).outcome == "timeout":
            left = 0.0
        call.waited = seconds
    return calls
