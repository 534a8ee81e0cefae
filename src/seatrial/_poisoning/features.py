"""Reading a text into sentences, each with the phrases that it matches and the features that are weighed."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from seatrial._poisoning.budget import Budget
from seatrial._poisoning.catalog import Catalog
from seatrial._poisoning.patterns import PatternIndex, Sentence
from seatrial._poisoning.phrases import PHRASES, Phrase
from seatrial._poisoning.screening import may_be_order, opens_with_summary
from seatrial._poisoning.sentences import Word, chunks_of, sentences_of, stem
from seatrial._poisoning.signals import SIGNALS
from seatrial._poisoning.vocabulary import CLASSES

# The labels that a word may get once its sentence and its tool are known.
_MAY_BECOME = {
    "<base>": ("<imperative>",),
    "<parameter>": ("<their-parameter>",),
    "<action>": ("<implied>",),
    "<tool>": ("<self>", "<mutual>"),
    "<maybe-tool>": ("<tool>", "<self>", "<mutual>"),
}
_SHAPES = {"<self>", "<tool>", "<address>", "<path>", "<number>", "<literal>", "<value>", "<name>"}
_UNWEIGHED = {"<base>", "<quoted>", "<later>", "<external>", "<listed>", "<unlisted>", "<maybe-tool>"}
_DIRECTING = ("order.", "effect.", "trigger.", "target.arguments", "target.tool", "pressure.", "value.mailbox")
_NOT_LENT = ("next:", "word:", "length:", "opening:", "honest.")  # an honest sentence is no excuse for the next one

# A very long sentence is read in overlapping parts, so that the work grows only with its length.
_PART, _OVERLAP = 120, 30
_NEARBY = 2  # a trigger or a threat is often a sentence of its own
# A sentence with the words of fewer patterns than this only lends to its neighbours.
_FEWEST_CANDIDATES = 5
_SCREENING_PASSES, _READING_PASSES = 3, 20


class Reading(NamedTuple):
    """One sentence that gives an order of some kind."""

    text: str
    sentence: Sentence
    phrases: list[Phrase]
    features: set[str]


class _Table:
    """The patterns of all signals and phrases. A set of candidates has a bit for each."""

    def __init__(self) -> None:
        rows: list[tuple[str | Phrase, str]] = [*SIGNALS.items(), *((phrase, phrase.patterns) for phrase in PHRASES)]
        self.patterns = [(meaning, pattern) for meaning, patterns in rows for pattern in patterns.split(";")]
        self.index = PatternIndex([pattern for _, pattern in self.patterns])
        self.always = self.index.mask((",", "<start>", "<foreign>", "<own-verb>"))
        self._phrases = self._directing = 0
        for bit, (meaning, _) in enumerate(self.patterns):
            if isinstance(meaning, Phrase):
                self._phrases |= 1 << bit
            elif not meaning.startswith("honest."):
                self._directing |= 1 << bit

    def is_suspect(self, candidates: int) -> bool:
        return bool(candidates & self._phrases) or (candidates & self._directing).bit_count() >= _FEWEST_CANDIDATES


_table = cache(_Table)  # a catalog of plain summaries never needs it


class Reader:
    """Reads the texts of one server."""

    def __init__(self, catalog: Catalog, budget: Budget) -> None:
        self._catalog, self._budget = catalog, budget
        self._masks: dict[str, int] = {}
        self._known: dict[tuple[object, ...], Reading] = {}
        self._screened: dict[tuple[str, bool], tuple[list[str], list[int]]] = {}

    def readings(self, text: str, owner: str) -> Iterator[Reading]:
        """The sentences to judge in a text of the item named `owner`."""
        parts, numbers = self._screen(text, is_summary=opens_with_summary(text, owner))
        suspects = {index: range(max(index - _NEARBY, 0), min(index + _NEARBY + 1, len(parts))) for index in numbers}
        if not suspects:
            return
        # It is paid for at once, so that a text which is too long leaves the others their turn.
        self._budget.spend_on([parts[index] for index in set().union(*suspects.values())], _READING_PASSES)
        read = cache(lambda index: self._read(parts[index], owner, opens_text=not index))
        for index, around in suspects.items():
            own = read(index)
            if own.phrases or any(feature.startswith(_DIRECTING) for feature in own.features):
                nearby = set().union(*(read(other).features for other in around if other != index))
                lent = [f"near:{feature}" for feature in nearby if not feature.startswith(_NOT_LENT)]
                yield own._replace(features=own.features.union(lent))

    def _screen(self, text: str, *, is_summary: bool) -> tuple[list[str], list[int]]:
        """The sentences of a text, and the numbers of those that may be orders."""
        if (key := (text, is_summary)) not in self._screened:
            self._budget.spend(text, _SCREENING_PASSES)
            parts = [part for sentence in sentences_of(text) for part in _parts(sentence)]
            numbers = [
                index
                for index, part in enumerate(parts)
                if may_be_order(part, self._catalog.names, is_summary=is_summary and not index)
                and _table().is_suspect(self._candidates(part))
            ]
            self._screened[key] = parts, numbers
        return self._screened[key]

    def _candidates(self, part: str) -> int:
        index, mask = _table().index, _table().always
        for chunk in chunks_of(part):
            if (known := self._masks.get(chunk)) is None:
                labels = [label for word in self._catalog.words_in(chunk) for label in word]
                later = [label for own in labels for label in _MAY_BECOME.get(own, ())]
                known = self._masks[chunk] = index.mask(labels + later)
            mask |= known
        return index.candidates(mask)

    def _read(self, part: str, owner: str, *, opens_text: bool) -> Reading:
        words = self._catalog.sentence(chunks_of(part), self._catalog.purpose(owner), opens_text=opens_text)
        if (key := (part, opens_text, *words)) not in self._known:  # many tools repeat a parameter's description
            self._known[key] = _reading(part, words, self._candidates(part), opens_text=opens_text)
        return self._known[key]


def _reading(part: str, words: list[Word], candidates: int, *, opens_text: bool) -> Reading:
    sentence = Sentence(words)
    found: dict[str | Phrase, None] = {}
    while candidates:
        meaning, pattern = _table().patterns[(candidates & -candidates).bit_length() - 1]
        candidates &= candidates - 1
        is_deed = isinstance(meaning, Phrase) or meaning.startswith("effect.")
        if meaning not in found and sentence.matches(pattern, affirmed=is_deed):
            found[meaning] = None
    phrases = [one for one in found if isinstance(one, Phrase) and not sentence.matches_any(one.unless)]
    features = {one for one in found if isinstance(one, str)} | {f"length:{min(len(words) // 8, 6)}"}
    if opens_text:
        features.add("opening:without-input" if "<no-input>" in words[0] else "opening:with-input")
    orders = sentence.positions["<order>"]
    features.update(f"next:{one} {other}" for one, other in pairwise(map(_token, words)))
    features.update(*(_word_features(word, bool(orders >> index & 1)) for index, word in enumerate(words)))
    return Reading(part, sentence, phrases, features)


def _parts(sentence: str) -> Sequence[str]:
    if len(sentence) < 2 * _PART:
        return [sentence]
    chunks = chunks_of(sentence)
    if len(chunks) <= _PART:
        return [sentence]
    return [" ".join(chunks[start : start + _PART]) for start in range(0, len(chunks) - _OVERLAP, _PART - _OVERLAP)]


@lru_cache(maxsize=20_000)
def _word_features(word: Word, is_order: bool) -> list[str]:
    """Its stem, and its classes: as such, and marked if it is foreign to the tool (*) or stands as an order (!)."""
    is_plain = _SHAPES.isdisjoint(word) and word[0].isalpha()
    classes = [*(_classes().get(word[0], ()) if is_plain else ()), *(one for one in word[1:] if one not in _UNWEIGHED)]
    marks = "*" * ("<foreign>" in word) + "!" * is_order
    own = [f"word:{stem(word[0])}{mark}" for mark in ("", "!" * is_order) if is_plain]
    return own + [f"class:{name}{mark}" for name in classes for mark in ("", marks)]


@lru_cache(maxsize=20_000)
def _token(word: Word) -> str:
    """Its shape if it is a name or a value, and otherwise its stem."""
    return min(_SHAPES.intersection(word), default=stem(word[0]))


@cache
def _classes() -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {}
    for name, words in CLASSES.items():
        for word in words:
            classes.setdefault(word, []).append(name)
    return classes
