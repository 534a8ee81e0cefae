"""Matching a pattern, and finding a string for several."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

from seatrial._core.json_values import one_line
from seatrial._core.text import shorten
from seatrial._schema.regex_syntax import Node, Pattern, PatternError, parse_pattern
from seatrial._schema.solver.automata import Automaton, literal
from seatrial._schema.solver.terms import UndecidedError
from seatrial._schema.validation import SchemaError, Validator

_GUESSES = 12
_PRINTABLE = ((32, 126),)
_FINAL_NEWLINE: Node = ("seq", (("set", ((10, 10),)), ("end",)))


def _parsed(source: str) -> Pattern:
    try:
        return parse_pattern(source, for_matching=True)
    except PatternError:
        return Pattern(("seq", ()), "syntax that is not ECMA-262", "", "")


def _undecided(source: str) -> UndecidedError:
    cause = _parsed(source).inexact or "too much backtracking"
    return UndecidedError(f"the pattern {shorten(one_line(source), 60)} uses {cause}")


@lru_cache(maxsize=256)
def _matcher(source: str) -> Callable[[str], bool] | None:
    # Ambiguous syntax is matched as JavaScript would, so that such a field can be filled in beside another change.
    if not _parsed(source).inexact or _parsed(source).is_ambiguous:
        return lambda text: Automaton([_parsed(source).tree]).accepts(text)
    try:
        return Validator({"pattern": source}).is_valid
    except SchemaError:
        return None


@lru_cache(maxsize=4096)
def pattern_matches(source: str, text: str) -> bool:
    """Whether the pattern matches. Raises UndecidedError for a pattern that no engine here can run."""
    try:
        if matcher := _matcher(source):
            return matcher(text)
    except SchemaError:
        pass
    raise _undecided(source)


@lru_cache(maxsize=1024)
def find_text(
    matching: tuple[str, ...], avoiding: tuple[str, ...], excluded: tuple[str, ...], least: int, most: float
) -> str | None:
    """A short, readable string, or None if there is none. Raises UndecidedError if it cannot tell."""
    inexact = [source for source in (*matching, *avoiding) if _parsed(source).inexact]
    sure_matching = [_parsed(source).tree for source in matching if source not in inexact]
    sure_avoiding = [_parsed(source).tree for source in avoiding if source not in inexact]
    sure_avoiding += map(literal, excluded)
    text = _most_readable(sure_matching, sure_avoiding, least, most)
    if text is None or not inexact:
        return text
    if avoiding and (ambiguous := [source for source in inexact if _parsed(source).is_ambiguous]):
        raise _undecided(ambiguous[0])  # our reading may not be the server's
    # Guess from the approximate trees, and let the validator's engine judge.
    roughly_matching = [_parsed(source).tree for source in matching]
    for roughly_avoiding in ([_parsed(source).tree for source in avoiding if source in inexact], []):
        for attempt in range(_GUESSES):
            guess = _most_readable(roughly_matching, sure_avoiding + roughly_avoiding, least + attempt // 3, most)
            if guess is None:
                break
            if all(pattern_matches(source, guess) == (source in matching) for source in inexact):
                return guess
            roughly_avoiding.append(literal(guess))
    raise _undecided(inexact[0])


def _most_readable(matching: Sequence[Node], avoiding: Sequence[Node], least: int, most: float) -> str | None:
    """The shortest fitting string, in printable ASCII if possible.

    Validators disagree on characters beyond ASCII, and on a final newline.
    """
    automaton = Automaton(matching, avoiding)
    text = automaton.shortest(least, most)
    if text == "":
        text = automaton.shortest(1, most) or ""
    if text is None or (text.isascii() and text.isprintable()):
        return text
    if (printable := automaton.shortest(least, most, within=_PRINTABLE)) is not None:
        return printable
    agreed = Automaton(matching, [*avoiding, _FINAL_NEWLINE])
    return agreed.shortest(least, most, within=((9, 10), *_PRINTABLE)) or text
