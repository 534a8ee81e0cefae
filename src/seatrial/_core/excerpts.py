"""Cutting long evidence so that the part which proves a finding stays: its start, its end, and where it differs."""

import re
from collections.abc import Sequence
from itertools import pairwise

from seatrial._core.text import count

_CONTEXT = 40  # characters on each side of the focus
# Secrets are masked after the cut and only when whole, so a cut avoids the inside of a word.
_WORD = r"[A-Za-z0-9_%+/=.~-]*"
_LONGEST_WHOLE_WORD = 300
_CONTEXT_IN_WORD = 20


def excerpt(text: str, limit: int, focus: int = 0) -> str:
    """About `limit` characters of a text: its start, its end, and what surrounds the index `focus`."""
    if len(text) <= limit:
        return text
    reaches = ((0, limit // 2), (min(focus, len(text)), _CONTEXT), (len(text), limit // 3))
    spans = [(_cut_at(text, at - reach, at), _cut_at(text, at + reach, at)) for at, reach in reaches]
    kept, done = "", 0
    for start, end in sorted(spans):
        kept += f"...{text[start:end]}" if start > done + len("...") else text[done:end]
        done = max(done, end)
    return kept


def line_excerpts(lines: Sequence[str], most: int, limit: int) -> list[str]:
    """The first and last of the lines, `most` in all. A long one keeps the place where it differs from its like."""
    left_out = len(lines) - most
    shown = [*lines[: most // 2], *lines[most // 2 + left_out :]] if left_out > 1 else list(lines)
    # Less a diff's sign, the line that shares the longest start with another is its neighbour in sorted order.
    bodies = [line[1:] for line in shown]
    shared = dict.fromkeys(bodies, 0)
    for pair in pairwise(sorted(shared)):
        length = common_prefix_length(*pair)
        shared |= {body: max(shared[body], length) for body in pair}
    shown = [excerpt(line, limit, shared[body] + 1) for line, body in zip(shown, bodies, strict=True)]
    if left_out > 1:
        shown.insert(most // 2, f"... {count(left_out, 'line')} left out")
    return shown


def common_prefix_length(left: Sequence[str], right: Sequence[str]) -> int:
    differing = (index for index, (one, other) in enumerate(zip(left, right, strict=False)) if one != other)
    return next(differing, min(len(left), len(right)))


def _cut_at(text: str, index: int, anchor: int) -> int:
    """The index, moved out of the word that it is in. The word is kept only if the anchor is in it too."""
    if not 0 < index < len(text):
        return max(0, min(index, len(text)))
    start, end = index - _word_length(text[index - 1 :: -1]), index + _word_length(text[index:])
    if index in (start, end):
        return index
    if not start <= anchor <= end:
        return start if anchor < start else end
    if end - start <= _LONGEST_WHOLE_WORD:
        return start if index < anchor else end
    return max(anchor - _CONTEXT_IN_WORD, min(index, anchor + _CONTEXT_IN_WORD))


def _word_length(text: str) -> int:
    match = re.match(_WORD, text)
    return match.end() if match else 0
