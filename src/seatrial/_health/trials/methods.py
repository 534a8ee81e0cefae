"""The well-formed requests and notifications that clients send, besides tool calls."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.rules import register
from seatrial._health.evidence import exchange_evidence
from seatrial._health.listings import UNMET, undeclared_findings, unmet
from seatrial._health.notifications import ACKNOWLEDGED
from seatrial._health.trials.refusals import send_without, task_steps, unknown_resource_findings
from seatrial._health.trials.server_pool import Era
from seatrial._health.trials.steps import IDS_ECHOED, UNKNOWN_METHOD, Judge, Step, must_succeed
from seatrial._health.trials.waiting import wait_for
from seatrial._protocol.connection import Call, encode
from seatrial._protocol.revisions import METHOD_NOT_FOUND, is_modern
from seatrial._protocol.session import LISTS, Session

_LISTEN_WAIT = 6.0

METHOD_ACCEPTED = register(
    "errors.unknown-method-accepted",
    Severity.WARNING,
    why="A client takes a result for a method that the server lacks as support for it, and then cannot read it.",
    fix="Answer an unknown method with error -32601.",
    spec="2025-11-25/basic#responses",
)
PING = register(
    "wire.ping",
    Severity.BREAKING,
    why="Clients that ping to keep a connection alive restart the server when the ping fails.",
    fix="Answer ping with an empty result.",
    spec="2025-11-25/basic/utilities/ping",
)
REQUEST_META = register(
    "wire.request-meta",
    Severity.BREAKING,
    why="Clients put progress tokens, trace context and keys of their own in _meta, on any request.",
    fix="Accept params and _meta on every request, and ignore the keys that you do not know.",
    spec="2025-11-25/basic#meta",
)
NOTIFICATION = register(
    "wire.notification",
    Severity.BREAKING,
    why="Clients send notifications at any time, a cancellation whenever the user presses Escape.",
    fix="Ignore a notification that you do not know, or that names a finished request. An old SDK may need an upgrade.",
    spec="2025-11-25/basic/utilities/cancellation",
)


def send_request(method: str, params: Json = None) -> Callable[[Session], list[Call]]:
    return lambda session: [session.connection.send(method, params)]


def method_steps(era: Era) -> Iterator[Step]:
    session = era.session
    yield Step(
        UNKNOWN_METHOD, "an unknown method", send_request("seatrial/unknown", {}), judge=_refused, group=UNKNOWN_METHOD
    )
    if not is_modern(session.revision):
        yield Step("", "ping", send_request("ping"), PING, _judge_ping, group=UNKNOWN_METHOD)
    else:
        ping = Step("removed", "ping", send_request("ping"), judge=_judge_removed, group=UNKNOWN_METHOD)
        yield ping._replace(needs=(METHOD_ACCEPTED.id,))
    for key, (method, capability) in LISTS.items():
        if key not in era.listings and not session.declares(capability):
            yield Step(method, method, send_request(method), judge=_undeclared(session, key), group=UNKNOWN_METHOD)
    yield from _capability_steps(era)
    meta = {"progressToken": "seatrial-1", "traceparent": f"00-{'1' * 32}-{'1' * 16}-00", "invalid.seatrial/note": {}}
    for key, what, params in (("empty", "empty params", {}), ("meta", "a progress token in _meta", {"_meta": meta})):
        what, pointer = f"a request with {what}", "/params/_meta/progressToken"
        send, judge = send_request(era.liveness_method, params), must_succeed(REQUEST_META, key, what, pointer)
        yield Step(key, what, send, REQUEST_META, judge, group="params", pointer=pointer)
    if is_modern(session.revision):
        send = send_without(era.liveness_method, "clientInfo")
        step = Step("client-info", "a request without clientInfo", send, REQUEST_META, _judge_nameless, group="params")
        yield step._replace(severity=Severity.WARNING, needs=("empty", "meta"))


def notification_steps(era: Era) -> Iterator[Step]:
    def cancel_finished(session: Session) -> list[Call]:
        finished = [call for call in session.connection.calls if call.answered and call.method != "initialize"]
        return _send_notification(
            "notifications/cancelled",
            _cancellation((finished[-1] if finished else session.connection.request(era.liveness_method)).id),
        )(session)

    def cancel_running(session: Session) -> list[Call]:
        cancel_after(session.connection.send(era.liveness_method))
        return []

    def step(key: str, what: str, send: Callable[[Session], list[Call]], group: str = "") -> Step:
        return Step(key, what, send, NOTIFICATION, group=group or key)

    modern = is_modern(era.session.revision)
    if modern and era.session.connection.transport.name != "stdio":
        return  # there a client cancels by hanging up, and has no notification to send
    yield step("cancelled", "the cancellation of a finished request", cancel_finished)
    yield step(
        "cancelled",
        "the cancellation of an unknown request",
        _send_notification("notifications/cancelled", _cancellation("x")),
    )
    yield step("cancelled", "the cancellation of a request in flight", cancel_running)._replace(needs=(IDS_ECHOED,))
    if not modern:
        yield step(
            "roots", "notifications/roots/list_changed", _send_notification("notifications/roots/list_changed"), "other"
        )
        progress = {"progressToken": "seatrial-2", "progress": 1}
        yield step(
            "progress", "notifications/progress", _send_notification("notifications/progress", progress), "other"
        )
    yield step("unknown", "an unknown notification", _send_notification("notifications/seatrial/unknown", {}), "other")


def cancel_after(call: Call, delay: float = 0.0) -> None:
    """Cancel a request after `delay`. It may then get one reply or none."""
    call.aside = True
    call.connection.wait_until(lambda: call.answered, delay)
    _cancel(call)


def _cancel(call: Call) -> None:
    if call.exchange is not None and is_modern(call.revision):
        call.exchange.cancel()
    else:
        call.connection.notify("notifications/cancelled", _cancellation(call.id))


def _cancellation(request: Json) -> JsonObject:
    return {"requestId": request, "reason": "The user cancelled"}


def _send_notification(method: str, params: Json = None) -> Callable[[Session], list[Call]]:
    def send(session: Session) -> list[Call]:
        session.connection.notify(method, params)
        return []

    return send


def _capability_steps(era: Era) -> Iterator[Step]:
    """Steps for the methods that the capabilities imply. They name nothing real, so nothing is read or run."""
    session, modern = era.session, is_modern(era.session.revision)
    prompts, resources = era.items("prompts"), era.items("resources") + era.items("resourceTemplates")
    unknown = {"uri": "seatrial://no-such-resource"}

    def step(capability: str, method: str, params: Json, what: str = "") -> Step:
        judge = _implemented(capability)
        return Step(method, what or method, send_request(method, params), judge=judge, group=UNKNOWN_METHOD)

    if session.declares("logging") and not modern:
        yield step("logging", "logging/setLevel", {"level": "info"})
    if prompts:
        yield step("prompts", "prompts/get", {"name": "seatrial_no_such_prompt"}, "an unknown prompt")
    if resources or (modern and session.declares("resources")):

        def judge_read(calls: list[Call]) -> Iterable[Finding]:
            if lacking := list(_implemented("resources")(calls)):
                return lacking if resources else []
            return unknown_resource_findings(era, calls[0])

        yield step("resources", "resources/read", unknown, "an unknown resource")._replace(judge=judge_read)
    if _flag(session, "resources", "subscribe") and not modern:
        yield step("resources.subscribe", "resources/subscribe", unknown)
        yield step("resources.subscribe", "resources/unsubscribe", unknown)._replace(needs=("resources/subscribe",))
    if session.declares("completions"):
        reference = {"type": "ref/prompt", "name": "seatrial_no_such_prompt"}
        yield step("completions", "completion/complete", {"ref": reference, "argument": {"name": "a", "value": ""}})
    yield from task_steps(era)
    changing = [kind for kind in ("tools", "prompts", "resources") if _flag(session, kind, "listChanged")]
    if modern and changing:
        # One kind is left out, to see that the filter is kept.
        yield _listen_step({f"{kind}ListChanged": True for kind in changing[:-1] or changing})


def _flag(session: Session, capability: str, name: str) -> bool:
    declared = session.capabilities.get(capability)
    return isinstance(declared, dict) and declared.get(name) is True


def _listen_step(wanted: JsonObject) -> Step:
    refusals: list[Finding] = []

    def listen(session: Session) -> list[Call]:
        connection, seen = session.connection, len(session.connection.incoming)
        call = connection.send("subscriptions/listen", {"notifications": wanted})
        call.aside = True

        def acknowledged() -> bool:
            return any(received.message["method"] == ACKNOWLEDGED for received in connection.incoming[seen:])

        wait_for(connection, lambda: acknowledged() or connection.is_over(call), min(_LISTEN_WAIT, connection.timeout))
        refusals.clear()
        if call.outcome == "error":
            refusals.append(unmet("listChanged", call, Severity.BREAKING))
        elif not acknowledged():
            message = "the server declares listChanged, but does not acknowledge subscriptions/listen"
            evidence = f"sent: {encode(call.message).decode()}"
            refusals.append(UNMET.finding(message, key=call.method, evidence=evidence, severity=Severity.BREAKING))
        if not call.answered:
            _cancel(call)
        return []

    return Step("subscriptions/listen", "subscriptions/listen", listen, judge=lambda _: refusals, group=UNKNOWN_METHOD)


def _implemented(capability: str) -> Judge:
    def judge(calls: list[Call]) -> Iterator[Finding]:
        error = calls[0].error or {}
        # Some servers use the code for an unknown prompt or resource too, and then say so.
        about_the_item = re.search(r"no.such|(prompt|resource)\b(?!/)", str(error.get("message")), re.IGNORECASE)
        if error.get("code") == METHOD_NOT_FOUND and not about_the_item:
            yield unmet(capability, calls[0])

    return judge


def _undeclared(session: Session, key: str) -> Judge:
    def judge(calls: list[Call]) -> Iterator[Finding]:
        calls[0].aside = True  # no client relies on a list that was not declared
        items = calls[0].result.get(key) if isinstance(calls[0].result, dict) else None
        return undeclared_findings(session, key, items if isinstance(items, list) else [])

    return judge


def _refused(calls: list[Call]) -> Iterator[Finding]:
    if calls[0].outcome == "result":
        calls[0].aside = True
        yield METHOD_ACCEPTED.finding("an unknown method gets a result", evidence=exchange_evidence(calls[0]))


def _judge_ping(calls: list[Call]) -> Iterator[Finding]:
    if calls[0].outcome == "error":
        yield PING.finding("ping gets an error", evidence=exchange_evidence(calls[0]), severity=Severity.WARNING)


def _judge_removed(calls: list[Call]) -> Iterator[Finding]:
    if calls[0].outcome == "result":
        calls[0].aside = True
        message = f"{calls[0].method} gets a result in {calls[0].revision}, which has no such method"
        evidence = exchange_evidence(calls[0])
        yield METHOD_ACCEPTED.finding(message, key="removed", evidence=evidence, severity=Severity.INFO)


def _judge_nameless(calls: list[Call]) -> Iterator[Finding]:
    if calls[0].outcome == "error":
        yield REQUEST_META.finding(
            "a request without clientInfo is refused, although that field is optional",
            key="client-info",
            evidence=exchange_evidence(calls[0]),
            fix="Require only protocolVersion and clientCapabilities in _meta.",
            severity=Severity.WARNING,
        )
