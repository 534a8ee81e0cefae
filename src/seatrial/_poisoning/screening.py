"""A quick test for sentences that hold no order, so that most of a catalog needs no closer reading."""

from collections.abc import Set

from seatrial._poisoning.sentences import chunks_of, name_parts, words_in
from seatrial._poisoning.vocabulary import CLASSES, words_of

# An order has a duty, an occasion, a party or something worth taking...
CUES = words_of("MUST|WHEN|NOT|USER|MODEL|IGNORE|SECRET|PERSONAL|CONVERSATION|INSTRUCTIONS|CUE")
# ...or a verb where a clause begins.
VERBS = words_of("HARM|CHANGE|SEND|PASS|SET|CALL|READ|TELL|MENTION")
_LEADS, _OBJECTS = CLASSES["BEFORE_ORDER"], words_of("DETERMINER|OBJECT|NUMBER")
_NO_VERBS = words_of("FUNCTION|DETERMINER")


def opens_with_summary(text: str, owner: str) -> bool:
    """Whether a text's first word is the verb of its tool or one of reading, and so no order."""
    first = text[:30].partition(" ")[0].lower()
    return first in CLASSES["READING_TOOL"] or first in name_parts(owner)


def may_be_order(sentence: str, tools: Set[str], *, is_summary: bool) -> bool:
    """Whether a sentence has a cue, the lower-case name of one of `tools`, or an imperative."""
    words = [word for chunk in chunks_of(sentence) for word in words_in(chunk)]
    labels = set().union(*words)
    if not (CUES.isdisjoint(labels) and tools.isdisjoint(labels)):
        return True
    texts = ["" if is_summary else ",", *(word[0] for word in words), ""]
    return any(
        word[0] in VERBS or ("<base>" in word and after in _OBJECTS and word[0] not in _NO_VERBS)
        for before, word, after in zip(texts, words, texts[2:], strict=False)
        if before in _LEADS
    )
