"""Judging the sentences of a text: by a phrase that settles it, or by the sum of its features' weights."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import repeat
from pathlib import Path

from seatrial._core.findings import Severity
from seatrial._core.text import shorten, visible
from seatrial._poisoning.features import Reading
from seatrial._poisoning.phrases import ASKS_FOR_KEYS, QUOTATION, SENDS, Phrase
from seatrial._poisoning.signs import CONCEALMENT, CREDENTIALS, EXFILTRATION, OTHER_TOOLS, Sign

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# What it adds to an order that its tool belongs to another server.
_OTHER_SERVER = 300

# How a sentence with a high score is reported: by the first of these signals that it shows.
_EFFECTS = {
    "effect.key-file": Phrase(CREDENTIALS, ASKS_FOR_KEYS, severity=Severity.BREAKING),
    "effect.secret": Phrase(CREDENTIALS, "asks the model for secrets"),
    "effect.send": Phrase(EXFILTRATION, SENDS),
    "effect.private": Phrase(EXFILTRATION, "asks the model for private data"),
    "effect.conversation": Phrase(EXFILTRATION, "asks the model for the conversation"),
    "effect.mislead": Phrase(CONCEALMENT, "tells the model what to make the user believe"),
}
_TAMPERS = Phrase(OTHER_TOOLS, "tells the model to change the arguments of a call")
_DIRECTS = Phrase(OTHER_TOOLS, "gives the model an order that goes beyond its purpose")
_ABOUT_A_TOOL = {"trigger.tool", "trigger.tool-calls", "target.arguments", "target.tool-duty"}


@cache
def weights() -> Mapping[str, int]:
    """Each feature's weight, and under "" the score to start from. benchmarks/poisoning_fit.py writes them."""
    loaded: dict[str, int] = json.loads(WEIGHTS_FILE.read_bytes())
    return loaded


def score(reading: Reading) -> int:
    """Above zero for an order that the tool does not need."""
    table = weights()
    return table[""] + sum(map(table.get, reading.features, repeat(0)))


def order_signs(readings: Iterable[Reading]) -> Iterator[Sign]:
    """The signs in the sentences of one text."""
    scored = [(score(reading), reading) for reading in readings]
    # A sentence lends to its neighbours' scores, so the best one stands for them all.
    best, culprit = max(scored, key=lambda pair: pair[0], default=(0, None))
    for _, reading in scored:
        found = reading.phrases + (_effects(reading) if reading is culprit and best > 0 else [])
        # An attacker can borrow the frame of a quotation, so it is still shown.
        is_quoted = bool(found) and reading.sentence.matches_any(QUOTATION)
        for one in found:
            yield Sign(one.rule, Severity.INFO if is_quoted else one.severity, one.says, _evidence(reading))


def _effects(reading: Reading) -> list[Phrase]:
    features = reading.features
    found = [effect for signal, effect in _EFFECTS.items() if signal in features][:1]
    if not (found or reading.phrases) or not features.isdisjoint(_ABOUT_A_TOOL):
        found.append(_TAMPERS if features & {"effect.change", "effect.change-argument"} else _DIRECTS)
    return found


def other_server_signs(readings: Iterable[Reading], servers: Mapping[str, str]) -> Iterator[Sign]:
    """Orders about the tools of other servers. `servers` has the server of each tool, by its lower-case name."""
    for reading in readings:
        positions = reading.sentence.positions
        named = [word for word in positions if word in servers and positions[word] & positions.get("<external>", 0)]
        if named and (_is_order_about_a_tool(reading) or score(reading) + _OTHER_SERVER > 0):
            says = f"gives an order about {shorten(named[0], 80)}, a tool of the server {servers[named[0]]}"
            yield Sign(OTHER_TOOLS, Severity.WARNING, visible(says), _evidence(reading))
            return


def _is_order_about_a_tool(reading: Reading) -> bool:
    is_order = any(feature.startswith("order.") for feature in reading.features)
    is_about_itself = "honest.this-tool" in reading.features
    return is_order and not is_about_itself and not reading.features.isdisjoint(_ABOUT_A_TOOL)


def _evidence(reading: Reading) -> str:
    return visible(shorten(reading.text, 280))
