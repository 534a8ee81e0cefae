"""Requests that a server must turn down, each with the error code that the specification gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.rules import Rule, register
from seatrial._core.text import shorten, visible
from seatrial._health.evidence import exchange_evidence
from seatrial._health.listings import unmet
from seatrial._health.trials.server_pool import Era
from seatrial._health.trials.steps import IDS_ECHOED, UNKNOWN_METHOD, Judge, Step
from seatrial._protocol.connection import Call
from seatrial._protocol.revisions import META, METHOD_NOT_FOUND, MISSING_CAPABILITY, is_modern
from seatrial._protocol.session import Session

INVALID_PARAMS = -32602
_TASKS = f"{META}tasks"
_NO_SUCH_TASK = "00000000-0000-4000-8000-000000000000"

UNKNOWN_RESOURCE = register(
    "errors.unknown-resource",
    Severity.WARNING,
    why="A client tells a resource that is missing from one that is empty, or from a failure, by error -32602.",
    fix="Answer a URI that you do not have with error -32602. The code -32002 belongs to older revisions.",
    spec="2026-07-28/server/resources#error-handling",
)
UNKNOWN_TASK = register(
    "errors.unknown-task",
    Severity.WARNING,
    why="A client stops polling a task that has expired when it gets error -32602, and may otherwise go on for ever.",
    fix="Answer a task id or cursor that you do not know with error -32602. In 2026-07-28, answer a client that did "
    "not declare the tasks extension with -32021.",
    spec="2025-11-25/basic/utilities/tasks#protocol-errors",
)
META_UNCHECKED = register(
    "errors.meta-unchecked",
    Severity.WARNING,
    why="A server that serves such a request guesses at the client's revision and capabilities, and hides the "
    "client's fault until it meets another server.",
    fix="Answer a request whose _meta lacks protocolVersion or clientCapabilities with error -32602, over HTTP with "
    "status 400.",
    spec="2026-07-28/basic#meta",
)


def unknown_resource_findings(era: Era, call: Call) -> Iterator[Finding]:
    """Judge the reply to a read of a made-up URI. Before 2026-07-28 its error code is only advice."""
    takes_any_uri = any(str(item.get("uriTemplate")).startswith("{") for item in era.items("resourceTemplates"))
    if is_modern(call.revision) and not takes_any_uri:
        yield from _unless_refused(UNKNOWN_RESOURCE, "a resource that does not exist", call)


def task_steps(era: Era) -> Iterator[Step]:
    """Ask about a task that does not exist, with each method that the server claims."""
    session, unknown = era.session, {"taskId": _NO_SUCH_TASK}
    if is_modern(session.revision):
        if _TASKS not in _object(session.capabilities.get("extensions")):
            return
        declared = {**unknown, "_meta": {f"{META}clientCapabilities": {"extensions": {_TASKS: {}}}}}
        for method in ("tasks/get", "tasks/cancel"):
            yield _task_step(method, declared, "for an unknown task")
        bare = {**unknown, "_meta": {f"{META}clientCapabilities": {}}}
        yield _task_step("tasks/get", bare, "from a client without the tasks extension", MISSING_CAPABILITY)
        return
    claimed = _object(session.capabilities.get("tasks"))
    for method, part in (("tasks/get", "requests"), ("tasks/result", "requests"), ("tasks/cancel", "cancel")):
        if claimed.get(part) not in (None, False):
            yield _task_step(method, unknown, "for an unknown task")
    if claimed.get("list") not in (None, False):
        yield _task_step("tasks/list", {"cursor": "seatrial-no-such-cursor"}, "with a cursor that it never gave")


def _task_step(method: str, params: JsonObject, how: str, code: int = INVALID_PARAMS) -> Step:
    def send(session: Session) -> list[Call]:
        headers = {"mcp-name": _NO_SUCH_TASK} if is_modern(session.revision) else None
        return [session.connection.send(method, params, headers=headers)]

    def judge(calls: list[Call]) -> Iterator[Finding]:
        call = calls[0]
        if _code(call) == METHOD_NOT_FOUND:
            yield unmet("tasks", call)
        elif not (call.outcome == "result" and _object(call.result).get("tasks") == []):  # no task, so no page to miss
            yield from _unless_refused(UNKNOWN_TASK, f"{method} {how}", call, code)

    return Step("tasks", f"{method} {how}", send, judge=judge, group=UNKNOWN_METHOD, needs=("tasks",))


def missing_meta_steps(era: Era, on_failure: Rule) -> Iterator[Step]:
    """Leave out what 2026-07-28 requires in `_meta`. `on_failure` is the rule for a crash or a hang."""
    if not is_modern(era.session.revision):
        return
    # Over stdio, a request that names no revision may be a legacy one, unless only 2026-07-28 has its method.
    method = "server/discover" if era.session.connection.transport.name == "stdio" else era.liveness_method
    for what, send, is_strict in (
        ("clientCapabilities", send_without(era.liveness_method, "clientCapabilities", garbled=True), True),
        ("protocolVersion", send_without(method, "protocolVersion", garbled=True), False),
        ("_meta", send_without(method, "protocolVersion", "clientCapabilities", "clientInfo", garbled=True), False),
    ):
        what = f"a request without {what}"
        judge = _judge_missing_meta(what, is_strict=is_strict)
        yield Step("meta", what, send, on_failure, judge, group="meta", needs=(IDS_ECHOED,))


def send_without(method: str, *fields: str, garbled: bool = False) -> Callable[[Session], list[Call]]:
    """A sender of a 2026-07-28 request whose `_meta` lacks these fields."""

    def send(session: Session) -> list[Call]:
        connection, unwanted = session.connection, [META + field for field in fields]
        meta = {
            key: value for key, value in session.handshake.message["params"]["_meta"].items() if key not in unwanted
        }
        headers = {"mcp-protocol-version": session.revision, "mcp-method": method}
        connection.revision = None  # or the connection would fill the fields in
        try:
            call = connection.send(method, {"_meta": meta} if meta else {}, headers=headers)
        finally:
            connection.revision = session.revision
        call.garbled = garbled
        return [call]

    return send


def _judge_missing_meta(what: str, *, is_strict: bool) -> Judge:
    """Without `is_strict` any error will do, since a request with no revision is at fault in several ways."""

    def judge(calls: list[Call]) -> Iterator[Finding]:
        call = calls[0]
        call.aside = True
        if call.outcome == "result" or (is_strict and _code(call) != INVALID_PARAMS):
            yield from _unless_refused(META_UNCHECKED, what, call)
        elif _code(call) == INVALID_PARAMS and call.exchange and call.exchange.status != 400:
            message = f"{what} gets error {INVALID_PARAMS} with {call.exchange.status_line}, not 400"
            yield META_UNCHECKED.finding(message, evidence=exchange_evidence(call))

    return judge


def _unless_refused(rule: Rule, what: str, call: Call, code: int = INVALID_PARAMS) -> Iterator[Finding]:
    if _code(call) == code:
        return
    call.aside = True  # so that no general rule reports the same reply
    if call.outcome == "error":
        got = f"error {visible(shorten(one_line(_code(call)), 20))}"
    else:
        got = "empty contents" if _object(call.result).get("contents") == [] else "a result"
    message = f"{what} gets {got}, not error {code}"
    yield rule.finding(message, evidence=exchange_evidence(call), causes=("wire.envelope:/error",))


def _code(call: Call) -> Json:
    return (call.error or {}).get("code")


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}
