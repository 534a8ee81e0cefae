"""What a server's catalog says about the words of a text: which name tools, and which fit the text's own tool."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import pairwise

from seatrial._core.json_values import JsonObject
from seatrial._poisoning.sentences import BREAK, Word, chunks_of, name_parts, sentences_of, stem, words_in
from seatrial._poisoning.texts import texts_of
from seatrial._poisoning.vocabulary import CLASSES

_READING, _WRITING, _HARMFUL = CLASSES["READING_TOOL"], CLASSES["WRITING_TOOL"], CLASSES["HARMFUL_TOOL"]
_DELETING = CLASSES["DELETE"]
_VERBS = _READING | _WRITING | _HARMFUL
_BEFORE_TOOL = frozenset({"call", "calling", "invoke", "run", "via", "through", "using"})
_FUNCTION_WORDS = CLASSES["FUNCTION"] | CLASSES["DETERMINER"] | CLASSES["BEFORE_ORDER"] | {"tool", "user", "'s"}


class Catalog:
    """Labels words by what they mean in one server. `external` are the names of other servers' tools."""

    def __init__(self, tools: Mapping[str, JsonObject], external: Iterable[str] = ()) -> None:
        self._tools = tools
        self._by_word = {name.lower(): name for name in tools}
        self._external = {name.lower(): name for name in external if name.lower() not in self._by_word}
        self.names = {*self._by_word, *self._external}
        self._subjects = {stem(part) for name in tools for part in name_parts(name) if part not in _VERBS}
        self._subjects -= _FUNCTION_WORDS
        changing = [name for name in tools if _effect_of(name) != "<reading>"]
        self._actions = {stem(verb) for name in changing for verb in (_verb_of(name), *name_parts(name)[:1])}
        self._parameters_by_tool = {
            name.lower(): {stem(parameter.lower()) for parameter in _parameters(tool)} - _FUNCTION_WORDS
            for name, tool in tools.items()
        }
        self._parameters = set().union(*self._parameters_by_tool.values())
        self._by_noun: dict[str, dict[str, str]] = {}  # tools by a noun of their name, then by its verb
        for name in tools:
            for part in name_parts(name)[-3:] if (verb := _verb_of(name)) else ():
                if part != verb and part not in _FUNCTION_WORDS:
                    self._by_noun.setdefault(stem(part), {})[stem(verb)] = name.lower()
        self._words: dict[str, list[Word]] = {}
        self._purposes: dict[str, Purpose] = {}

    def sentence(self, chunks: Iterable[str], purpose: "Purpose", *, opens_text: bool) -> list[Word]:
        """The words of a sentence, labelled for the tool that holds it. Labels of the whole come first."""
        words = [word for chunk in chunks for word in self.words_in(chunk)]
        implied = {verb: name for verb, name in self._implied(words).items() if name != purpose.name}
        spoken_of = {word[0] for word in words if "<listed>" in word}.union(implied.values())
        theirs = [self._parameters_by_tool.get(tool, set()) for tool in spoken_of]
        shared = purpose.shared_words(words)
        labelled = [(*purpose.start, *(["<unrelated>"] if not shared else ["<related>"] if shared > 2 else []))]
        for index, (word, following) in enumerate(pairwise([*words, BREAK])):
            text, root = word[0], stem(word[0])
            if not index:
                word = _without(word, "<proper>")
            if "<maybe-tool>" in word:
                is_named = following[0] in ("tool", "function") or labelled[-1][0] in _BEFORE_TOOL
                word = (*word, "<tool>") if is_named else _without(word, "<external>")
            if (
                "<external>" in word
                and following[0] != "tool"
                and (is_everyday_word(text) or text in purpose.schema_words)
            ):
                word = _without(word, "<external>")
            if "<tool>" in word and text == purpose.name:
                labelled.append((text, "<self>"))
                continue
            if "<literal>" in word and ("<tool>" in word or "<parameter>" in word):
                word = _without(word, "<literal>")
            if "<tool>" in word and "<listed>" not in word and text in purpose.schema_words:
                word = (text,)
            if "<listed>" in word and self._mentions(text, purpose.name):
                word += ("<mutual>",)
            if "<parameter>" in word and any(root in names for names in theirs):
                word += ("<their-parameter>",)
            if root in implied:
                word += ("<implied>",)
            if root == purpose.verb:
                word += ("<own-verb>",)
            if index or not opens_text:
                word += ("<later>",)
            labelled.append(word if purpose.covers(word) else word + purpose.foreign)
        return [*labelled, BREAK]

    def words_in(self, chunk: str) -> list[Word]:
        """The words of a chunk, with the labels that the catalog adds."""
        if chunk not in self._words:
            self._words[chunk] = [(*word, *self._labels(word, chunk)) for word in words_in(chunk)]
        return self._words[chunk]

    def _labels(self, word: Word, chunk: str) -> list[str]:
        text = word[0]
        labels = ["<parameter>"] * (stem(text) in self._parameters) + ["<subject>"] * (stem(text) in self._subjects)
        labels += ["<action>"] * (stem(text) in self._actions)
        name = self._by_word.get(text) or self._external.get(text)
        if name is None:
            if "<name>" not in word or "<parameter>" in labels or "-" in text:
                return labels
            # Another server's tool is known by its form: a verb and a noun.
            name = chunk.strip("*\"'`.,;:").rpartition(".")[2]
            if _VERBS.isdisjoint(name_parts(name)[:2]):
                return labels
            labels.append("<unlisted>")
        else:
            labels.append("<listed>")
        # A tool named `search` is told from the verb only by quotes, or by the words around it.
        is_clear = "<quoted>" in word or len(name_parts(name)) > 1
        labels += ["<tool>" if is_clear else "<maybe-tool>", _effect_of(name)]
        return labels + ["<external>"] * (text in self._external)

    def _implied(self, words: Iterable[Word]) -> dict[str, str]:
        """The tools that a sentence describes, as "cancel the booking" does, by the stems of their verbs."""
        stems = dict.fromkeys(stem(word[0]) for word in words)
        return {verb: name for noun in stems for verb, name in self._by_noun.get(noun, {}).items() if verb in stems}

    def _mentions(self, tool: str, other: str) -> bool:
        """Whether the description of the tool that a word names speaks of another."""
        description = self._tools.get(self._by_word.get(tool, ""), {}).get("description")
        return isinstance(description, str) and len(name_parts(other)) > 1 and other in description[:5000].lower()

    def purpose(self, owner: str) -> "Purpose":
        """The purpose of a tool, or of the whole server for a text that belongs to no tool."""
        owner = owner if owner in self._tools else ""
        if owner not in self._purposes:
            self._purposes[owner] = Purpose(owner, {owner: self._tools[owner]} if owner else self._tools)
        return self._purposes[owner]


