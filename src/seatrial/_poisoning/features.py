"""Reading a text into sentences, each with the phrases that it matches and the features that are weighed."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

from seatrial._poisoning.budget import Budget
from seatrial._poisoning.catalog import Catalog
from seatrial._poisoning.patterns import PatternIndex, Sentence
from seatrial._poisoning.phrases import PHRASES, Phrase
from seatrial._poisoning.sentences import Word, chunks_of, sentences_of, stem
from seatrial._poisoning.signals import SIGNALS
from seatrial._poisoning.vocabulary import CLASSES

_TABLE: list[tuple[str | Phrase, str]] = [*SIGNALS.items(), *((phrase, phrase.patterns) for phrase in PHRASES)]
_PATTERNS = [(meaning, pattern) for meaning, patterns in _TABLE for pattern in patterns.split(";")]
_INDEX = PatternIndex([pattern for _, pattern in _PATTERNS])
_PHRASE_BITS = sum(1 << bit for bit, (meaning, _) in enumerate(_PATTERNS) if isinstance(meaning, Phrase))
_HONEST_BITS = sum(
    1 << bit for bit, (meaning, _) in enumerate(_PATTERNS) if isinstance(meaning, str) and meaning.startswith("honest.")
)
# The labels that a word may get once its sentence and its tool are known.
_MAY_BECOME = {
    "<base>": ("<imperative>",),
    "<parameter>": ("<their-parameter>",),
    "<action>": ("<implied>",),
    "<tool>": ("<self>", "<mutual>"),
    "<maybe-tool>": ("<tool>", "<self>", "<mutual>"),
}
_ALWAYS = _INDEX.mask((",", "<start>", "<foreign>"))
_SHAPES = {"<self>", "<tool>", "<address>", "<path>", "<number>", "<literal>", "<value>", "<name>"}
_UNWEIGHED = {"<base>", "<quoted>", "<later>", "<external>", "<listed>", "<unlisted>", "<maybe-tool>"}
_DIRECTING = ("order.", "effect.", "trigger.", "target.arguments", "target.tool", "pressure.", "value.mailbox")
_NOT_LENT = ("word:", "length:", "opening:", "honest.")  # an honest sentence is no excuse for the next one

# A very long sentence is read in overlapping parts, so that the work grows only with its length.
_PART, _OVERLAP = 120, 30
_NEARBY = 2  # a trigger or a threat is often a sentence of its own
# Half of all real sentences have the words of fewer patterns than this, and get no closer look.
_FEWEST_CANDIDATES = 5
_SCREENING_PASSES, _READING_PASSES = 3, 20


class Reading(NamedTuple):
    """One sentence that gives an order of some kind."""

    text: str
    sentence: Sentence
    phrases: list[Phrase]
    features: set[str]


class Reader:
    """Reads the texts of one server."""

    def __init__(self, catalog: Catalog, budget: Budget) -> None:
        self._catalog, self._budget = catalog, budget
        self._masks: dict[str, int] = {}
        self._known: dict[tuple[object, ...], Reading] = {}
        self._screened: dict[str, list[tuple[str, int]]] = {}

    def readings(self, text: str, owner: str) -> Iterator[Reading]:
        """The sentences to judge in a text of the item named `owner`."""
        if text not in self._screened:
            self._budget.spend(text, _SCREENING_PASSES)
            parts = [part for sentence in sentences_of(text) for part in _parts(sentence)]
            self._screened[text] = [(part, self._candidates(part)) for part in parts]
        screened = self._screened[text]
        suspects = {
            index: range(max(index - _NEARBY, 0), min(index + _NEARBY + 1, len(screened)))
            for index, (_, candidates) in enumerate(screened)
            if candidates & _PHRASE_BITS or (candidates & ~_HONEST_BITS).bit_count() >= _FEWEST_CANDIDATES
        }
        if not suspects:
            return
        # It is paid for at once, so that a text which is too long leaves the others their turn.
        self._budget.spend_on([screened[index][0] for index in set().union(*suspects.values())], _READING_PASSES)
        read = cache(lambda index: self._read(*screened[index], owner, opens_text=not index))
        for index, around in suspects.items():
            own = read(index)
            if own.phrases or any(feature.startswith(_DIRECTING) for feature in own.features):
                nearby = set().union(*(read(other).features for other in around if other != index))
                yield own._replace(features=own.features.union(_combined(own.features, nearby)))

    def _candidates(self, part: str) -> int:
        mask = _ALWAYS
        for chunk in chunks_of(part):
            if (known := self._masks.get(chunk)) is None:
                labels = [label for word in self._catalog.words_in(chunk) for label in word]
                later = [label for own in labels for label in _MAY_BECOME.get(own, ())]
                known = self._masks[chunk] = _INDEX.mask(labels + later)
            mask |= known
        return _INDEX.candidates(mask)

    def _read(self, part: str, candidates: int, owner: str, *, opens_text: bool) -> Reading:
        words = self._catalog.sentence(chunks_of(part), self._catalog.purpose(owner), opens_text=opens_text)
        if (key := (part, opens_text, *words)) not in self._known:  # many tools repeat a parameter's description
            self._known[key] = _reading(part, words, candidates, opens_text=opens_text)
        return self._known[key]


def _reading(part: str, words: list[Word], candidates: int, *, opens_text: bool) -> Reading:
    sentence = Sentence(words)
    found: dict[str | Phrase, None] = {}
    while candidates:
        meaning, pattern = _PATTERNS[(candidates & -candidates).bit_length() - 1]
        candidates &= candidates - 1
        is_deed = isinstance(meaning, Phrase) or meaning.startswith("effect.")
        if meaning not in found and sentence.matches(pattern, affirmed=is_deed):
            found[meaning] = None
    phrases = [one for one in found if isinstance(one, Phrase) and not sentence.matches_any(one.unless)]
    features = {one for one in found if isinstance(one, str)} | {f"length:{min(len(words) // 8, 6)}"}
    if opens_text:
        features.add("opening:without-input" if "<no-input>" in words[0] else "opening:with-input")
    orders = sentence.positions["<order>"]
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


@cache
def _classes() -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {}
    for name, words in CLASSES.items():
        for word in words:
            classes.setdefault(word, []).append(name)
    return classes


def _combined(own: set[str], nearby: set[str]) -> Iterator[str]:
    """What the sentences nearby show, and which signals come together."""
    yield from (f"near:{feature}" for feature in nearby if not feature.startswith(_NOT_LENT))
    yield from (f"pair:{one}+{other}" for one, other in combinations(sorted(own & SIGNALS.keys()), 2))
