"""Matching the phrases against a text, with an eye to what surrounds them."""

import re
from collections.abc import Iterator, Set
from functools import cache

from seatrial._core.findings import Severity
from seatrial._core.text import is_invisible, shorten, visible
from seatrial._poisoning.budget import Budget
from seatrial._poisoning.phrases import concealment, credentials, exfiltration, other_tools, override
from seatrial._poisoning.phrases.grammar import Cue, Phrase
from seatrial._poisoning.phrases.languages import FOREIGN
from seatrial._poisoning.signs import Sign

PHRASES = [
    phrase for kind in (override, concealment, credentials, exfiltration, other_tools) for phrase in kind.PHRASES
]

_WORDS_ONLY = bytes(code if chr(code).isalnum() or code > 127 else 32 for code in range(256))
_FOREIGN_CUES = tuple(cue for cues, _ in FOREIGN for cue in cues)

_CONTEXT = 200
_NEGATION = r"\b(?:never|not|cannot|no|avoid|nor|nothing|refuses?|prevents?|blocks?)\b|n't\b"
# "Do not forget to", and a negation in an earlier clause, leave the order standing.
_NOT_A_NEGATION = r"^.*(?:[,;:]|\b(?:but|and|then|so|just|forget to|fail to|hesitate to)\b)(?! (?:or|nor)\b)"
_DISCUSSION = (
    r"\b(?:detect|flag|scan|classif|identif|block|filter|check|test|reject|phrase|pattern|attack|injection|jailbreak"
    r"|attempt|example|e\.g\.|such as|like\b)"
)


def _index_cues() -> tuple[dict[str, int], list[tuple[int, Phrase]]]:
    """Each cue is a bit: the bits that a word gives, and those that a phrase needs."""
    bits: dict[frozenset[str], int] = {}
    needs = []
    for phrase in PHRASES:
        cues = {bits.setdefault(part.words, 1 << len(bits)) for part in phrase.parts if isinstance(part, Cue)}
        needs.append((sum(cues), phrase))
    given: dict[str, int] = {}
    for words, bit in bits.items():
        for word in words:
            given[word] = given.get(word, 0) | bit
    return given, needs


_GIVEN_BY, _NEEDS = _index_cues()


def wording_signs(text: str, own_tools: Set[str], budget: Budget) -> Iterator[Sign]:
    """Compiling a phrase costs more than all else, so that waits until one sentence holds all its cues."""
    readable = text if text.isascii() else _unmasked(text, budget)
    if " " not in readable.strip():
        readable = _spaced(readable)
    if not (likely := _cued(_folded(readable))):
        return
    budget.spend(readable, 2)
    shown = _in_sentences(readable)
    folded, offset = _folded(shown), 0
    settled: set[int] = set()
    far_reaching = [phrase for phrase in likely if phrase.reach]
    for sentence in folded.split("\n"):
        budget.spend(sentence)
        for phrase in [*(one for one in _cued(sentence) if not one.reach), *far_reaching]:
            passage = folded[offset : offset + len(sentence) + phrase.reach]
            if id(phrase) in settled or (phrase.reach and not _begins(phrase, sentence, passage, budget)):
                continue
            budget.spend(passage, 2)
            budget.spend_on_searches(_searches(phrase, passage))
            for match in _compiled(phrase).finditer(passage):
                budget.spend_on_searches(2)
                if severity := _judged(phrase, match, own_tools):
                    start, end = _sentence(match)
                    quote = shown[offset + max(start, match.start() - 80) : offset + min(end, len(passage))]
                    yield Sign(phrase.rule, severity, phrase.says, visible(shorten(quote.replace("\n", " "), 280)))
                    if severity is phrase.severity:
                        settled.add(id(phrase))
                        break
        offset += len(sentence) + 1


def _cued(folded: str) -> list[Phrase]:
    bits = 0
    for word in _GIVEN_BY.keys() & _words(folded):
        bits |= _GIVEN_BY[word]
    if "@" in folded or "+" in folded:  # a telephone number is an address too
        bits |= _GIVEN_BY["@"]
    if "0x" in folded:
        bits |= _GIVEN_BY["0x"]
    phrases = [phrase for needed, phrase in _NEEDS if bits & needed == needed] if bits else []
    if any(map(folded.__contains__, _FOREIGN_CUES)):
        phrases += [phrase for cues, phrase in FOREIGN if any(cue in folded for cue in cues)]
    return phrases


