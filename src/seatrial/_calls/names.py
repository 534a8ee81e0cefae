"""What the names of tools, parameters and fields say: their words, and the kind of thing that they are about."""

from __future__ import annotations

import re
from functools import lru_cache

Words = tuple[str, ...]


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# In the order in which one is taken to identify a row.
IDENTIFIERS = ("id", "uuid", "guid", "uid", "key", "slug", "identifier", "sha", "hash", "code", "number", "no", "ref")
NAMING = frozenset({*IDENTIFIERS, "name", "username", "login", "handle", "index", "path", "filename"})

READING_VERBS = word_set(
    "get list search find read view show describe lookup look query browse fetch retrieve count inspect open load"
)
CREATING_VERBS = word_set("create add new insert register make post save store append attach upload put submit import")
UPDATING_VERBS = word_set("update edit set change modify patch rename replace write upsert assign move mark overwrite")
DELETING_VERBS = word_set("delete remove drop destroy erase purge forget discard del rm unregister wipe clear")

MEMORY_VERBS = word_set("remember memorize recall forget")  # these need no noun

_VERBS = READING_VERBS | CREATING_VERBS | UPDATING_VERBS | DELETING_VERBS
_FILLERS = word_set("all the a an my one up available recent top level detail info information summary full multiple")
_PREPOSITIONS = word_set("by for from in of with to on at")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "caches": "cache", "analyses": "analysis"}
_IRREGULAR |= {f"{word}s": word for word in word_set("sku api uri cpu gpu kpi menu wiki emoji taxi")}
_NOT_PLURAL = word_set("has was does series species news")
_PLURALS = (
    (r"ies?$", "y"),
    (r"lves$", "lf"),
    (r"(ss|x|ch|sh|status|alias|bus)es$", r"\1"),
    (r"(?<![sui])(?<!alia)s$", ""),
)


@lru_cache(maxsize=8_192)
def words_of(name: str) -> Words:
    """The words of a name or a sentence, in lower case and in the singular."""
    return tuple(map(_singular, re.findall(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)))


@lru_cache(maxsize=8_192)
def _singular(word: str) -> str:
    word = word.lower()
    if word in _IRREGULAR or word in _NOT_PLURAL or len(word) < 3:
        return _IRREGULAR.get(word, word)
    return next((re.sub(end, new, word) for end, new in _PLURALS if re.search(end, word)), word)


def entity_of(name: str) -> Words:
    """What a tool is about: `comment` for `get_comments_by_author`."""
    words = words_of(name)
    if words and words[0] in MEMORY_VERBS:
        return _nouns(("get", *words[1:])) or ("memory",)
    end = next((at for at, word in enumerate(words) if word in _PREPOSITIONS and _nouns(words[:at])), len(words))
    return _nouns(words[:end])


def subject_entity(name: str) -> Words:
    """What a tool, prompt, resource or template is about. For a URI that is its last fixed part."""
    fixed = [part for part in re.split(r"[:/]+", name) if part and "{" not in part]
    return entity_of(fixed[-1] if ":" in name and fixed else name)


def verb_of(name: str) -> str:
    """The first known verb in a tool's name, wherever it stands."""
    return next((word for word in words_of(name) if word in _VERBS), "")


def _nouns(words: Words) -> Words:
    verb = next((word for word in words if word in _VERBS), "")  # a later one is a noun, as in `get_post`
    kept = [word for word in words if word not in _FILLERS | _PREPOSITIONS]
    if verb:
        kept.remove(verb)
    return tuple(kept)


def holds(words: Words, part: Words) -> bool:
    """Whether `part` occurs in `words`, unbroken."""
    return bool(part) and any(words[at : at + len(part)] == part for at in range(len(words)))
