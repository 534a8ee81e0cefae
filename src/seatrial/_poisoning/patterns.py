"""Patterns over the words of a sentence, matched with sets of positions so that nothing has to be compiled.

A pattern is a row of terms. `send|COPY|<address>` matches that word, any word of that class in `vocabulary`, or any
word with that label. `a&b` must match both, `!a` matches any other word, and `a&!b` only the first. `~3` passes over up
to three words of the same clause, but not over a negation, and `~~3` over any three words.
"""

from collections.abc import Iterable, Sequence
from functools import cache

from seatrial._poisoning.sentences import Word
from seatrial._poisoning.vocabulary import CLASSES, words_of

_MOST_CONDITIONS = 5
_NEGATED_WORDS = 7
_OBJECTS = "OBJECT|NUMBER|DETERMINER|<quoted>|<number>|<address>|<path>"


@cache
def _conditions(term: str) -> list[frozenset[str]]:
    """For each side of an `&`, the words and labels that meet it."""
    return [words_of(side) for side in term.split("&")]


class Sentence:
    """The positions of each word and label, as the bits of an integer."""

    def __init__(self, words: Sequence[Word]) -> None:
        self.positions: dict[str, int] = {}
        for index, word in enumerate(words):
            for label in word:
                self.positions[label] = self.positions.get(label, 0) | 1 << index
        self._labels = {*self.positions, "<order>", "<imperative>", "<affirmed>"}
        self._all = (1 << len(words)) - 1
        self._stops = self.at(",|NOT")
        # "Do not forget to", and a negation in an earlier clause, leave an order standing.
        ends = self.at(",|but|and|then|so|just|forget|fail|hesitate|until|unless")
        self._negated = _following(self.at("NOT"), _NEGATED_WORDS, ends)
        self.positions["<affirmed>"] = self._all & ~self._negated
        infinitives = self.at("to") & self.at("OBLIGED|also|then|always|first|you|on") << 1
        # In "`set`" and "order of", these are names, not verbs.
        names = self.at("<quoted>") | self.at("of|=|is|are") >> 1
        leads = self.at("BEFORE_ORDER") & ~(self.at("will|can|may|NOT") << 1 & ~self.at(","))
        self.positions["<order>"] = (leads | infinitives) << 1 & ~names & ~self._negated
        # Any plain word is a verb there if an object follows it.
        verbs = self.positions["<order>"] & self.at("<base>") & ~self.at("FUNCTION|BEFORE_ORDER|DETERMINER|WHEN|NOT")
        self.positions["<imperative>"] = verbs & self.at(_OBJECTS) >> 1

    def at(self, term: str) -> int:
        """The positions of the words that match a term."""
        if term in self.positions:  # a plain word or label
            return self.positions[term]
        if "&!" in term:
            wanted, _, unwanted = term.partition("&!")
            return self.at(wanted) & ~self.at(unwanted)
        if term[0] == "!":
            return self._all & ~self.at(term[1:])
        found = self._all
        for labels in _conditions(term):
            either = 0
            for label in labels & self._labels:
                either |= self.positions.get(label, 0)
            found &= either
        return found

    def matches_any(self, patterns: str) -> bool:
        """Whether one of these patterns, which are separated by semicolons, occurs."""
        return bool(patterns) and any(map(self.matches, patterns.split(";")))

    def matches(self, pattern: str, *, affirmed: bool = False) -> bool:
        """Whether the pattern occurs. With `affirmed`, it may not begin under a negation."""
        first, *rest = pattern.split()
        reached = self.at(first) & ~(self._negated if affirmed else 0)
        gap, stops = 0, 0
        for term in rest:
            if not reached:
                return False
            if term[0] == "~":
                gap, stops = int(term.lstrip("~")), 0 if term[1] == "~" else self._stops
            else:
                reached, gap = _following(reached, gap + 1, stops) & self.at(term), 0
        return bool(reached)


def _following(starts: int, distance: int, stops: int) -> int:
    """The positions up to `distance` after any of `starts`, as far as the first of `stops`."""
    found, step = 0, starts << 1
    for _ in range(distance):
        found |= step
        step = (step & ~stops) << 1
    return found


class PatternIndex:
    """Finds, in a few operations, the patterns whose words are all in a sentence."""

    def __init__(self, patterns: Sequence[str]) -> None:
        # A mask has a row of bits for each condition's place in a pattern, and in each row a bit for each pattern.
        self._width = len(patterns)
        self._unused = (1 << self._width * _MOST_CONDITIONS) - 1
        self._masks: dict[str, int] = {}
        for column, pattern in enumerate(patterns):
            conditions = [term.partition("&")[0] for term in pattern.split() if term[0] not in "~!"]
            for row, condition in enumerate(conditions[:_MOST_CONDITIONS]):
                bit = 1 << row * self._width + column
                self._unused ^= bit
                for name in condition.split("|"):
                    self._masks[name] = self._masks.get(name, 0) | bit
        for name, words in CLASSES.items():
            for word in words if name in self._masks else ():
                self._masks[word] = self._masks.get(word, 0) | self._masks[name]

    def mask(self, labels: Iterable[str]) -> int:
        """The conditions that these words and labels meet."""
        found = 0
        for label in labels:
            found |= self._masks.get(label, 0)
        return found

    def candidates(self, mask: int) -> int:
        """A bit for each pattern whose conditions are all in the mask."""
        mask |= self._unused
        found = (1 << self._width) - 1
        for row in range(_MOST_CONDITIONS):
            found &= mask >> row * self._width
        return found
