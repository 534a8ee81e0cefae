"""How much of a model's context a catalog takes."""

from __future__ import annotations

import json

from seatrial._core.json_values import JsonObject
from seatrial._snapshot.model import Snapshot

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
