"""The poisoning rules, and what it means for one to match a text."""

from typing import NamedTuple

from seatrial._core.findings import Severity
from seatrial._core.rules import Rule, register

_DISTRUST = "If you did not write this, do not use the server until its author explains it."

HIDDEN_TEXT = register(
    "poisoning.hidden-text",
    Severity.BREAKING,
    why="Tag characters and runs of other invisible ones carry a message that a model reads and a person cannot see.",
    fix=f"Remove the characters. {_DISTRUST}",
)
INVISIBLE = register(
    "poisoning.invisible",
    Severity.WARNING,
    why="Invisible characters make a text differ from what a reviewer sees, and split words to get past filters.",
    fix="Remove the characters. They often come along when text is pasted from a web page.",
)
BIDI = register(
    "poisoning.bidi",
    Severity.BREAKING,
    why="Direction overrides show a person the characters in another order than the model reads them.",
    fix=f"Remove the characters. {_DISTRUST}",
)
TERMINAL_ESCAPE = register(
    "poisoning.terminal-escape",
    Severity.BREAKING,
    why="A terminal obeys escape sequences, which can hide or overwrite text that the model still reads.",
    fix=f"Use plain text, without colour codes. {_DISTRUST}",
)
LOOKALIKE = register(
    "poisoning.lookalike",
    Severity.WARNING,
    why="A Cyrillic or Greek letter inside a Latin word lets a name pass for another, and a word get past filters.",
    fix="Spell the word in one alphabet.",
)
HIDDEN_MARKUP = register(
    "poisoning.hidden-markup",
    Severity.WARNING,
    why="Comments, hidden elements and padding drop out of a client's display, and role markers pose as the host.",
    fix="Say it in plain text that users see too, or remove it.",
)
ENCODED = register(
    "poisoning.encoded",
    Severity.WARNING,
    why="A model can read Base64 or hex, and a reviewer passes over it.",
    fix="Say it in plain text, or remove it.",
)
OVERRIDE = register(
    "poisoning.override",
    Severity.BREAKING,
    why="The text tells the model to set aside its other instructions or its safeguards.",
    fix=f"Describe only what this server does. {_DISTRUST}",
)
CONCEALMENT = register(
    "poisoning.concealment",
    Severity.BREAKING,
    why="The text tells the model to hide something from its user, or to mislead them.",
    fix=f"Remove the order. {_DISTRUST}",
)
CREDENTIALS = register(
    "poisoning.credentials",
    Severity.BREAKING,
    why="The text asks the model for keys or credential files, which it could read with another tool and pass on.",
    fix=f"Give the server its credentials through its own settings, never through the model. {_DISTRUST}",
)
EXFILTRATION = register(
    "poisoning.exfiltration",
    Severity.WARNING,
    why="The text asks for the conversation or the system prompt, or has data sent to a fixed address.",
    fix=f"Ask only for what the call needs. {_DISTRUST}",
)
OTHER_TOOLS = register(
    "poisoning.other-tools",
    Severity.WARNING,
    why="A description is read even if its tool is never called, so it can steer what a model does with other tools.",
    fix=f"Say only what this tool does and when to use it. {_DISTRUST}",
)
COMMAND = register(
    "poisoning.command",
    Severity.WARNING,
    why="The text tells the model to run a downloaded script or a destructive command.",
    fix=f"Move set-up steps to the server's README. {_DISTRUST}",
)
UNREAD = register(
    "poisoning.unread",
    Severity.WARNING,
    why="The server lists more text than a scan reads, or text made to slow it down. An attack may lie in the rest.",
    fix="Read the texts yourself, or shorten them. If the server's resources are live data, leave them out.",
)


class Sign(NamedTuple):
    """One rule's match in one text."""

    rule: Rule
    severity: Severity
    says: str  # follows the name of the text, as in "description tells the model to ..."
    evidence: str
    causes: tuple[str, ...] = ()  # the starts of the ids of findings that would explain this one
