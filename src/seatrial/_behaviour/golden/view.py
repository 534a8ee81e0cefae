"""A kept result as data: JSON texts are parsed, and what may vary is taken out."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence

from seatrial._behaviour.golden.model import with_texts
from seatrial._behaviour.paths import AnswerPath, Steps
from seatrial._calls.answers import parsed
from seatrial._core.json_values import Json, JsonObject, same_json


class ComparableResult:
    def __init__(self, kept: JsonObject, allow: Sequence[AnswerPath] = ()) -> None:
        self.data = with_texts(copy.deepcopy(kept), parsed)
        key, structured = self._wrapped_key(), self.data.get("structuredContent")
        if structured and key is not None and isinstance(structured[key], str):
            structured[key] = parsed(structured[key])
        # Whether structuredContent says more than that there is a text.
        self.has_own_structure = structured is not None and (key is None or not isinstance(structured[key], str))
        places = {path.text: list(self._places(path)) for path in allow}
        self.unused = [text for text, found in places.items() if not found]
        self.loosened = {place for found in places.values() for place in found}
        self.data = _without(self.data, self.loosened, ()) if self.loosened else self.data

    def _wrapped_key(self) -> str | None:
        """The one key of structuredContent, if an SDK has put a plain value or a copy of the text under it."""
        structured = self.data.get("structuredContent")
        if not isinstance(structured, dict) or len(structured) != 1:
            return None
        key, value = next(iter(structured.items()))
        texts = [text for _, text in self.texts()]
        return str(key) if key == "result" or (parsed(value) if isinstance(value, str) else value) in texts else None

    def texts(self) -> Iterator[tuple[Steps, Json]]:
        content = self.data.get("content")
        for index, block in enumerate(content if isinstance(content, list) else ()):
            if isinstance(block, dict) and "text" in block:
                yield ("content", index, "text"), block["text"]
            elif isinstance(block, dict) and isinstance(block.get("resource"), dict) and "text" in block["resource"]:
                yield ("content", index, "resource", "text"), block["resource"]["text"]

    @property
    def shaped(self) -> JsonObject:
        """The data for structural comparison: without the blocks that only repeat the items of a wrapped list."""
        key = self._wrapped_key()
        is_list = key is not None and isinstance(self.data["structuredContent"][key], list)
        return {**self.data, "content": []} if is_list else self.data

    def repeating_key(self) -> str | None:
        """The one key of structuredContent, if its value only says again what the one text says."""
        key, texts = self._wrapped_key(), [text for _, text in self.texts()]
        return key if key is not None and same_json([self.data["structuredContent"][key]], texts) else None

    def is_mirrored(self) -> bool:
        """Whether the content only repeats structuredContent: as one text, or as one for each item of its list."""
        structured, key = self.data.get("structuredContent"), self._wrapped_key()
        texts = [text for _, text in self.texts()]
        if structured is None or self.data["content"] != [{"type": "text", "text": text} for text in texts]:
            return False
        return same_json([structured], texts) or (key is not None and same_json(structured[key], texts))

    def _places(self, path: AnswerPath) -> Iterator[Steps]:
        found = [(*at, *match.steps) for at, root in self._roots(path) for match in path.places_in(root)]
        if not found and path.result_part:
            found = [match.steps for match in path.places_in(self.data)]
        for place in found:
            yield place
            yield from self._copies(place)

    def _roots(self, path: AnswerPath) -> list[tuple[Steps, Json]]:
        if path.root == "response":
            return [((), self.data)]
        roots = list(self.texts())
        if "structuredContent" in self.data:
            structured, key = self.data["structuredContent"], self._wrapped_key()
            roots += [(("structuredContent",), structured)] if path.root == "payload" else []
            if key is not None and (path.root == "payload" or isinstance(structured[key], str)):
                roots.append((("structuredContent", key), structured[key]))
        return roots

    def _copies(self, place: Steps) -> Iterator[Steps]:
        """The same place in each text that repeats structuredContent, or the value that it wraps."""
        if place[:1] != ("structuredContent",) or not place[1:]:
            return
        structured = self.data["structuredContent"]
        for at, text in self.texts():
            if text == structured:
                yield (*at, *place[1:])
            elif place[1] == self._wrapped_key() and text == structured[place[1]]:
                yield (*at, *place[2:])


def _without(value: Json, places: set[Steps], at: Steps) -> Json:
    if isinstance(value, dict):
        return {key: _without(item, places, (*at, key)) for key, item in value.items() if (*at, key) not in places}
    if isinstance(value, list):
        kept = ((index, item) for index, item in enumerate(value) if (*at, index) not in places)
        return [_without(item, places, (*at, index)) for index, item in kept]
    return value
