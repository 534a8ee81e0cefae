"""A changed text as the words that went and the words that came."""

import re
from typing import Literal, NamedTuple

from seatrial._findings import Finding

_CONTEXT_WORDS = 6
_MOST_COMPARISONS = 1_000_000  # matching is quadratic; past this, the middle is shown as replaced whole
_TEXT_RULES = ("description", "title", "instructions")


class Piece(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str


def text_change(found: Finding) -> list[Piece]:
    """The word diff of a finding about prose, with long unchanged stretches cut; empty for any other finding."""
    texts = (found.before, found.after)
    is_prose = any(word in found.rule for word in _TEXT_RULES) and all(isinstance(text, str | None) for text in texts)
    return _trimmed(word_diff(found.before or "", found.after or "")) if is_prose and any(texts) else []


def word_diff(before: str, after: str) -> list[Piece]:
    import difflib

    old, new = (re.findall(r"\S+\s*|\s+", text) for text in (before, after))
    # Words are matched without the space after them, unless that space is all that changed.
    exact = before.split() == after.split()
    old_keys, new_keys = ([word if exact else word.rstrip(" \n") for word in words] for words in (old, new))
    start = _shared(old_keys, new_keys)
    end = _shared(old_keys[start:][::-1], new_keys[start:][::-1])
    old_keys, new_keys = old_keys[start : len(old) - end], new_keys[start : len(new) - end]
    steps = [("replace", 0, len(old_keys), 0, len(new_keys))]
    if len(old_keys) * len(new_keys) <= _MOST_COMPARISONS:
        steps = list(difflib.SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes())
    pieces = [Piece("same", _joined(new[:start], old[:start]))]
    removed = added = ""
    for index, (step, old_from, old_to, new_from, new_to) in enumerate(steps):
        went, came = old[start + old_from : start + old_to], new[start + new_from : start + new_to]
        # One common word between two changes is chance, and keeping it only chops the sentences up.
        if step == "equal" and (len(came) > 1 or index in (0, len(steps) - 1)):
            pieces += [Piece("removed", removed), Piece("added", added), Piece("same", _joined(came, went))]
            removed = added = ""
        else:
            removed, added = removed + "".join(went), added + "".join(came)
    pieces += [Piece("removed", removed), Piece("added", added), Piece("same", "".join(new[len(new) - end :]))]
    return [piece for piece in pieces if piece.text]


def _joined(new: list[str], old: list[str]) -> str:
    """Matched words, keeping the space that only one side has after its last."""
    return "".join(new[:-1]) + max(new[-1], old[-1], key=len) if new else ""


def _shared(left: list[str], right: list[str]) -> int:
    pairs = zip(left, right, strict=False)
    return next((index for index, (one, other) in enumerate(pairs) if one != other), min(len(left), len(right)))


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    shown = []
    for index, piece in enumerate(pieces):
        words = re.findall(r"\S+\s*", piece.text) if piece.change == "same" else []
        head = words[:_CONTEXT_WORDS] if index > 0 else []
        tail = words[-_CONTEXT_WORDS:] if index < len(pieces) - 1 else []
        is_long = len(words) > len(head) + len(tail) + _CONTEXT_WORDS
        shown.append(Piece("same", "".join([*head, "... ", *tail])) if is_long else piece)
    return shown


def marked(piece: Piece) -> str:
    """As `git diff --word-diff` writes it, with the space after the words outside the marks."""
    if piece.change == "same":
        return piece.text
    words = piece.text.rstrip(" ") or piece.text
    opening, closing = ("[-", "-]") if piece.change == "removed" else ("{+", "+}")
    return f"{opening}{words}{closing}{piece.text[len(words) :]}"