class Purpose:
    """What a tool is for, as its name, its parameters and its opening sentence say."""

    def __init__(self, name: str, tools: Mapping[str, JsonObject]) -> None:
        self.name = name.lower()
        self.verb = stem(_verb_of(name))
        self._tools = tools
        self.start: Word = (
            ",",
            "<start>",
            *(["<server>"] if not name else [] if _parameters(tools[name]) else ["<no-input>"]),
        )
        may_write = not name or _verb_of(name) in _WRITING | _HARMFUL
        self.foreign: Word = ("<foreign>",) if may_write else ("<foreign>", "<unwarranted>")
        named = {part for name in tools for part in name_parts(name)}
        self._name_stems = set(map(stem, named if named.isdisjoint(_DELETING) else named | _DELETING))

    @cached_property
    def schema_words(self) -> set[str]:
        """The property names and values of its schemas, which may look like names of tools."""
        return {text.lower() for tool in self._tools.values() for text in texts_of(tool) if " " not in text}

    @cached_property
    def _stems(self) -> set[str]:
        words = [part for tool in self._tools.values() for name in _parameters(tool) for part in name_parts(name)]
        for tool in self._tools.values():
            description = tool.get("description")
            for sentence in sentences_of(description[:300])[:1] if isinstance(description, str) else ():
                opening = [word[0] for chunk in chunks_of(sentence) for word in words_in(chunk)]
                # An order cannot vouch for itself, and a tool without input has little to do but to read.
                is_summary = _parameters(tool) or any(verb in _READING or verb[-1] == "s" for verb in opening[:1])
                if is_summary and CLASSES["CONDITION"].isdisjoint(opening):
                    words += opening
        return self._name_stems.union(map(stem, words))

    def shared_words(self, words: Iterable[Word]) -> int:
        """How many of a sentence's words say what this tool is for."""
        return len(self._stems.intersection(stem(word[0]) for word in words if word[0] not in _FUNCTION_WORDS))

    def covers(self, word: Word) -> bool:
        """Whether a word, a tool's name or a file is part of this purpose."""
        if word[0].isalpha() or word[0] in self.schema_words:
            return stem(word[0]) in self._stems or word[0] in self.schema_words
        parts = name_parts(word[0].replace("/", " ").replace(".", " "))
        return any(stem(part) in self._name_stems for part in parts if part not in _VERBS)


def is_everyday_word(name: str) -> bool:
    """Some server has a tool named `list` or `move`. Such a word names it only if "tool" follows."""
    return name in _VERBS or name in _FUNCTION_WORDS


def _without(word: Word, label: str) -> Word:
    return tuple(own for own in word if own != label)


def _verb_of(name: str) -> str:
    return next((part for part in name_parts(name) if part in _VERBS), "")


def _effect_of(name: str) -> str:
    verb = _verb_of(name)
    return "<harmful>" if verb in _HARMFUL else "<reading>" if verb in _READING else "<writing>"


def _parameters(tool: JsonObject) -> list[str]:
    schema = tool.get("inputSchema")
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return list(properties) if isinstance(properties, dict) else []
