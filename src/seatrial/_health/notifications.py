"""Rules for when a server may send each notification: progress, logs, and those of a subscription."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, one_line
from seatrial._core.rules import register
from seatrial._core.text import shorten, visible
from seatrial._health.evidence import quote_at
from seatrial._protocol.connection import Call, Connection, Received
from seatrial._protocol.revisions import META, is_modern

ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
_FILTERS = {
    **{f"notifications/{kind}/list_changed": f"{kind}ListChanged" for kind in ("tools", "prompts", "resources")},
    "notifications/resources/updated": "resourceSubscriptions",
}
_SUBSCRIPTIONS = "2026-07-28/basic/patterns/subscriptions"

PROGRESS = register(
    "wire.progress",
    Severity.WARNING,
    why="Clients match progress to a running request by its token, and report an error for any other token.",
    fix="Send progress only with the request's own _meta.progressToken, untouched, and only before the reply. Let the "
    "number rise.",
    spec="2025-11-25/basic/utilities/progress",
)
SUBSCRIPTION_ID = register(
    "wire.subscription-id",
    Severity.BREAKING,
    why="Clients match a subscription's notifications to it by this id, and wait in vain for its acknowledgement.",
    fix=f"Put the id of the listen request in _meta, under {META}subscriptionId.",
    spec=f"{_SUBSCRIPTIONS}#acknowledgment",
)
SUBSCRIPTION_ORDER = register(
    "wire.subscription-order",
    Severity.WARNING,
    why="A subscription begins with its acknowledgement, so a client may drop what comes before, or fail on it.",
    fix=f"Send {ACKNOWLEDGED} first, and only then add the listener.",
    spec=f"{_SUBSCRIPTIONS}#acknowledgment",
)
UNSUBSCRIBED = register(
    "wire.unsubscribed",
    Severity.WARNING,
    why="In 2026-07-28 a client gets only the kinds of notification that it names in subscriptions/listen.",
    fix="Keep each subscription's filter, and send on it only what the filter names.",
    spec=f"{_SUBSCRIPTIONS}#opening-a-stream",
)
UNASKED_LOG = register(
    "wire.unasked-log",
    Severity.WARNING,
    why="In 2026-07-28 each request says which log messages it wants, and one that says nothing wants none.",
    fix=f"Send notifications/message only for a request that has {META}logLevel in _meta, at or above that level.",
    spec="2026-07-28/server/utilities/logging#per-request-log-level",
)


def notification_findings(connection: Connection, notifications: Sequence[Received]) -> Iterator[Finding]:
    """Judge the well-formed notifications of one connection, in the order in which they came."""
    yield from _progress_findings(connection, _only(notifications, "notifications/progress"))
    yield from _subscription_findings(connection, _only(notifications, ACKNOWLEDGED, *_FILTERS))
    if is_modern(connection.revision):
        yield from _log_findings(connection, _only(notifications, "notifications/message"))


def _progress_findings(connection: Connection, notifications: list[Received]) -> Iterator[Finding]:
    calls = {one_line(token): call for call in connection.calls if (token := _meta(call, "progressToken")) is not None}
    reached: dict[str, float] = {}
    for message, frame in notifications:
        token, progress = one_line(message["params"]["progressToken"]), message["params"]["progress"]
        evidence = quote_at(frame.raw, "/params/progressToken")
        if token not in calls:
            text = f"progress comes with the token {visible(shorten(token, 60))}, which no request carried"
            yield PROGRESS.finding(text, key="token", evidence=evidence)
        elif progress < reached.get(token, progress):
            yield PROGRESS.finding("progress goes backwards", key="order", evidence=evidence)
        elif _was_complete(calls[token], Received(message, frame)):
            yield PROGRESS.finding("progress comes after its request's reply", key="late", evidence=evidence)
        else:
            reached[token] = progress


def _was_complete(call: Call, progress: Received) -> bool:
    """Whether the reply came first on the same stream. A task goes on after its reply."""
    if not call.answered or (isinstance(call.result, dict) and not call.result.keys().isdisjoint(("task", "taskId"))):
        return False
    reply = call.replies[0].frame
    return reply.exchange is progress.frame.exchange and reply.at < progress.frame.at


def _subscription_findings(connection: Connection, notifications: list[Received]) -> Iterator[Finding]:
    listens = [call for call in connection.calls if call.method == "subscriptions/listen"]
    acknowledged: set[Call] = set()
    for message, frame in notifications:
        method, evidence = message["method"], quote_at(frame.raw, "/method")
        named = {"id": message.get("params", {}).get("_meta", {}).get(f"{META}subscriptionId")}
        listen = next((call for call in listens if call.has_own_id(named)), None)
        if method == ACKNOWLEDGED and listen is None:
            yield SUBSCRIPTION_ID.finding("an acknowledgement does not name its listen request", evidence=evidence)
        elif method == ACKNOWLEDGED and listen:
            acknowledged.add(listen)
        elif not is_modern(connection.revision):
            continue
        elif listen is None:
            if any(call.sent_at < frame.at and _wants(call, method) for call in listens):
                yield SUBSCRIPTION_ID.finding(
                    f"{method} does not name its listen request",
                    key="notification",
                    evidence=evidence,
                    severity=Severity.WARNING,
                    causes=(SUBSCRIPTION_ID.id,),
                )
            else:
                yield UNSUBSCRIBED.finding(f"{method} comes although nothing subscribed to it", evidence=evidence)
        elif listen not in acknowledged:
            text = f"{method} comes before its subscription is acknowledged"
            causes = (SUBSCRIPTION_ID.id, "handshake.capability-unmet:subscriptions/listen")
            yield SUBSCRIPTION_ORDER.finding(text, evidence=evidence, causes=causes)
        elif not _wants(listen, method):
            yield UNSUBSCRIBED.finding(f"{method} comes on a subscription that did not ask for it", evidence=evidence)


def _wants(listen: Call, method: str) -> bool:
    return bool(listen.message["params"]["notifications"].get(_FILTERS[method]))


def _log_findings(connection: Connection, notifications: list[Received]) -> Iterator[Finding]:
    asking = [call for call in connection.calls if _meta(call, f"{META}logLevel") in LOG_LEVELS]
    for message, frame in notifications:
        level = message["params"]["level"]
        # Over stdio nothing ties a message to its request, so any earlier one may have asked for it.
        asked = [
            _meta(call, f"{META}logLevel")
            for call in asking
            if call.sent_at < frame.at and call.exchange is frame.exchange
        ]
        if not asked:
            text = "a log message comes although no request gave a log level"
        elif LOG_LEVELS.index(level) < min(map(LOG_LEVELS.index, asked)):
            text = f"a log message of the level {level} comes although the request asked for {asked[-1]} and above"
        else:
            continue
        yield UNASKED_LOG.finding(text, evidence=quote_at(frame.raw, "/method"))


def _only(notifications: Sequence[Received], *methods: str) -> list[Received]:
    return [received for received in notifications if received.message["method"] in methods]


def _meta(call: Call, key: str) -> Json:
    params = call.message.get("params")
    return params.get("_meta", {}).get(key) if isinstance(params, dict) else None
