"""Calling a golden's tool, and judging what comes back."""

from __future__ import annotations

from seatrial._behaviour.golden.differences import mismatch
from seatrial._behaviour.golden.model import Golden
from seatrial._behaviour.requests import NoAnswerError, Replayer, Request, variables_in
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, map_strings, one_line
from seatrial._core.rules import register
from seatrial._core.secrets import Secrets
from seatrial._core.text import count, shorten

MISMATCH = register(
    "golden.mismatch",
    Severity.BREAKING,
    why="The same call no longer gives the answer that was saved, so what reads it may break.",
    fix="If the new answer is right, take it with `seatrial golden compare --update`; if a part varies, --allow it.",
)
NOT_RUN = register(
    "golden.not-run",
    Severity.BREAKING,
    why="The tool is gone, or the server crashed, hung or refused the call, so there is no answer to compare.",
    fix="Fix the cause, or remove the golden with `seatrial golden delete`.",
)

_SHORTEST_VARIABLE = 8  # a shorter value may be any part of an answer by chance


def result_for(golden: Golden, replayer: Replayer, secrets: Secrets, *, afresh: bool = False) -> JsonObject:
    """The result with nothing in it of this machine's secrets and variables. Raises NoAnswerError."""
    replayer.declare(golden.capabilities)
    answer = replayer.ask(Request("tool", golden.tool, golden.args), afresh=afresh)
    if answer.is_error and "error" in answer.response and "content" not in answer.response:
        code = one_line(answer.response["error"].get("code"))
        raise NoAnswerError(f"the server refused the call with error {code}: {shorten(answer.text)}")
    result = replayer.start_values.restore(answer.response)
    for name, value in sorted(variables_in(golden.args).items(), key=lambda entry: -len(entry[1])):
        if len(value) >= _SHORTEST_VARIABLE:
            result = _replacing(result, value, f"${{env:{name}}}")
    masked: JsonObject = secrets.mask_contract(result)
    return masked


def _replacing(result: JsonObject, value: str, placeholder: str) -> JsonObject:
    in_json = one_line(value)[1:-1]
    replaced: JsonObject = map_strings(
        result, lambda text: text.replace(in_json, placeholder).replace(value, placeholder)
    )
    return replaced


def mismatch_finding(golden: Golden, result: JsonObject, source: str) -> Finding | None:
    found = mismatch(golden, result)
    if found is None:
        return None
    first, *others = found.differences
    message = f"{first}, and {count(len(others), 'more difference')}" if others else first
    evidence = f"{_heading(golden, source)}\n{found.diff}"
    return MISMATCH.finding(message, kind="tool", name=golden.tool, key=golden.call_id, evidence=evidence)


def not_run_finding(golden: Golden, error: NoAnswerError, source: str) -> Finding:
    evidence = f"{_heading(golden, source)}\n{error.evidence}".rstrip()
    return NOT_RUN.finding(
        error.message, kind="tool", name=golden.tool, key=golden.call_id, evidence=evidence, fix=error.hint
    )


def _heading(golden: Golden, source: str) -> str:
    return f"{source} ({golden.mode}), called with {shorten(one_line(golden.args), 300)}"
