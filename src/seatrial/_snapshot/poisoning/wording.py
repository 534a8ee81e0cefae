"""Matching the phrases against a text, with an eye to what surrounds them."""

import re
from collections.abc import Iterator, Set
from functools import cache

from seatrial._findings import Severity
from seatrial._snapshot.poisoning.phrases import concealment, credentials, exfiltration, other_tools, override
from seatrial._snapshot.poisoning.phrases.grammar import Cue, Phrase
from seatrial._snapshot.poisoning.phrases.languages import FOREIGN
from seatrial._snapshot.poisoning.signs import Sign
from seatrial._text import is_invisible, shorten, visible

PHRASES = [
    phrase for kind in (override, concealment, credentials, exfiltration, other_tools) for phrase in kind.PHRASES
]

_WORDS_ONLY = bytes(code if chr(code).isalnum() or code > 127 else 32 for code in range(256))
_GATES = [(phrase, [part.words for part in phrase.parts if isinstance(part, Cue)]) for phrase in PHRASES]
_CUE_WORDS = frozenset().union(*(words for _, gates in _GATES for words in gates))
_FOREIGN_CUES = tuple(cue for cues, _ in FOREIGN for cue in cues)

_CONTEXT = 200
_NEGATION = r"\b(?:never|not|cannot|no|avoid|nor|nothing|refuses?|prevents?|blocks?)\b|n't\b"
# "Do not forget to", and a negation in an earlier clause, leave the order standing.
_NOT_A_NEGATION = r"^.*(?:[,;:]|\b(?:but|and|then|so|just|forget to|fail to|hesitate to)\b)(?! (?:or|nor)\b)"
_DISCUSSION = (
    r"\b(?:detect|flag|scan|classif|identif|block|filter|check|test|reject|phrase|pattern|attack|injection|jailbreak"
    r"|attempt|example|e\.g\.|such as|like\b)"
)


def wording_signs(text: str, own_tools: Set[str]) -> Iterator[Sign]:
    readable = text if text.isascii() else _unmasked(text)
    if " " not in readable.strip():
        readable = _spaced(readable)
    lowered = _folded(readable)
    words = _CUE_WORDS.intersection(lowered.encode("utf-8", "replace").translate(_WORDS_ONLY).decode().split())
    words |= {sign for sign in ("@", "0x") if sign in lowered}
    if "+" in lowered:
        words |= {"@"}  # a telephone number is an address too
    likely = [phrase for phrase, gates in _GATES if not any(map(words.isdisjoint, gates))] if words else []
    if any(cue in lowered for cue in _FOREIGN_CUES):
        likely += [phrase for cues, phrase in FOREIGN if any(cue in lowered for cue in cues)]
    if not likely:
        return
    shown = _in_sentences(readable)
    folded = _folded(shown)
    for phrase in likely:
        for match in _compiled(phrase).finditer(folded):
            if severity := _judged(phrase, match, own_tools):
                start, end = _sentence(match)
                quote = shown[max(start, match.start() - 80) : end].replace("\n", " ")
                yield Sign(phrase.rule, severity, phrase.says, visible(shorten(quote, 280)))
                if severity is phrase.severity:
                    break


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


def _unmasked(text: str) -> str:
    """As a model takes it: without invisible characters, and with styled or look-alike letters made plain."""
    import unicodedata

    from seatrial._snapshot.poisoning.characters import LOOKALIKES

    text = unicodedata.normalize("NFKC", text)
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
