"""Making many calls to one server: no faster than the user allows, and with no fault hiding the next."""

from __future__ import annotations

import time

from seatrial._core.errors import ServerError, UsageError
from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.connection import Call
from seatrial._protocol.connector import Connector
from seatrial._protocol.session import Session


class _RateLimit:
    def __init__(self, rate: float | None) -> None:
        self._pause = 1 / rate if rate else 0.0
        self._next_at = 0.0

    def wait(self) -> None:
        if (early := self._next_at - time.monotonic()) > 0:
            time.sleep(early)
        self._next_at = time.monotonic() + self._pause


class Caller:
    """After a crash or a hang, the next call goes to a fresh start of the server, in the same revision.

    A call raises only when the server does not come back. `rate` is in calls a second.
    """

    def __init__(self, connector: Connector, session: Session, *, rate: float | None = None) -> None:
        if rate is not None and not rate > 0:
            raise UsageError("the rate must be above 0", hint="Give it in calls a second, as in 5 or 0.5.")
        self.restarts = 0
        self._connector = connector
        self._session = session
        self._spoilt = False
        self._limit = _RateLimit(rate)

    def beside(self, connector: Connector, session: Session) -> Caller:
        """A caller for a second server under the same rate limit, since the two may share a service."""
        other = Caller(connector, session)
        other._limit = self._limit
        return other

    @property
    def session(self) -> Session:
        """The session of the last call."""
        return self._session

    def call(self, method: str, params: JsonObject | None = None, *, timeout: float | None = None) -> Call:
        if self._spoilt or self._session.connection.transport.ended:
            self.restart()
        self._limit.wait()
        call = self._session.call(method, params, timeout=timeout)
        self._spoilt = _spoils_session(call)
        return call

    def call_tool(self, name: str, arguments: Json, *, timeout: float | None = None) -> Call:
        return self.call("tools/call", {"name": name, "arguments": arguments}, timeout=timeout)

    def restart(self) -> None:
        """A new process, or a new session over HTTP."""
        old = self._session
        old.connection.close()
        self._spoilt = True
        try:
            self._session = self._connector.connect_as(old.revision, capabilities=old.connection.capabilities)
        except ServerError as error:
            raise ServerError(f"the server could not be started again: {error.message}", hint=error.hint) from None
        self._session.connection.tools = old.connection.tools
        self._spoilt = False
        self.restarts += 1

    def leave(self) -> None:
        """Whoever calls next has only the first session: it must not be stuck, or run beside a later start."""
        if self._spoilt or self.restarts:
            self._session.connection.close()


def _spoils_session(call: Call) -> bool:
    """An HTTP error ends one exchange and leaves the session alone, unless it says that the session is gone."""
    if call.exchange is not None and call.outcome == "http":
        return call.exchange.error is not None or call.exchange.status == 404
    return not call.answered
