"""An HTTP server that went down outside any step: in the HTTP trials, in a handshake or by itself."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

from seatrial._core.findings import Finding
from seatrial._health.evidence import join_lines
from seatrial._health.http.evidence import exchanges_of, first_unanswered
from seatrial._health.trials.server_pool import ServerPool
from seatrial._health.trials.steps import CRASH, HANG, Failure
from seatrial._protocol.connection import Connection
from seatrial._transport.logs import stderr_excerpt

if TYPE_CHECKING:
    from seatrial._transport.http import HttpTransport
    from seatrial._transport.service import ServiceProcess


class _Crash(NamedTuple):
    process: ServiceProcess
    request: str  # the first that it left unanswered, if any
    exchanges: str
    logged: list[str]


def outage_findings(pool: ServerPool, failures: Sequence[Failure]) -> list[Finding]:
    """At most one finding, and none for what the steps' `failures` explain."""
    for crash in sorted(_unexplained_crashes(pool), key=lambda crash: crash.request != "GET"):
        code = crash.process.tree.process.returncode
        if not (crash.logged and any(one.exit_code == code and crash.logged[-1] in one.output for one in failures)):
            message = _message(crash.process.describe_end(), crash.request)
            return [CRASH.finding(message, key="unexplained", evidence=join_lines(crash.exchanges, *crash.logged))]
    failed_start = pool.failed_start
    if failed_start is None or failures or (failed_start.exchange and failed_start.exchange.status):
        return []
    request, evidence = first_unanswered([*pool.connector.connections, *pool.unjudged.connections])
    rule, fate = (HANG, "stopped answering") if failed_start.outcome == "timeout" else (CRASH, "went down")
    return [rule.finding(_message(fate, request), key="unexplained", evidence=evidence)]


def dies_of_get(pool: ServerPool) -> bool:
    return any(crash.request == "GET" for crash in _unexplained_crashes(pool))


def died_when_quiet(pool: ServerPool, connection: Connection) -> bool:
    """Whether the process behind a connection that was kept quiet has crashed, and no HTTP trial is to blame."""
    process = cast("HttpTransport", connection.transport).process
    return bool(process and process.has_crashed) and all(
        one.process is not process for one in _unexplained_crashes(pool)
    )


def _unexplained_crashes(pool: ServerPool) -> Iterator[_Crash]:
    """The crashes of a server that we start. One in a trial's call is left out, since that trial judges it."""
    connections = [*pool.connector.connections, *pool.unjudged.connections]
    for process in pool.server.service.processes if pool.server.service else ():
        if process.has_crashed and process not in pool.explained_ends:
            own = [one for one in connections if cast("HttpTransport", one.transport).process is process]
            exchanges = exchanges_of(own)
            lost = list(itertools.takewhile(lambda exchange: exchange.error or not exchange.status, exchanges[::-1]))
            # No trial judges the probe that opens the first connection.
            judged = [call.exchange for one in own for call in one.calls if call.method != "server/discover"]
            if lost and lost[-1] in judged:
                continue
            request, evidence = first_unanswered(own) if any(not one.status for one in lost) else ("", "")
            logged = [f"stderr: {line}" for line in stderr_excerpt(process.log.since(0)).splitlines()]
            yield _Crash(process, request, evidence, logged)


def _message(fate: str, request: str) -> str:
    return f"the server {fate}" + (f", and the first request that it left unanswered was {request}" if request else "")
