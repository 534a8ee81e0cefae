"""Opening connections to one server: finding its transport and its era, and closing them all afterwards."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from seatrial._core.errors import SeatrialError, ServerError, UnreachableError
from seatrial._core.json_values import JsonObject
from seatrial._core.text import listing
from seatrial._protocol.capabilities import HOST, checked_names, declaration
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.failures import evidence_for, what_happened
from seatrial._protocol.handshake import (
    HandshakeError,
    legacy_session,
    modern_session,
    send_discover,
    send_initialize,
    versions_offered,
)
from seatrial._protocol.revisions import LEGACY, MODERN, NEWEST, NEWEST_LEGACY, REVISIONS, check_revision, is_modern
from seatrial._protocol.session import Session
from seatrial._protocol.throttling import is_throttled, retried, retried_call
from seatrial._transport.frames import Exchange
from seatrial._transport.launchers import sandbox_obstacle
from seatrial._transport.refusals import RefusedError, refusal_of
from seatrial._transport.server import ResolvedServer, Server, TransportName
from seatrial._transport.stdio import StdioTransport
from seatrial._transport.transcript import Transcript
from seatrial._transport.transport import Transport

# Some legacy servers never answer the probe, so it gets a wait of its own once the server has read it.
_PROBE_WAIT = 1.5
_HTTP_PROBE_WAIT = 10.0  # of which only the first part passes before initialize is tried beside it
_HTTP_PROBE_ALONE = 3.0
_AFTER_PROBE_WAIT = 10.0  # the probe may have wedged it; a fresh process then gets the whole timeout
_PLAIN_WAIT = 3.0  # for a handshake without capabilities, once the server has had a whole timeout for one with them


class Connector:
    """Opens connections to one server, from any thread, and closes them all when its `with` block ends."""

    def __init__(self, server: Server, transcript: Transcript | None = None) -> None:
        if server.protocol is not None:
            check_revision(server.protocol)
        self.server = ResolvedServer.of(server)
        self.capabilities = checked_names(HOST if server.capabilities is None else server.capabilities)
        self.refusal: Call | None = None  # a request that failed with capabilities, where a client without got through
        self.transcript = transcript or Transcript()
        self.connections: list[Connection] = []  # all that were opened, failed attempts included
        self.transport_name: TransportName = server.transport or ("streamable-http" if server.url else "stdio")
        self._owns_service = (
            bool(server.url and (server.command or server.setup or server.teardown)) and not self.server.service
        )
        if self._owns_service:
            from seatrial._transport.service import Service

            self.server = replace(self.server, service=Service(self.server, self.transcript))
        self.overdue: list[Exchange] = []
        self._early: Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            for connection in list(self.connections):
                connection.close()
        finally:
            if self._owns_service:
                self.server.service.close()

    def stop_server(self) -> None:
        """End an HTTP server that we started, so that the next connection meets a fresh one, as it does over stdio."""
        if self.server.service:
            self.server.service.stop()

    def start_early(self) -> None:
        """Let a stdio server boot while the caller gets ready. The next `open` takes this process, or fails."""
        if self.transport_name == "stdio":
            with contextlib.suppress(UnreachableError):
                self._early = self.open()

    def open(self, *, capabilities: JsonObject | None = None, server: Server | None = None) -> Connection:
        """A new process or HTTP client, before any handshake. `server` is a variant, as with another cwd."""
        if (early := self._early) is not None and server is None:
            self._early, early.capabilities = None, capabilities or {}
            return early

        def attempt() -> Connection | RefusedError:
            connection = Connection(_transport_class(self.transport_name)(server or self.server, self.transcript))
            connection.capabilities, connection.overdue = capabilities or {}, self.overdue
            try:
                connection.transport.open()
            except RefusedError as error:  # HTTP+SSE opens with a request, which may be throttled
                return error
            return connection

        opened = retried(
            attempt, lambda one: one.exchange if isinstance(one, RefusedError) else None, self.server.timeout
        )
        if isinstance(opened, RefusedError):
            raise opened
        self.connections.append(opened)
        return opened

    def connect(self, *, prefer: str | None = None, declare: Sequence[str] | None = None) -> Session:
        """A session with the capabilities that `declare` or else the settings name, or with none if they are refused.

        Its revision is as for `negotiate`, or one that the server names when it refuses ours.
        """
        capabilities = declaration(self.capabilities if declare is None else declare)
        try:
            return self._connect(prefer, capabilities)
        except HandshakeError as error:
            if capabilities and (session := self.connect_plainly(error.call, prefer)):
                return session
            raise

    def connect_plainly(self, failed: Call, prefer: str | None = None) -> Session | None:
        """A session without capabilities, if the server gives one after it failed a request of a client with them."""
        if failed.outcome == "limit" or _never_got_in(failed) or (failed.error and versions_offered(failed)):
            return None
        earlier = list(self.connections)
        for connection in earlier:
            connection.close()
        if isinstance(transport := failed.connection.transport, StdioTransport) and transport.left_unread:
            return None  # it never saw them
        session = None
        with contextlib.suppress(ServerError):
            if failed.outcome != "timeout":
                session = self._connect(prefer, {})
            elif failed.method == "initialize":  # a dead server must not cost a second timeout
                revision = failed.message["params"]["protocolVersion"]
                session = legacy_session(_wait_briefly(send_initialize(self.open(), revision), _PLAIN_WAIT))
        if session is not None:
            self.refusal = failed
            del self.connections[: len(earlier)]  # `vet` reports the refusal, and it must fail no other run
        return session

    def _connect(self, prefer: str | None, capabilities: JsonObject) -> Session:
        try:
            return self.negotiate(prefer=prefer, capabilities=capabilities)
        except HandshakeError as error:
            named = [revision for revision in LEGACY if revision in versions_offered(error.call)]
            if self.server.protocol or not named:
                raise
            error.call.connection.close()
            return self.connect_as(named[-1], capabilities=capabilities)

    def negotiate(self, *, prefer: str | None = None, capabilities: JsonObject | None = None) -> Session:
        """A session in the user's revision; else in `prefer` while the server speaks it; else in its newest."""
        pinned = self.server.protocol
        first = pinned or (prefer if prefer in REVISIONS else None) or NEWEST
        if pinned:
            session = self.connect_as(pinned, capabilities=capabilities)
            if session.revision != pinned:
                message = f"the server does not speak {pinned}: it offers {session.revision} instead"
                raise HandshakeError(session.handshake, message, hint="Leave out --protocol, or name that revision.")
            return session
        if is_modern(first) and self.transport_name != "sse":
            return self._probe_first(capabilities)
        return self._initialize_first(min(first, NEWEST_LEGACY), capabilities)

    def connect_as(
        self, revision: str, *, capabilities: JsonObject | None = None, server: Server | None = None
    ) -> Session:
        """One connection and one handshake, with no change of era. A legacy server may agree on another revision."""
        connection = self.open(capabilities=capabilities, server=server)
        if is_modern(revision):
            call = _discover(connection, revision)
            session = modern_session(call)
        else:
            call = self._initialize(connection, revision)
            session = legacy_session(call)
        if session is None:
            raise self._failure(call)
        return session

    def _probe_first(self, capabilities: JsonObject | None) -> Session:
        connection = self.open(capabilities=capabilities)
        probe = _probe(connection)
        if session := modern_session(probe):
            return session
        if probe.outcome == "limit" or _never_got_in(probe):
            raise self._failure(probe)
        if probe.outcome == "timeout" and self.transport_name != "stdio":
            return self._initialize_beside(probe, capabilities)
        if probe.outcome == "error" and not versions_offered(probe):
            # Most legacy servers refuse the probe and carry on, which saves a second start.
            wait = min(_AFTER_PROBE_WAIT, connection.timeout) if self.transport_name == "stdio" else None
            call = self._initialize(connection, NEWEST_LEGACY, wait)
            if session := legacy_session(call):
                return session
            if call.outcome == "limit" or self.transport_name != "stdio":
                raise self._failure_of_both(probe, call)
        allowed = time.perf_counter() - connection.transport.opened_at
        probe_was_cut_short = probe.outcome == "timeout"
        connection.close()
        fallback = self.open(capabilities=capabilities)
        call = self._initialize(fallback, NEWEST_LEGACY)
        start_up = time.perf_counter() - fallback.transport.opened_at
        # A slow server is not a legacy one: if the probe had no fair chance, the era must not hang on timing.
        if call.answered and probe_was_cut_short and (call.error or probe.answered or allowed < 1.5 * start_up):
            call.connection.close()
            return self._probe_again(call, 2 * start_up + _PROBE_WAIT, capabilities)
        if session := legacy_session(call):
            return session
        raise self._failure_of_both(probe, call)

    def _initialize_beside(self, probe: Call, capabilities: JsonObject | None) -> Session:
        """Try `initialize` while a slow HTTP probe stays open, so that a dead server does not cost two waits."""
        call = self._initialize(self.open(capabilities=capabilities), NEWEST_LEGACY)
        if call.answered:
            allowed = probe.connection.timeout if call.error else min(_HTTP_PROBE_WAIT, probe.connection.timeout)
            probe.connection.wait(probe, max(_PROBE_WAIT, probe.sent_at + allowed - time.perf_counter()))
        if session := modern_session(probe):
            call.connection.close()
            return session
        probe.connection.close()
        if session := legacy_session(call):
            return session
        raise self._failure_of_both(probe, call)

    def _probe_again(self, initialize: Call, wait: float, capabilities: JsonObject | None) -> Session:
        connection = self.open(capabilities=capabilities)
        wait = self.server.timeout if initialize.error else min(wait, self.server.timeout)
        if session := modern_session(_discover(connection, NEWEST, wait)):
            return session
        connection.close()
        if initialize.error:
            raise self._failure(initialize)
        return self.connect_as(NEWEST_LEGACY, capabilities=capabilities)

    def _initialize_first(self, revision: str, capabilities: JsonObject | None) -> Session:
        call = self._initialize(self.open(capabilities=capabilities), revision)
        if session := legacy_session(call):
            return session
        if call.outcome == "limit" or _never_got_in(call) or self.transport_name == "sse":
            raise self._failure(call)
        call.connection.close()
        try:
            return self._probe_first(capabilities) if call.outcome != "timeout" else self._probe_only(capabilities)
        except HandshakeError:
            raise self._failure(call) from None

    def _probe_only(self, capabilities: JsonObject | None) -> Session:
        probe = _probe(self.open(capabilities=capabilities))
        if session := modern_session(probe):
            return session
        raise self._failure(probe)

    def _initialize(self, connection: Connection, revision: str, wait: float | None = None) -> Call:
        call = _request_initialize(connection, revision, wait)
        refused_post = call.exchange is not None and call.exchange.status in (400, 404, 405)
        if (
            refused_post
            and self.server.transport is None
            and self.transport_name != "sse"
            and not versions_offered(call)
        ):
            return self._initialize_over_sse(connection, revision) or call
        return call

    def _initialize_over_sse(self, refused: Connection, revision: str) -> Call | None:
        self.transport_name = "sse"
        try:
            connection = self.open(capabilities=refused.capabilities)
        except UnreachableError as error:
            self.transport_name = "streamable-http"
            if _is_broken_sse(refused, error):
                raise
            return None
        # The refused posts were our guess at the transport, so they are no evidence against the server.
        for earlier in self.connections[:-1]:
            earlier.close()
            self.connections.remove(earlier)
        return _request_initialize(connection, revision)

    def _failure_of_both(self, probe: Call, initialize: Call) -> SeatrialError:
        if versions_offered(probe) or NEWEST not in versions_offered(initialize):
            return self._failure(probe if versions_offered(probe) else initialize)
        trouble = "server/discover lists no supportedVersions" if probe.outcome == "result" else what_happened(probe)
        hint = "Answer server/discover with supportedVersions and capabilities."
        return HandshakeError(probe, f"initialize is refused in favour of {NEWEST}, but {trouble}", hint=hint)

    def _failure(self, call: Call) -> SeatrialError:
        if (
            self.server.sandbox
            and not call.answered
            and (obstacle := sandbox_obstacle(self.server, evidence_for(call)))
        ):
            cause, fix = obstacle
            return UnreachableError("\n  ".join((cause, *evidence_for(call).splitlines())), hint=fix)
        has_died = call.outcome == "ended" and call.connection.transport.has_process
        if call.exchange is not None and not (has_died or versions_offered(call)):
            speaks_json_rpc = call.answered and call.exchange.status in (404, 405)
            if not speaks_json_rpc and (refusal := refusal_of(call.connection.transport.server, call.exchange)):
                return refusal
        if offered := versions_offered(call):
            known = any(version in REVISIONS for version in offered)
            hint = "Leave out --protocol, or name one of those." if known else "A newer seatrial may speak it."
            return HandshakeError(call, f"the server speaks only {listing(offered)}", hint=hint)
        if self.server.protocol and call.error:
            eras = LEGACY if is_modern(self.server.protocol) else (NEWEST,)
            return HandshakeError(call, hint=f"It may speak only {listing(eras, last='or')}: leave out --protocol.")
        return HandshakeError(call)


