"""Starting the server's processes and sessions for the trials, and telling why a start failed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

from seatrial._calls.folders import Folders
from seatrial._calls.model import Result
from seatrial._calls.runner import Pace
from seatrial._core.errors import UnreachableError
from seatrial._core.json_values import JsonObject
from seatrial._health.evidence import OutputSince
from seatrial._health.options import VetOptions
from seatrial._health.trials.waiting import await_reply, wait_for_exit
from seatrial._protocol.capabilities import HOST, declaration
from seatrial._protocol.connection import CLIENT_INFO, Call, Connection
from seatrial._protocol.connector import Connector
from seatrial._protocol.failures import what_happened
from seatrial._protocol.handshake import legacy_session, modern_session, send_discover, send_initialize
from seatrial._protocol.revisions import METHOD_NOT_FOUND, UNSUPPORTED_VERSION, is_modern
from seatrial._protocol.session import Listing, Session
from seatrial._snapshot.capture import list_everything
from seatrial._transport.budget import Budget
from seatrial._transport.server import Server, ServerObject
from seatrial._transport.stdio import StdioTransport
from seatrial._transport.transcript import Transcript

FUTURE = "2099-01-01"  # a revision that no server speaks
# All that a current client may declare, and something that only a future one will.
FULL_CAPABILITIES: JsonObject = {**declaration(HOST), "experimental": {}, "seatrialFuture": {}}
FULL_INFO = {**CLIENT_INFO, "title": "seatrial", "description": "Tests MCP servers", "icons": []}
_DELIBERATE_REFUSALS = (METHOD_NOT_FOUND, UNSUPPORTED_VERSION, -32602)
_LIGHT_SECONDS, _LIGHT_BYTES = 0.5, 200_000
_REPLY_TIMEOUT = 6.0  # before a request that needs no work is called lost; slow replies add to it
_SHORT_TIMEOUT = 2.0  # before a server that seems stuck is restarted, to try the same input with the full timeout


class TrialsStoppedError(Exception):
    """The trials cannot go on; the text says why."""


def cannot_restart(failed: Call) -> TrialsStoppedError:
    return TrialsStoppedError(f"in a further session, {what_happened(failed)}")


class TrialConnector(Connector):
    """A connector that paces its writes, so that messages arrive together only where a trial wants it.

    Once closed, it opens nothing more.
    """

    def __init__(self, server: Server, transcript: Transcript | None = None) -> None:
        super().__init__(server, transcript)
        self._closed = False
        self._budget = Budget("all connections")  # or a flood would be kept once for each process

    def sibling(self) -> TrialConnector:
        """A second connector, for connections that the general rules must not judge."""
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


class SessionSpec(NamedTuple):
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
    liveness_method: str  # the request that shows whether the server still answers: a list, if one is light and works
    list_failure: str = ""  # the evidence, if just one list failed

    @property
    def spec(self) -> SessionSpec:
        return SessionSpec(self.session.revision, is_modern(self.session.revision))

    def items(self, key: str) -> list[JsonObject]:
        listed = self.listings.get(key)
        return [item for item in listed.items if isinstance(item, dict)] if listed else []


def era_of(session: Session) -> Era:
    """List everything, and choose the request that will show whether the server still answers."""
    output = OutputSince(session.connection)
    listings = list_everything(session)
    failed = [listed.pages[-1] for listed in listings.values() if listed.failure and not listed.unsupported]
    is_one_failure = len(failed) == 1 or (failed and not any(call.answered for call in failed))
    list_failure = output.failure_evidence(failed[0]) if is_one_failure else ""
    pages = [listed.pages[0] for listed in listings.values() if listed.pages[0].outcome == "result"]
    small = [page for page in pages if len(page.replies[0].frame.raw) < _LIGHT_BYTES]
    light = [page for page in small if page.seconds < _LIGHT_SECONDS] or list(filter(_is_light_now, small[:1]))
    method = light[0].method if light else "server/discover" if is_modern(session.revision) else "ping"
    if method == "ping" and pages and await_reply(session.connection.send("ping"), _SHORT_TIMEOUT).outcome != "result":
        method = pages[0].method
    return Era(session, listings, method, list_failure)


def _is_light_now(page: Call) -> bool:
    """Whether a slow list is quick when asked again, as after a busy moment or a server's lazy loading."""
    if page.connection.transport.name != "stdio" or page.seconds > _SHORT_TIMEOUT:
        return False
    tries = (await_reply(page.connection.send(page.method), _REPLY_TIMEOUT) for _ in range(2))
    return any(call.outcome == "result" and call.seconds < _LIGHT_SECONDS for call in tries)


