"""Who the model is asked to be."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from seatrial._core.errors import UsageError
from seatrial._core.text import suggestion
from seatrial._core.yaml_nodes import Node

BUILT_IN = {
    "technical-writer": (
        "You are a technical writer. Make the realistic calls that would be good examples in a manual, "
        "the simplest first, then with the optional parameters. Use real ids and names from earlier answers."
    ),
    "qa-engineer": (
        "You are a QA engineer. Look for limits: empty, long and non-ASCII values, numbers at and past their bounds, "
        "ids that do not exist, and parameters that conflict. Check that related tools agree with each other."
    ),
    "security-reviewer": (
        "You review this server's input handling for its owner. With harmless values only, see whether quotes, "
        "wildcards and template marks are treated as plain text, and whether answers or errors reveal internals."
    ),
    "novice": (
        "You are a newcomer who skims descriptions. Make natural mistakes: a name where an id belongs, another "
        "date format or letter case, a missing parameter. See whether the error tells you how to recover, and try."
    ),
}
BELLWETHER_NAMES = {
    "technical_writer": "technical-writer",
    "qa_engineer": "qa-engineer",
    "security_tester": "security-reviewer",
    "novice_user": "novice",
}


class _CustomPersona(NamedTuple):
    name: str
    prompt: str


class Persona(NamedTuple):
    name: str
    prompt: str

    @classmethod
    def from_node(cls, node: Node) -> Persona:
        """A built-in persona's name, or a name and a prompt."""
        if isinstance(node.content, dict):
            return cls(*node.read(_CustomPersona))
        try:
            return persona_for(node.text())
        except UsageError as error:
            raise node.error(error.message, hint=error.hint) from None


EVERYONE = tuple(Persona(name, prompt) for name, prompt in BUILT_IN.items())


def persona_for(text: str, own: Sequence[Persona] = ()) -> Persona:
    """The persona that a text names, or writes out as `NAME: PROMPT`."""
    name, _, prompt = (part.strip() for part in text.partition(":"))
    if name and prompt:
        return Persona(name, prompt)
    known = {_plain(persona.name): persona for persona in (*EVERYONE, *own)}
    key = _plain(name) if _plain(name) in known else BELLWETHER_NAMES.get(name)
    if key is None:
        hint = suggestion(name, known, "personas") + " Write your own as 'NAME: what they want'."
        raise UsageError(f"there is no persona {name!r}", hint=hint)
    return known[key]


def personas_in(texts: Sequence[str], own: Sequence[Persona]) -> tuple[Persona, ...]:
    """The personas in some texts. Each is one that is written out, or names with commas between them."""
    return tuple(persona_for(one, own) for text in texts for one in ([text] if ":" in text else text.split(",")))


def _plain(name: str) -> str:
    return name.lower().replace("_", "-").replace(" ", "-")
