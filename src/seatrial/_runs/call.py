"""The call run: one call to one tool, as the user wrote it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from seatrial._calls.model import Case, Ending, Purpose, Result
from seatrial._calls.runner import Runner
from seatrial._calls.settings import ProbeSettings
from seatrial._calls.typed_arguments import with_typed
from seatrial._config.targets import Target
from seatrial._core.errors import ServerError, UsageError
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.text import suggestion
from seatrial._protocol.answers import DECLINED
from seatrial._protocol.session import Session, failure_of
from seatrial._runs.masking import masked
from seatrial._schema.validation import SchemaError, violations
from seatrial._snapshot.capture import Settling, list_everything, require_whole

_MOST_WARNINGS = 5


class Answer(NamedTuple):
    """A tool's reply, with secrets masked. It has either a result or a JSON-RPC error."""

    result: JsonObject | None
    error: JsonObject | None
    failed: bool


@masked
def run_call(
    target: Target, name: str, arguments: JsonObject, pairs: Sequence[tuple[str, str]], warn: Callable[[str], None]
) -> Answer:
    """Call a listed tool, read-only or not. Arguments that its schema refuses are sent too, after a warning."""
    with target.connector() as connector:
        session = connector.connect()
        tool = _tool_named(session, name, Settling(target.settings.settle_seconds))
        arguments = with_typed(arguments, pairs, tool.get("inputSchema") or {})
        for problem in _problems(tool.get("inputSchema"), arguments):
            warn(f"the arguments do not fit the input schema{problem}")
        runner = Runner(connector, session, target.config.section("probe", ProbeSettings).leave)
        result = runner.run(Case(name, arguments, Purpose.WRITTEN))
        if result.sent is None:
            raise runner.gone or ServerError(f"{name} {result.reason}")
        if result.ending is not Ending.RPC_ERROR and (failure := failure_of(result.call)):
            raise failure
    if any(question.get("result") == DECLINED for question in result.call.asked):
        warn(f"the tool asked the user, and was declined; a form takes its answers from probe.tools.{name}.answers")
    for remark in _remarks(tool, result):
        warn(remark)
    reply = target.secrets.mask_contract(result.reply)
    if result.ending is Ending.RPC_ERROR:
        return Answer(None, reply, failed=True)
    return Answer(reply, None, failed=not result.claims_success)


def _tool_named(session: Session, name: str, settling: Settling) -> JsonObject:
    listings = list_everything(session, resources=False, settling=settling)
    require_whole(session, {key: listing for key, listing in listings.items() if key == "tools"})
    tools = session.connection.tools
    if name not in tools:
        raise UsageError(f"the server has no tool {name!r}", hint=suggestion(name, tools, "tools"))
    return tools[name]


def _remarks(tool: JsonObject, result: Result) -> list[str]:
    """What a client would hold against an answer that claims success."""
    if result.ending is Ending.UNMARKED_ERROR:
        return ["the answer reads as a failure, but is not marked with isError"]
    if not result.succeeded or tool.get("outputSchema") is None:
        return []
    if (structured := result.reply.get("structuredContent")) is None:
        return ["the tool has an output schema, but the answer has no structuredContent"]
    return [f"the answer does not fit the output schema{one}" for one in _problems(tool["outputSchema"], structured)]


def _problems(schema: Json, value: Json) -> list[str]:
    with contextlib.suppress(SchemaError):  # which is for `vet` to report
        found = violations(schema, value)[:_MOST_WARNINGS]
        return [f"{f' at {one.pointer}' if one.pointer else ''}: {one.message}" for one in found]
    return []