class ServerPool:
    """Starts sessions, and holds what the trials of one server share. Several threads may use it at once."""

    def __init__(
        self,
        connector: TrialConnector,
        first_era: Era,
        options: VetOptions,
        folder: str,
        progress: Callable[[str], None],
    ) -> None:
        self.connector, self.unjudged = connector, connector.sibling()
        self.server, self.first_era, self.options, self.progress = connector.server, first_era, options, progress
        self.folders, self.pace = Folders(folder), options.pace or Pace(options.calls.rate)  # for every call to a tool
        self.results: list[list[Result]] = []  # of the calls to real tools, for each run of ToolTrials
        self.is_stdio = connector.transport_name == "stdio"
        self.is_in_process = isinstance(self.server, ServerObject)
        self.can_restart = first_era.session.connection.transport.has_process
        self.explained_ends: set[object] = set()  # the processes of an HTTP server whose end a step has looked into
        self.failed_start: Call | None = None  # a start that failed although it was just like the first
        self._survives_idle = False
        self.halt_reason = ""  # why no further start would show anything
        self.second_start_tried = threading.Event()
        self.sigterm_sent_at: dict[Connection, float] = {}
        handshake = first_era.session.handshake
        self._start_up = handshake.replies[0].frame.at - handshake.connection.transport.opened_at
        pages = [page for listed in first_era.listings.values() for page in listed.pages if page.answered]
        # Over HTTP the server's load cannot be seen, so it gets more room.
        slack = 3 * max((page.seconds for page in pages), default=0) + (0 if self.is_stdio else _REPLY_TIMEOUT)
        self.reply_timeout = min(_REPLY_TIMEOUT + slack, self.server.timeout)
        self.short_timeout = min(_SHORT_TIMEOUT + slack, self.server.timeout)

    def start(self, spec: SessionSpec) -> Session | Call:
        """A session, or the failed handshake if it fails twice while a plain start works."""
        try:
            outcome = self.start_once(spec)
            if isinstance(outcome, Session) or (outcome.error or {}).get("code") in _DELIBERATE_REFUSALS:
                return outcome
            self.check_plain_start()
            return self.start_once(spec)
        finally:
            self.second_start_tried.set()

    def check_plain_start(self, lifetime: float = 0.0) -> None:
        """Stop the trials unless a plain session works for `lifetime` seconds.

        This is the control, before a failure is blamed on what was special about its session.
        """
        if lifetime and self._survives_idle:
            return
        control = self.start_once(self.first_era.spec._replace(judged=False))
        if isinstance(control, Session):
            wait_for_exit(control.connection, lifetime)
            control = await_reply(control.connection.send(self.first_era.liveness_method), self.reply_timeout)
            control.connection.close()
            worked_at_first = any(
                call.method == control.method and call.outcome == "result"
                for call in self.first_era.session.connection.calls
            )
            if control.outcome == "result" or not worked_at_first:
                self._survives_idle = self._survives_idle or bool(lifetime)
                return
        self.failed_start = self.failed_start or control
        raise cannot_restart(control)

    def reset(self) -> None:
        """End every process, and keep only the first as evidence: the others were in each other's way."""
        for connection in (*self.connector.connections, *self.unjudged.connections):
            connection.close()
            if connection is not self.first_era.session.connection:
                self.stop_judging(connection)
        self.failed_start, self.halt_reason = None, ""

    def restart(self, spec: SessionSpec) -> Session:
        """Start a session in a way that has worked before."""
        outcome = self.start(spec)
        if isinstance(outcome, Call):
            raise cannot_restart(outcome)
        return outcome

    def open(self, spec: SessionSpec) -> Connection:
        """A connection with no handshake yet."""
        if self.halt_reason:
            raise TrialsStoppedError(self.halt_reason)
        connector = self.connector if spec.judged else self.unjudged
        try:
            connection = connector.open(capabilities=FULL_CAPABILITIES if spec.full else None, server=spec.server)
        except UnreachableError as error:
            raise TrialsStoppedError(error.message) from None
        if spec.full:
            connection.client_info = FULL_INFO
        return connection

    def wait_for_first_reply(self, call: Call) -> None:
        await_reply(call, min(self.reply_timeout + 2 * self._start_up, self.server.timeout))

    def stop_judging(self, connection: Connection) -> None:
        """Hide a connection from the general rules, since what follows on it is no fair evidence."""
        if connection in self.connector.connections:
            self.unjudged.connections.append(connection)
            self.connector.connections.remove(connection)

    def start_once(self, spec: SessionSpec) -> Session | Call:
        """A session, or the failed handshake."""
        if self.failed_start:
            raise cannot_restart(self.failed_start)
        if limit := next((known.transport.limit for known in self.connector.connections if known.transport.limit), ""):
            raise TrialsStoppedError(f"the server sent {limit}")
        connection = self.open(spec)
        if spec.modern and spec.full:
            # A newer client asks in its own revision first, and any client may skip server/discover.
            self.wait_for_first_reply(send_discover(connection, FUTURE))
            connection.revision = spec.revision
            self.wait_for_first_reply(connection.send(self.first_era.liveness_method))
        call = (send_discover if spec.modern else send_initialize)(connection, spec.revision)
        self.wait_for_first_reply(call)
        if session := (modern_session if spec.modern else legacy_session)(call):
            session.connection.tools = self.first_era.session.connection.tools
            return session
        call.aside = True
        connection.close()
        if call.outcome != "error":
            self.stop_judging(connection)
        return call
