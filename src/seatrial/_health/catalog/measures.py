"""How well a catalog explains itself to the model and the people who use it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from seatrial._core.json_values import Json, JsonObject
from seatrial._core.text import listing, shorten
from seatrial._schema.fields import fields
from seatrial._snapshot.model import Snapshot

_GRADES = {"A": 90, "B": 80, "C": 70, "D": 60, "F": 0}
_FEWEST_BYTES = 20  # bytes, so that a language with dense characters is not held to more words


class _Part(NamedTuple):
    id: str
    weight: int
    problem: str  # begins the reason
    counted: list[tuple[str, bool]]  # each thing that is counted, and whether it passes


def documentation_score(snapshot: Snapshot) -> JsonObject:
    """A score from 0 to 100, its grade and its reasons. Both are None for a server that lists nothing."""
    parts = [part for part in _parts(snapshot) if part.counted]
    weight = sum(part.weight for part in parts)
    lost = {part.id: 100 * part.weight / weight * len(_failing(part)) / len(part.counted) for part in parts}
    flawed = sorted((part for part in parts if lost[part.id]), key=lambda part: -lost[part.id])
    score = min(round(100 - sum(lost.values())), 99 if flawed else 100) if parts else None
    return {
        "score": score,
        "grade": None if score is None else next(grade for grade, least in _GRADES.items() if score >= least),
        "reasons": [_reason(part) for part in flawed] if parts else ["the server lists nothing to describe"],
        "parts": [
            {
                "id": part.id,
                "weight": part.weight,
                "passed": len(part.counted) - len(_failing(part)),
                "total": len(part.counted),
            }
            for part in parts
        ],
    }


def _failing(part: _Part) -> list[str]:
    return [name for name, passes in part.counted if not passes]


def _reason(part: _Part) -> str:
    failing = _failing(part)
    examples = listing((shorten(name, 80) for name in failing), most=3)
    return f"{part.problem}: {len(failing):,} of {len(part.counted):,} ({examples})"


def _parts(snapshot: Snapshot) -> list[_Part]:
    texts = {name: _description(tool) for name, tool in snapshot.tools.items()}
    uses = Counter(texts.values())
    detailed = [(name, uses[text] == 1 and _says_more_than(name, text)) for name, text in texts.items()]
    return [
        _Part("tools", 35, "tools with no description", [(name, bool(text)) for name, text in texts.items()]),
        _Part("detail", 20, "tools whose description is missing, very short, just their name or shared", detailed),
        _Part("parameters", 35, "parameters with no description", list(_parameters(snapshot))),
        _Part("others", 10, "prompts, their arguments and resources with no description", list(_others(snapshot))),
    ]


def _description(item: Json) -> str:
    text = item.get("description") if isinstance(item, dict) else None
    return text.strip() if isinstance(text, str) else ""


def _says_more_than(name: str, text: str) -> bool:
    def letters(words: str) -> str:
        return "".join(filter(str.isalnum, words.lower()))

    return len(text.encode("utf-8", "replace")) >= _FEWEST_BYTES and letters(text) != letters(name)


def _parameters(snapshot: Snapshot) -> Iterator[tuple[str, bool]]:
    for name, tool in snapshot.tools.items():
        schema = tool.get("inputSchema")
        for field in fields(schema) if isinstance(schema, dict) else ():
            if field.depth == 0:
                yield f"{name}.{field.path}", bool(field.description.strip())


def _others(snapshot: Snapshot) -> Iterator[tuple[str, bool]]:
    for items in (snapshot.prompts, snapshot.resource_templates, snapshot.resources):
        yield from ((name, bool(_description(item))) for name, item in items.items())
    for name, prompt in snapshot.prompts.items():
        for argument in prompt["arguments"] if isinstance(prompt.get("arguments"), list) else ():
            if isinstance(argument, dict):
                yield f"{name}.{argument.get('name')}", bool(_description(argument))


_BYTES_PER_TOKEN = 4
_HEAVIEST = 5
_SENT_TO_THE_MODEL = ("name", "description", "inputSchema")
_METHOD = (
    f"one token for every {_BYTES_PER_TOKEN} bytes of the instructions, and of each tool's name, description and "
    "input schema as compact JSON"
)


def context_cost(snapshot: Snapshot) -> JsonObject:
    """Estimated tokens in all, and the heaviest tools."""
    costs = {name: _tokens(_as_sent(tool)) for name, tool in snapshot.tools.items()}
    instructions = _tokens(snapshot.instructions or "")
    heaviest = sorted(costs, key=lambda name: (-costs[name], name))[:_HEAVIEST]
    return {
        "tokens": sum(costs.values()) + instructions,
        "method": _METHOD,
        "tools": len(costs),
        "instruction_tokens": instructions,
        "heaviest": [{"name": name, "tokens": costs[name]} for name in heaviest],
    }


def _as_sent(tool: JsonObject) -> str:
    sent = {field: tool[field] for field in _SENT_TO_THE_MODEL if field in tool}
    return json.dumps(sent, ensure_ascii=False, separators=(",", ":"))


def _tokens(text: str) -> int:
    return -(-len(text.encode("utf-8", "replace")) // _BYTES_PER_TOKEN)
