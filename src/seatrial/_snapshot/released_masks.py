"""Comparing with files from version 0.1, which masked other values than are masked today.

It wrote `***` for ordinary settings, as in `list_***` for `X-MCP-Toolsets: pull_requests`, and it missed some secrets.
Neither is a change in the server, so a stored value is respelled before it is compared with a fresh one.
"""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote_plus

from seatrial._core.json_values import (
    Json,
    JsonObject,
    map_strings,
    one_line,
    pointer,
    pointer_parts,
    same_json,
)
from seatrial._core.secret_heuristics import is_secret_name, looks_like_token, may_be_token
from seatrial._core.secrets import MASK, Secrets, secrets_in
from seatrial._snapshot.model import FullSnapshot, document_of, with_document
from seatrial._transport.server import Server, secrets_of

_ANY_WORD = r"[\w.:/,@+=~%-]{4,48}"  # long enough for a UUID, and too short to hide much of a sentence
_MOST_MASKS = 4  # in one text, where each may be any word; also the most settings that are tried in one digest
_MOST_CONTEXTS = 1_000  # each takes a search through the fresh text


def respelled_snapshot(stored: FullSnapshot, fresh: FullSnapshot, server: Server | None) -> FullSnapshot:
    """`stored` with today's masks: each `***` becomes the setting that `fresh` has in its place.

    When the server's settings are unknown, or hold nothing that was ever masked, `***` may stand for any one word.
    """
    parts = [document_of(stored), dict(stored.shapes), list(stored.unstable)]
    document, shapes, unstable = masked = (secrets_of(server) if server else Secrets()).mask_contract(parts)
    if masked == parts and not shapes and MASK not in json.dumps(parts if server else [parts, document_of(fresh)]):
        return stored
    speller = _Respeller(server)
    document = speller.respelled(document, document_of(fresh))
    renamed = speller.renamed_keys
    shapes = {renamed.get(name, name): record for name, record in shapes.items()}
    return replace(
        with_document(stored, document),
        shapes={name: speller.with_fields(record, fresh.shapes.get(name)) for name, record in shapes.items()},
        unstable=tuple(pointer(renamed.get(part, part) for part in pointer_parts(path)) for path in unstable),
    )


def respelled_json(stored: Json, fresh: Json, server: Server | None) -> Json:
    """As `respelled_snapshot`, for a golden's result."""
    speller = _Respeller(server)
    return speller.respelled(speller.secrets.mask_contract(stored), fresh)


def released_spellings(arguments: Json, server: Server) -> Iterator[Json]:
    """The ways in which version 0.1 may have masked a call's arguments, before it stored their digest."""
    present = [word for word in _words_in_settings(server) if word in one_line(arguments)][:_MOST_MASKS]
    for size in range(1, len(present) + 1):
        for words in itertools.combinations(present, size):
            yield map_strings(arguments, Secrets(words).mask)


def _words_in_settings(server: Server) -> list[str]:
    """Each value in a server's settings and each of its parts, longest first."""
    inherited = (value for name, value in os.environ.items() if is_secret_name(name))
    values = {*server.args, server.url, *server.env.values(), *server.headers.values(), *inherited}
    for separators in (r"[\s;&?#]+", r"^[\w.-]+[=:]", r"[\s\"'/:=@]+"):
        values |= {part.strip() for value in values for part in re.split(separators, value)}
    values |= set(map(unquote_plus, values))
    return sorted((value for value in values if len(value) >= 4), key=lambda value: (-len(value), value))


def _has_masked_settings(server: Server) -> bool:
    """Whether version 0.1 would mask any of the server's own settings."""
    words = (*server.args, server.url)
    names = (*server.env, *(word.partition("=")[0] for word in server.args if word.startswith("-")))
    values = (*server.env.values(), *(word.rpartition("=")[2] for word in server.args))
    return (
        bool(server.headers or secrets_in(words=words, env=server.env, headers={}, inherited={}, known=()))
        or any(map(is_secret_name, names))
        or any(may_be_token(value) or looks_like_token(value) for value in values)
    )


