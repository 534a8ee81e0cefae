"""Values that a step takes from an earlier one, as in `$steps[0].result.ids[0]`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from seatrial._behaviour.assertions import Answer
from seatrial._behaviour.paths import AnswerPath
from seatrial._behaviour.requests import NoAnswerError
from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json, one_line
from seatrial._core.text import shorten
from seatrial._core.yaml_nodes import Node

_FORM = 'Write it as in "$steps[0].result.id", with the number or the id of an earlier step.'
_NEAR_MISS = r"(?:\$\{?|\{\{ ?\$?)steps?(?:\[[^\]]+\]|\.[\w-]+)\.(?:result|response|text)\b"


class Reference(NamedTuple):
    step: int
    path: AnswerPath


def is_reference(text: str) -> bool:
    return text.startswith("$steps[")


def _parsed(text: str, ids: Sequence[str]) -> Reference:
    """The reference that a text holds. `ids` are those of the earlier steps, in order."""
    match = re.fullmatch(r"\$steps\[([^\]]+)\]\.(result|response|text)((?:[.\[].*)?)", text)
    if match is None:
        raise UsageError(f"{shorten(text, 80)!r} is not a reference to a step", hint=_FORM)
    steps = {id: index for index, id in enumerate(ids)} | {str(index): index for index in range(len(ids))}
    if match[1] not in steps:
        raise UsageError(f"$steps[{match[1]}] is not an earlier step", hint=f"Steps count from 0. {_FORM}")
    return Reference(steps[match[1]], AnswerPath(f"${match[2].removeprefix('result')}{match[3]}"))


def check_references(node: Node, ids: Sequence[str]) -> None:
    def check(scalar: Node) -> str:
        text = scalar.text(lenient=True)
        try:
            if is_reference(text):
                _parsed(text, ids)
            elif re.search(_NEAR_MISS, text):
                message = f"{shorten(text, 80)!r} would be sent as it is, since a reference must be the whole text"
                raise UsageError(message, hint=_FORM)
        except UsageError as error:
            raise scalar.error(error.message, hint=error.hint) from None
        return text

    node.map_scalars(check)


def resolved(value: Json, ids: Sequence[str], answers: Sequence[Answer | None]) -> Json:
    """A copy with each reference replaced by what it finds. Raises NoAnswerError if one finds nothing."""
    if isinstance(value, dict):
        return {key: resolved(child, ids, answers) for key, child in value.items()}
    if isinstance(value, list):
        return [resolved(child, ids, answers) for child in value]
    if not isinstance(value, str) or not is_reference(value):
        return value
    step, path = _parsed(value, ids)
    answer = answers[step]
    if answer is None:
        raise NoAnswerError(f"{value} needs step {step}, which failed")
    if path.is_whole and path.root == "payload":
        return answer.forms()[-1 if answer.method == "tools/call" else 0]  # the text, which no SDK has wrapped
    matches = answer.find(path)
    if not matches:
        evidence = f"step {step} answered: {shorten(one_line(answer.forms()[0]), 400)}"
        raise NoAnswerError(f"{value} finds nothing", evidence=evidence)
    return matches[0].value if path.is_single else [match.value for match in matches]
