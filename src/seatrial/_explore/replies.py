"""Reading a model's JSON, which may be anything. Each reader gives None for a reply that is of no use."""

from __future__ import annotations

from typing import NamedTuple

from seatrial._calls.answers import parsed
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.text import shorten
from seatrial._explore.record import Interpretation

_MOST_ITEMS = 10
_LONGEST_NAME = 256


class Proposal(NamedTuple):
    tool: str
    arguments: JsonObject
    why: str


def read_proposals(value: Json) -> list[Proposal] | None:
    """The calls that a reply proposes. An empty list means that the model wants no more."""
    items = _unwrapped(value.get("calls", [value])) if isinstance(value, dict) else value
    if not isinstance(items, list):
        return None
    proposals = [proposal for item in items[:_MOST_ITEMS] if (proposal := _proposal(item))]
    return proposals if proposals or not items else None


def _proposal(item: Json) -> Proposal | None:
    if not isinstance(item, dict):
        return None
    tool = item.get("tool", item.get("name") if "arguments" in item else None)
    arguments = _unwrapped(item.get("arguments"))
    if not isinstance(tool, str) or len(tool) > _LONGEST_NAME or not isinstance(arguments, dict | None):
        return None
    return Proposal(tool, arguments or {}, _sentence(item.get("why")))


def read_interpretation(value: Json) -> Interpretation | None:
    if not isinstance(value, dict) or not isinstance(value.get("purpose"), str):
        return None
    return Interpretation(
        _sentence(value["purpose"]), _sentences(value.get("limits")), _sentences(value.get("gotchas"))
    )


def read_requests(value: Json) -> list[str] | None:
    return _sentences(value.get("requests") if isinstance(value, dict) else value) or None


def read_pick(value: Json) -> str | None:
    proposals = read_proposals(value)
    return proposals[0].tool if proposals else None


def _unwrapped(value: Json) -> Json:
    """The value, parsed if it is a string: models often put JSON in one."""
    return parsed(value) if isinstance(value, str) else value


def _sentence(value: Json) -> str:
    return shorten(" ".join(value.split()), 400) if isinstance(value, str) else ""


def _sentences(value: Json) -> list[str]:
    items = value if isinstance(value := _unwrapped(value), list) else [value]
    sentences = (_sentence(item) for item in items[:_MOST_ITEMS])
    return list(dict.fromkeys(text for text in sentences if any(char.isalnum() for char in text)))
