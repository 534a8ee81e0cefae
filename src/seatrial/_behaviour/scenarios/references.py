"""Values that a step takes from an earlier one, as in `$steps[0].result.ids[0]`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from seatrial._behaviour.assertions import Answer
from seatrial._behaviour.paths import AnswerPath
from seatrial._behaviour.requests import NoAnswerError
from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json, one_line
from seatrial._core.text import shorten
from seatrial._core.yaml_nodes import Node

_FORM = 'Write it as in "$steps[0].result.id", with the number or the id of an earlier step.'
# Inside a longer text, a bare reference ends with its last word or bracket. Braces end one anywhere.
_INSIDE = r"\$\{(steps\[[^\]]+\]\.[^{}]+)\}|\$(steps\[[^\]]+\]\.(?:result|response|text|rows)\b(?:\.\w+|\[[^\]]+\])*)"
_NEAR_MISS = r"(?:\$\{?|\{\{ ?\$?)steps?(?:\[[^\]]+\]|\.[\w-]+)\.(?:result|response|text|rows)\b"


class Reference(NamedTuple):
    step: int
    path: AnswerPath


def is_reference(text: str) -> bool:
    return text.startswith("$steps[")


def _parsed(text: str, ids: Sequence[str]) -> Reference:
    """The reference that a text holds. `ids` are those of the earlier steps, in order."""
    match = re.fullmatch(r"\$steps\[([^\]]+)\]\.(result|response|text|rows)((?:[.\[].*)?)", text)
    if match is None:
        raise UsageError(f"{shorten(text, 80)!r} is not a reference to a step", hint=_FORM)
    steps = {id: index for index, id in enumerate(ids)} | {str(index): index for index in range(len(ids))}
    if match[1] not in steps:
        raise UsageError(f"$steps[{match[1]}] is not an earlier step", hint=f"The first step is $steps[0]. {_FORM}")
    return Reference(steps[match[1]], AnswerPath(f"${match[2].removeprefix('result')}{match[3]}"))


def _is_one_reference(text: str) -> bool:
    """Whether a text can only be meant as a reference, since what follows its plain part is more of a path."""
    start = re.match(_INSIDE, text)
    return is_reference(text) and (start is None or bool(re.match(r"\[|\.\S", text[start.end() :])))


def _reference_in(match: re.Match[str]) -> str:
    return f"${match[1] or match[2]}"


def check_references(node: Node, ids: Sequence[str]) -> None:
    def check(scalar: Node) -> str:
        text = scalar.text(lenient=True)
        try:
            for match in re.finditer(_INSIDE, text):
                _parsed(_reference_in(match), ids)
            if _is_one_reference(text):
                _parsed(text, ids)
            if re.search(_NEAR_MISS, re.sub(_INSIDE, "", text)):
                raise UsageError(f"{shorten(text, 80)!r} would be sent as it is, since it is no reference", hint=_FORM)
        except UsageError as error:
            raise scalar.error(error.message, hint=error.hint) from None
        return text

    node.map_scalars(check)


def resolved(
    value: Json, ids: Sequence[str], answers: Sequence[Answer | None], fill: Callable[[str], str] = str
) -> Json:
    """A copy with each reference replaced by what it finds. Raises NoAnswerError if one finds nothing.

    `fill` changes the text that was written around the references, and never what they find, which is the server's.
    """
    if isinstance(value, dict):
        return {fill(key): resolved(child, ids, answers, fill) for key, child in value.items()}
    if isinstance(value, list):
        return [resolved(child, ids, answers, fill) for child in value]
    if not isinstance(value, str):
        return value
    if _is_one_reference(value):
        return _found(value, ids, answers)
    if is_reference(value):
        # A key may hold spaces or dashes, so the whole text is first tried as one reference.
        with contextlib.suppress(UsageError, NoAnswerError):
            return _found(value, ids, answers)
    if whole := re.fullmatch(_INSIDE, value):
        return _found(_reference_in(whole), ids, answers)

    text, end = "", 0
    for match in re.finditer(_INSIDE, value):
        found = _found(_reference_in(match), ids, answers)
        text += fill(value[end : match.start()]) + (found if isinstance(found, str) else one_line(found))
        end = match.end()
    return text + fill(value[end:])


def _found(value: str, ids: Sequence[str], answers: Sequence[Answer | None]) -> Json:
    step, path = _parsed(value, ids)
    answer = answers[step]
    if answer is None:
        raise NoAnswerError(f"{value} needs step {step + 1}, which failed")
    if path.is_whole and path.root == "payload":
        return answer.forms()[-1 if answer.method == "tools/call" else 0]  # the text, which no SDK has wrapped
    matches = answer.find(path)
    if not matches:
        evidence = f"step {step + 1} answered: {shorten(one_line(answer.forms()[0]), 400)}"
        raise NoAnswerError(f"{value} finds nothing", evidence=evidence)
    return matches[0].value if path.is_single else [match.value for match in matches]