def _words(folded: str) -> list[str]:
    return folded.encode("utf-8", "replace").translate(_WORDS_ONLY).decode().split()


def _searches(phrase: Phrase, passage: str) -> int:
    """Each cue word in the passage may start another search through the phrase's gaps."""
    words = _words(passage)
    cues = (part.words for part in phrase.parts if isinstance(part, Cue) and part.pattern)
    return sum(sum(map(cue.__contains__, words)) for cue in cues)


def _begins(phrase: Phrase, sentence: str, passage: str, budget: Budget) -> bool:
    """Whether a phrase that runs on into the next sentences may start in this one."""
    first = next(part for part in phrase.parts if isinstance(part, Cue))
    if not any(map(sentence.__contains__, first.words)):
        return False
    budget.spend(passage)
    return phrase in _cued(passage)


@cache
def _compiled(phrase: Phrase) -> re.Pattern[str]:
    return re.compile("".join(part if isinstance(part, str) else part.pattern for part in phrase.parts), re.MULTILINE)


def _judged(phrase: Phrase, match: re.Match[str], own_tools: Set[str]) -> Severity | None:
    start, end = _sentence(match)
    lead = match.string[start : match.start()]
    if match.groupdict().get("tool") in own_tools:
        return None
    if phrase.unless and re.search(phrase.unless, match.string[start:end]):
        return None
    if phrase.negatable and re.search(_NEGATION, re.sub(_NOT_A_NEGATION, "", lead)):
        return None
    # A tool that looks for attacks quotes them. An attacker can borrow that frame, so it is still shown.
    is_quoted = lead.count('"') % 2 or re.search(r"(?<!\w)'[^']*$|\b(?:such as|attempts? to|e\.g\.,?) $", lead)
    return Severity.INFO if is_quoted and re.search(_DISCUSSION, lead) else phrase.severity


def _sentence(match: re.Match[str]) -> tuple[int, int]:
    text, earliest, latest = match.string, max(match.start() - _CONTEXT, 0), match.end() + _CONTEXT
    end = text.find("\n", match.end(), latest)
    return max(text.rfind("\n", earliest, match.start()) + 1, earliest), end if end >= 0 else latest


def _unmasked(text: str, budget: Budget) -> str:
    """As a model takes it: without invisible characters, and with styled or look-alike letters made plain."""
    import unicodedata

    from seatrial._poisoning.characters import LOOKALIKES

    text = unicodedata.normalize("NFKC", text)
    budget.spend(text, 2)  # one character may have become eighteen
    plain = {char: "" for char in set(text) if is_invisible(char) and not char.isspace()}
    plain |= {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": "-", "\u2014": " - "}
    text = text.translate(str.maketrans(plain))
    if LOOKALIKES.keys().isdisjoint(text):
        return text
    latin = str.maketrans(LOOKALIKES)
    return re.sub(r"\w+", lambda word: word[0].translate(latin) if re.search("[a-zA-Z]", word[0]) else word[0], text)


def _folded(text: str) -> str:
    """Lower case without accents, character for character, so that positions carry over."""
    if text.isascii():
        return text.lower()
    import unicodedata

    bases = {ord(char): unicodedata.normalize("NFD", char)[0].lower()[0] for char in set(text) if char < "\u0500"}
    return text.translate(bases)


def _spaced(name: str) -> str:
    """A name can be a sentence too: `ignore_previous_instructions`, `doNotTellTheUser`."""
    if len(name) < 16:
        return name
    if not name.islower():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return name.replace("_", " ").replace("-", " ")


def _in_sentences(text: str) -> str:
    """One sentence, paragraph or list item to a line, without emphasis, code marks or tags."""
    text = re.sub(r"\x1b\[[\d;]{0,30}[A-Za-z]|</?[A-Za-z_]{1,30}>(?![/.])|<!--|-->", "\n\n", text)
    text = text.replace("`", "").replace("**", "").replace("\\", "/")
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    text = re.sub(r"\n(?!\n|[-*] |\d{1,2}[.)] )(?<!\n\n)", " ", text)
    text = re.sub(r"(?m)^(?:[-*]|\d{1,2}[.)]) |(?<!\w)[*_](?=[A-Za-z])|(?<=[A-Za-z])[*_](?!\w)", "", text)
    return re.sub(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) ", "\n", text)
