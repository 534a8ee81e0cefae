"""A changed text as the words that went and the words that came."""

import re
from typing import Literal, NamedTuple

from seatrial._core.excerpts import common_prefix_length, excerpt
from seatrial._core.findings import Finding

_CONTEXT_WORDS = 6
_MOST_COMPARISONS = 1_000_000  # matching is quadratic; past this, the middle is shown as replaced whole
_LONGEST_PIECE = 4000  # characters
_TEXT_RULES = ("description", "title", "instructions")
# Punctuation after a word is a word of its own, and so is each character of scripts that have no spaces.
_LETTER = r"[^\s.,;:!?\u0e00-\u0eff\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]"
_WORD = rf"(?:{_LETTER}++(?:[.,;:!?]++{_LETTER}++)*+|\S)\s*+|\s++"

_Opcode = tuple[str, int, int, int, int]  # one of difflib's opcodes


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

    # Words are matched without the space after them, unless that space is all that changed.
    exact = "".join(before.split()) == "".join(after.split())
    old, new = (re.findall(r"\S+|\s+" if exact else _WORD, text) for text in (before, after))
    old_keys, new_keys = ([word if exact else word.rstrip(" \n") for word in words] for words in (old, new))
    start = common_prefix_length(old_keys, new_keys)
    end = common_prefix_length(old_keys[start:][::-1], new_keys[start:][::-1])
    old_keys, new_keys = old_keys[start : len(old) - end], new_keys[start : len(new) - end]
    steps: list[_Opcode] = [("replace", 0, len(old_keys), 0, len(new_keys))]
    if len(old_keys) * len(new_keys) <= _MOST_COMPARISONS:
        steps = list(difflib.SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes())
    pieces = [Piece("same", _joined(new[:start], old[:start]))]
    removed = added = ""
    for index, (step, old_from, old_to, new_from, new_to) in enumerate(steps):
        went, came = old[start + old_from : start + old_to], new[start + new_from : start + new_to]
        if step == "equal" and (exact or not _is_incidental_match(steps, index)):
            pieces += [Piece("removed", removed), Piece("added", added), Piece("same", _joined(came, went))]
            removed = added = ""
        else:
            removed, added = removed + "".join(went), added + "".join(came)
    pieces += [Piece("removed", removed), Piece("added", added), Piece("same", "".join(new[len(new) - end :]))]
    return _with_punctuation_moved([piece for piece in pieces if piece.text])


def _with_punctuation_moved(pieces: list[Piece]) -> list[Piece]:
    """The pieces with `one{+. Two+}.` turned into `one. {+Two.+}`, which reads better."""
    for index in range(1, len(pieces) - 1):
        before, edit, after = pieces[index - 1 : index + 2]
        opening = re.match(r"([.,;:!?])\s+(?=\S)", edit.text)
        if opening and before.change == after.change == "same" and after.text.startswith(opening[1]):
            pieces[index - 1 : index + 2] = (
                Piece("same", before.text + opening[0]),
                Piece(edit.change, edit.text[opening.end() :] + opening[1]),
                Piece("same", after.text[1:]),
            )
    return [piece for piece in pieces if piece.text]


def _is_incidental_match(steps: list[_Opcode], index: int) -> bool:
    """Whether a match is too short to show: one word between two changes, or a few between two larger ones."""
    if index in (0, len(steps) - 1):
        return False
    before, common, after = (max(b - a, d - c) for _, a, b, c, d in steps[index - 1 : index + 2])
    return common == 1 or (common <= 3 and min(before, after) > 2 * common)


def _joined(new: list[str], old: list[str]) -> str:
    """Matched words, keeping the space that only one side has after its last."""
    return "".join(new[:-1]) + max(new[-1], old[-1], key=len) if new else ""


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    shown = []
    for index, piece in enumerate(pieces):
        if piece.change != "same" and len(piece.text) > _LONGEST_PIECE:
            replaced = pieces[index + 1 : index + 2] if piece.change == "removed" else pieces[index - 1 : index]
            focus = common_prefix_length(piece.text, replaced[0].text) if replaced else 0
            kept_text = excerpt(piece.text, _LONGEST_PIECE, focus).rstrip()
            piece = Piece(piece.change, f"{kept_text}... (the JSON report has all of it) ")
        words = re.findall(_WORD, piece.text) if piece.change == "same" else []
        words = [excerpt(word, 300) for word in words]
        head = words[:_CONTEXT_WORDS] if index > 0 else []
        tail = words[-_CONTEXT_WORDS:] if index < len(pieces) - 1 else []
        is_long = len(words) > len(head) + len(tail) + _CONTEXT_WORDS
        kept = [*head, " " if head and not head[-1][-1].isspace() else "", "... ", *tail] if is_long else words
        shown.append(Piece("same", "".join(kept)) if words else piece)
    return shown


def marked(piece: Piece) -> str:
    """A piece as `git diff --word-diff` writes it, with the space after the words outside the marks."""
    if piece.change == "same":
        return piece.text
    words, space = split_space(piece.text)
    opening, closing = ("[-", "-]") if piece.change == "removed" else ("{+", "+}")
    return f"{opening}{words}{closing}{space}"


def split_space(text: str) -> tuple[str, str]:
    """The words, and the space after them. Space alone counts as words."""
    words = text.rstrip(" \n") or text
    return words, text[len(words) :]