def _discover(connection: Connection, revision: str, wait: float | None = None) -> Call:
    return _discovered(connection, revision, lambda call: connection.wait(call, wait))


def _discovered(connection: Connection, revision: str, wait: Callable[[Call], Call]) -> Call:
    """The reply to server/discover. A refusal that names a revision of ours gets one more try, in that revision."""
    call = retried_call(lambda: wait(send_discover(connection, revision)), connection.timeout)
    if call.error and (shared := [named for named in MODERN if named in versions_offered(call)]):
        call.aside = True
        return retried_call(lambda: wait(send_discover(connection, shared[-1])), connection.timeout)
    return call


def _request_initialize(connection: Connection, revision: str, wait: float | None = None) -> Call:
    return retried_call(lambda: connection.wait(send_initialize(connection, revision), wait), connection.timeout)


def _probe(connection: Connection) -> Call:
    """Ask for the newest revision, with only a brief wait, since some legacy servers never answer."""
    return _discovered(connection, NEWEST, _wait_briefly)


def _wait_briefly(probe: Call, seconds: float = _PROBE_WAIT) -> Call:
    """Wait until the server has read a request, and then only `seconds` more."""
    connection, transport = probe.connection, probe.connection.transport
    if not isinstance(transport, StdioTransport):
        return connection.wait(probe, min(_HTTP_PROBE_ALONE, connection.timeout))
    if not connection.wait_until(lambda: probe.answered or not transport.has_unread_input(), connection.timeout):
        connection.wait(probe, 0)
        probe.waited = connection.timeout
        return probe
    return connection.wait(probe, min(seconds, connection.timeout))


def _never_got_in(call: Call) -> bool:
    """Whether no other handshake can fare better: there is no connection or login, or the process never reads."""
    exchange, transport = call.exchange, call.connection.transport
    if exchange is not None:
        cannot_sign_in = exchange.status == 401 or isinstance(exchange.error, SeatrialError)
        return cannot_sign_in or exchange.never_connected or is_throttled(exchange)
    return call.outcome == "timeout" and isinstance(transport, StdioTransport) and transport.has_unread_input()


def _is_broken_sse(refused: Connection, error: UnreachableError) -> bool:
    """Whether HTTP+SSE's failure is the real one: posts are refused, and GET is an event stream or wants a login."""
    post = refused.calls[-1].exchange
    if not isinstance(error, RefusedError) or post is None or post.status not in (404, 405):
        return False
    return error.exchange.holds_events or error.exchange.status == 401 or is_throttled(error.exchange)


def _transport_class(name: TransportName) -> type[Transport]:
    if name == "stdio":
        return StdioTransport
    from seatrial._transport.http import HttpTransport, SseTransport

    return SseTransport if name == "sse" else HttpTransport