class _Respeller:
    def __init__(self, server: Server | None) -> None:
        self.secrets = secrets_of(server) if server else Secrets()
        self.renamed_keys: dict[str, str] = {}
        words = self.secrets.mask_contract(_words_in_settings(server)) if server else []
        self._setting = "|".join(map(re.escape, (MASK, *words)))
        self._knows_secrets = server is not None
        self._takes_any_word = server is None or not _has_masked_settings(server)

    def respelled(self, stored: Json, fresh: Json) -> Json:
        if not self._knows_secrets:
            stored = self._with_missed_secrets(stored, fresh)
        if isinstance(stored, str) and isinstance(fresh, str) and MASK in stored:
            return fresh if self._fits(stored, fresh) else self._by_context(stored, fresh)
        if isinstance(stored, dict) and isinstance(fresh, dict):
            return self._object(stored, fresh)
        if isinstance(stored, list) and isinstance(fresh, list) and MASK in json.dumps([stored, fresh]):
            return self._list(stored, fresh)
        return stored

    def _with_missed_secrets(self, stored: Json, fresh: Json) -> Json:
        """A number or a text, masked in the places where only `fresh` is."""
        if fresh == MASK and type(stored) in (int, float):
            return MASK
        if not (isinstance(stored, str) and isinstance(fresh, str) and MASK in fresh):
            return stored
        was, now = stored.split(" "), fresh.split(" ")
        if len(was) != len(now):
            return stored
        return " ".join(new if self._fits(new, old) else old for old, new in zip(was, now, strict=True))

    def with_fields(self, stored: Json, fresh: Json) -> Json:
        """The recorded shape of some answers, with the fields that were taken for a map's entries once masked."""
        if not isinstance(stored, dict) or not isinstance(fresh, dict):
            return stored
        shape = {key: self.with_fields(part, fresh.get(key)) for key, part in stored.items()}
        was, now = shape.get("properties", {}), fresh.get("properties")
        if "additionalProperties" not in shape or not (isinstance(was, dict) and isinstance(now, dict)):
            return shape
        hidden = [key for key in now if key not in was and re.search(self._setting, key)]
        if hidden and "additionalProperties" not in fresh:
            entries = shape.pop("additionalProperties")
            shape["properties"] = was | {key: entries if len(hidden) == 1 else now[key] for key in hidden}
            shape["required"] = sorted(
                {*shape.get("required", ()), *set(hidden).intersection(fresh.get("required", ()))}
            )
        return shape

    def _by_context(self, stored: str, fresh: str) -> str:
        """A text that has changed elsewhere, with each setting that `fresh` has between the same characters."""
        first, *rest = parts = stored.split(MASK)
        if not re.search(r'[\s"]', stored) or len(rest) > _MOST_CONTEXTS:
            return stored
        for left, right in itertools.pairwise(parts):
            contexts = (f"{re.escape(left[-size:])}({self._setting}){re.escape(right[:size])}" for size in (16, 3))
            found = next(filter(None, (re.search(context, fresh) for context in contexts)), None)
            first += (found[1] if found else MASK) + right
        return first

    def _fits(self, stored: str, fresh: str) -> bool:
        parts = stored.split(MASK)
        any_word = f"|{_ANY_WORD}" if self._takes_any_word and len(parts) <= _MOST_MASKS + 1 else ""
        return bool(re.fullmatch(f"(?:{self._setting}{any_word})".join(map(re.escape, parts)), fresh))

    def _object(self, stored: JsonObject, fresh: JsonObject) -> JsonObject:
        result: JsonObject = {}
        for key, value in stored.items():
            names = [] if MASK not in key or key in fresh else [name for name in fresh if name not in stored]
            if names := [name for name in names if name not in result and self._fits(key, name)]:
                name = names[self._closest(value, [fresh[name] for name in names])]
                if not self._takes_any_word:  # several settings became one key, and only one value was kept
                    result |= {other: fresh[other] for other in names}
                self.renamed_keys[key], key = name, name
            result[key] = self.respelled(value, fresh.get(key))
        if isinstance(result.get("required"), list) and isinstance(result.get("properties"), dict):
            # A property that is no longer required must still go by its own name.
            result["required"] = [
                self.renamed_keys.get(name, name)
                if isinstance(name, str) and name not in result["properties"]
                else name
                for name in result["required"]
            ]
        return result

    def _list(self, stored: list[Json], fresh: list[Json]) -> list[Json]:
        unmatched = [item for item in fresh if item not in stored]
        result = []
        for item in stored:
            if unmatched and item not in fresh and (MASK in json.dumps(item) or not self._knows_secrets):
                index = self._closest(item, unmatched)
                if not same_json(item, respelled := self.respelled(item, unmatched[index])):
                    item = respelled
                    del unmatched[index]
            result.append(item)
        # A set is stored sorted, and `***` sorts elsewhere than the word that it stands for.
        is_set = all(isinstance(item, str) for item in (*stored, *fresh)) and stored == sorted(stored)
        return sorted(result) if is_set and fresh == sorted(fresh) else result

    def _closest(self, stored: Json, candidates: list[Json]) -> int:
        """The index of the candidate that `stored` is a masked copy of, or else of one that explains its masks."""
        if len(candidates) == 1:
            return 0
        renamed, masks_left = self.renamed_keys, []
        try:
            for index, candidate in enumerate(candidates):
                self.renamed_keys = dict(renamed)
                respelled = self.respelled(stored, candidate)
                # Any word fits a bare `***`, so the name of a property that it stood for comes first.
                if same_json(respelled, candidate) and (
                    not isinstance(candidate, str) or candidate in renamed.values()
                ):
                    return index
                masks_left.append(json.dumps(respelled).count(MASK))
        finally:
            self.renamed_keys = renamed
        return masks_left.index(min(masks_left))
