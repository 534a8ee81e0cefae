"""Holding a workflow's calls to a tool's own promises, and to the probe's rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from seatrial._behaviour.probe.faults import result_faults
from seatrial._behaviour.probe.leaks import possible_leaks
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.replies import Replies
from seatrial._behaviour.probe.verdicts import suspicions
from seatrial._behaviour.requests import NoAnswerError, Replayer
from seatrial._behaviour.scenarios.file import Promise
from seatrial._calls.folders import Folders
from seatrial._calls.model import Case, Result
from seatrial._calls.paging import walk_pages
from seatrial._calls.permissions import hints_of, is_read_only
from seatrial._calls.planner import Subject, signature_of
from seatrial._core.findings import Finding
from seatrial._core.json_values import ABSENT, JsonObject
from seatrial._core.rules import judge, registered_rules
from seatrial._core.text import suggestion


def is_promised(promise: Promise, tool: JsonObject, arguments: JsonObject) -> bool:
    if promise == "inputSchema":
        return signature_of(tool).accepts(arguments)
    return (
        is_read_only(tool)
        if promise == "readOnlyHint"
        else hints_of(tool).get(promise) is (promise == "idempotentHint")
    )


def with_schema_types(arguments: JsonObject, written: JsonObject, tool: JsonObject) -> JsonObject:
    """The arguments, with each value that was taken from `rows` in its parameter's type. Prose has only strings."""
    signature = signature_of(tool)
    for parameter in signature.parameters:
        reference, value = parameter.item_in(written), parameter.item_in(arguments)
        if isinstance(reference, str) and "].rows[" in reference and value is not ABSENT:
            whole, typed = parameter.value_in(arguments), parameter.converted(value)
            rest = whole[1:] if parameter.is_list and isinstance(whole, list) else []
            arguments = signature.changed(arguments, parameter, [*typed, *rest] if rest else typed)
    return arguments


def finding_in(rule: str, results: Sequence[Result], replayer: Replayer) -> Finding | None:
    """What a rule finds in the calls to the last one's tool. A rule for pages or for `arguments` makes more calls."""
    known = [id for id in registered_rules() if id.startswith(("response.", "results."))]
    last = results[-1].case
    if rule not in known or last.kind != "tool":
        hint = suggestion(rule, known, "rules") if last.kind == "tool" else "Use it on a step that calls a tool."
        raise NoAnswerError(f"free_of cannot apply {rule!r} here", hint=hint)
    tool = replayer.snapshot.tools[last.name]
    seen = Observation(Subject("tool", last.name, tool, signature_of(tool), (last,)))
    for result in results:
        # The same call may have ended otherwise on an earlier state, and the rules would take that for a flake.
        is_outdated = result.case.key == last.key and result is not results[-1]
        if (result.case.kind, result.case.name) == (last.kind, last.name) and not is_outdated:
            seen.add(result)

    def send(case: Case) -> Result | None:
        result = replayer.runner.run(replace(case, purpose=last.purpose))
        return result if result.sent is not None else None

    if rule == "response.arguments-required" and (bare := send(replace(last, bare=True))):
        seen.add(bare)
    walk = walk_pages(seen.subject, last, send) if rule.startswith("response.page") else None
    server = replayer.runner.session.connection.transport.server
    replies = Replies(seen, Folders(""), possible_leaks(server), replayer.snapshot.tools)
    found = [one.reporting(evidence) for one, evidence in suspicions(replies)]
    return next((one for one in (*found, *result_faults(replies), *judge(walk)) if one.rule == rule), None)
