"""The useful calls as scenarios. They will run unattended, so only what is safe and seen to repeat is kept."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from seatrial._calls.answers import payload_of
from seatrial._calls.model import Case, Purpose
from seatrial._calls.permissions import is_read_only
from seatrial._calls.runner import Runner
from seatrial._core.json_values import Json, JsonObject, json_type, one_line
from seatrial._core.secrets import MASK, Secrets
from seatrial._core.text import count
from seatrial._explore.record import Attempt, Exploration

TAG = "explored"

_MOST_ASSERTIONS = 8
_LONGEST_ARGUMENTS = 2_000


def confirmed_scenarios(
    record: Exploration, results: Sequence[tuple[Attempt, Json]], runner: Runner, *, scratch: str, secrets: Secrets
) -> list[JsonObject]:
    """Scenarios for the useful calls that end the same way again on a fresh start, as `check` will make them."""
    candidates = list(_candidates(record, results, scratch, secrets))
    if candidates:
        runner.restart()
    scenarios = []
    for first, first_result in candidates:
        again = runner.run(Case(first.tool, first.arguments, Purpose.PROPOSED))
        if runner.gone:
            raise runner.gone
        if not (again.sent and again.sent.answered) or again.claims_success != (first.outcome == "ok"):
            continue
        scenario: JsonObject = {"tool": first.tool, "description": first.why, "args": first.arguments}
        if first.outcome == "ok":
            scenario["assertions"] = _assertions(*map(payload_of, secrets.mask_json([first_result, again.reply])))
        else:
            scenario["expect"] = "error"
        scenarios.append({key: value for key, value in (*scenario.items(), ("tags", [TAG])) if value})
    if differing := len(candidates) - len(scenarios):
        record.note(f"{count(differing, 'call')} ended differently after a fresh start, and became no scenario.")
    return scenarios


def _candidates(
    record: Exploration, results: Sequence[tuple[Attempt, Json]], scratch: str, secrets: Secrets
) -> Iterator[tuple[Attempt, Json]]:
    useful: list[Attempt] = []
    for name in record.snapshot.tools:
        examples = record.examples(name)
        # If no call worked, an error on valid arguments may be a service that is down, and is nothing to insist on.
        useful += examples + [call for call in record.errors(name) if examples or call.fits_schema is False]
    written: set[str] = set()
    for attempt, result in results:
        text = one_line(attempt.arguments)
        if not is_read_only(record.snapshot.tools[attempt.tool]):
            written |= _words([attempt.arguments, payload_of(result)])
        elif any(attempt is call for call in useful) and written.isdisjoint(_words(attempt.arguments)):
            # A scenario would expand `${env:...}` and `$steps[...]`, and so send what the guard never saw.
            is_literal = not any(mark in text for mark in ("${env:", "$steps[", MASK, one_line(scratch)[1:-1]))
            if (
                is_literal
                and len(text) <= _LONGEST_ARGUMENTS
                and secrets.mask(text + attempt.why) == text + attempt.why
            ):
                yield attempt, result


def _words(value: Json) -> set[str]:
    """The names and numbers by which a later call could refer to what an earlier one wrote."""
    if isinstance(value, dict | list):
        return set().union(*map(_words, value.values() if isinstance(value, dict) else value))
    return set() if isinstance(value, bool | None) else set(re.findall(r"\w+", str(value).lower()))


def _assertions(first: Json, second: Json) -> list[JsonObject]:
    """The shape that both answers share. Their values may be live data, and goldens are there to pin those."""
    if isinstance(first, dict) and isinstance(second, dict):
        named = {key: _type_of(first[key], second.get(key)) for key in first if re.fullmatch(r"[A-Za-z_]+", key)}
        typed = [{"path": f"$.{key}", "condition": "type", "value": kind} for key, kind in named.items() if kind]
        if typed:
            return typed[:_MOST_ASSERTIONS]
    if (kind := _type_of(first, second)) in ("object", "array"):
        return [{"path": "$", "condition": "type", "value": kind}]
    return [{"path": "$text", "condition": "truthy"}] if kind == "string" and first and second else []


def _type_of(first: Json, second: Json) -> str | None:
    kinds = {json_type(value).replace("integer", "number") for value in (first, second)}
    return kinds.pop() if len(kinds) == 1 and first is not None else None
