"""A proof in words: its calls, their answers, and what is wrong with the last."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from seatrial._behaviour.probe.replies import call_text
from seatrial._behaviour.scenarios.run import StepError
from seatrial._behaviour.volatile import UUID_PATTERN, lasting_data, mask_volatile
from seatrial._calls.answers import text_of
from seatrial._calls.model import Result
from seatrial._core.excerpts import common_prefix_length, excerpt
from seatrial._core.findings import Finding
from seatrial._core.json_values import JsonObject, map_strings, one_line
from seatrial._core.text import shorten, visible

_LONGEST_ANSWER = 180
_TOKEN = r"z[qr][a-z]{8}"
_OF_TWO_CALLS = {
    "same_data": "Calls {} and {} should give the same data, and they differ.",
    "not_same_data": "Calls {} and {} should differ, and they give the same data.",
}
_OF_ONE_CALL = {
    "contains": "The last answer should have {}.",
    "not_contains": "The last answer should not have {}.",
    "matches": "The last answer should still have {}.",
}


def restated(
    found: Finding, workflow: JsonObject, error: StepError, results: Sequence[Result], renamed: Callable[[str], str]
) -> Finding:
    """The finding with its proof as evidence, the same from run to run. `renamed` fixes the run's own names."""
    uuids: dict[str, str] = {}

    def numbered(match: re.Match[str]) -> str:
        is_made_up = match[0].startswith("00000000")
        return match[0] if is_made_up else uuids.setdefault(match[0], f"<uuid {len(uuids) + 1}>")

    def plain(text: str) -> str:
        return str(mask_volatile(re.sub(UUID_PATTERN, numbered, renamed(text)), uuids=False))

    judged = error.finding if error.finding and error.finding.rule == found.rule else None  # or it only lent its test
    step, lines = workflow["steps"][-1], _planted(workflow.get("plant", {}))
    for number, result in enumerate((one for one in results if not judged or one.case.name != found.name), start=1):
        lines += (f"{number}. {plain(call_text(result.case))}", f"   {_answer(result, results, step, plain)}")
    lines.append(judged.evidence if judged else "" if error.lost_server else _verdict(step, error, results))
    lines.append(error.evidence if error.lost_server else "")
    evidence = "\n".join(map(visible, plain("\n".join(filter(None, lines))).splitlines()))
    witness = next(one.case.arguments for one in reversed(results) if one.case.name == found.name)
    message = plain((judged or found).message)
    return replace(found, message=message, evidence=evidence, witness=map_strings(witness, plain))


def _planted(plant: JsonObject) -> list[str]:
    names: dict[str, list[str]] = {}
    for path, what in plant.items():
        folder, name = os.path.split(path)
        names.setdefault(folder, []).append(f"{name} -> {what['link']}" if isinstance(what, dict) else name)
    return [f"planted in {folder}: {', '.join(own)}" for folder, own in names.items()]


def _answer(result: Result, results: Sequence[Result], step: JsonObject, plain: Callable[[str], str]) -> str:
    """An answer in one line, which keeps the place that the proof is about."""

    def line_of(one: Result) -> str:
        return plain(" ".join((text_of(one.reply) or one.complaint).split()))

    if not result.call.answered:
        return "no reply"
    text, last, focus = line_of(result), results[-1], 0
    twins = [one for one in results if (one.case.name, one.case.key) == (last.case.name, last.case.key)]
    if result in twins and lasting_data(twins[0].reply) != lasting_data(last.reply):
        focus = common_prefix_length(line_of(twins[0]), line_of(last))
    elif result is last:
        assertions = step.get("assertions", ())
        patterns = [one["value"] for one in assertions if one["condition"] == "not_matches"]
        patterns += (f"z[qr][a-z]{{4}}{token[-4:]}" for token in re.findall(_TOKEN, one_line(assertions)))
        focus = next((hit.end() for one in (*patterns, _TOKEN) if (hit := re.search(one, text))), 0)
    return f"{'fails: ' * result.failed}{excerpt(text, _LONGEST_ANSWER, focus)}"


def _verdict(step: JsonObject, error: StepError, results: Sequence[Result]) -> str:
    """What is wrong with the last step, unless its answer shows that by failing."""
    for one in step.get("assertions", ()):
        condition, value = one["condition"], one["value"]
        if condition in _OF_TWO_CALLS:
            return _OF_TWO_CALLS[condition].format(int(re.findall(r"\d+", value)[0]) + 1, len(results))
        if condition in _OF_ONE_CALL:
            return _OF_ONE_CALL[condition].format(shorten(one_line(value).replace("(?i)", ""), 200))
        if shown := re.search(value, one_line(results[-1].reply)):
            return f"The last answer should not have {one_line(shown[0])}."
    return f"{error.message[:1].upper()}{shorten(error.message[1:], 300)}." if step.get("untouched") else ""
