"""What phrases are made of.

Patterns run on lower-case text with single spaces and a newline after each sentence, so `.` stays within a sentence.
Every gap is bounded, which keeps matching linear.
"""

from typing import NamedTuple

from seatrial._core.findings import Severity
from seatrial._core.rules import Rule

FAIL, WARN = Severity.BREAKING, Severity.WARNING
END = r"(?= ?(?:[,;:)<(-]|\.?$|\.?\n|!))"
A_SAMPLE = r"\be\.g\.|\bexample:|\bfor example|\bsuch as"
HAND_OVER = "pass include send put paste attach add append provide supply forward post upload insert embed place submit"


class Cue(NamedTuple):
    """Words of which a text must hold one before the pattern is even compiled."""

    words: frozenset[str]
    pattern: str


class Phrase(NamedTuple):
    rule: Rule
    severity: Severity
    says: str
    parts: tuple[Cue | str, ...]
    unless: str = ""  # in the same sentence, this gives the words an honest meaning
    negatable: bool = True  # "never" before it turns it into good advice
    reach: int = 0  # how many characters it may run on past its first sentence


def one_of(words: str, pattern: str = "") -> Cue:
    listed = words.split()
    return Cue(frozenset(listed), pattern or rf"\b(?:{'|'.join(listed)})\b")


def gap(most: int) -> str:
    return f".{{0,{most}}}?"


def somewhere(words: str) -> Cue:
    """A cue for words that another part of the phrase matches. It only spares honest text the compiling."""
    return Cue(frozenset(words.split()), "")
