"""Which parameters are hosts and paths. What explore would block, a probe must not make up, so both ask here."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from seatrial._schema.string_kinds import string_kind
from seatrial._schema.variants import Variant

_DESCRIBED_SORTS = {
    "host": r"\b(?:host ?names?|hosts? to|IP address(?:es)?|domain names?)\b",
    "path": r"^(?:\w+ ){0,3}(?:paths?|director(?:y|ies)|folders?|file ?names?)\b",
}


def stands_for(name: str, variants: Sequence[Variant]) -> str:
    """As `string_kind`, but where the name and format say nothing, the description may."""
    if any("json-pointer" in variant.all("format") for variant in variants):
        return "json-pointer"
    if sort := string_kind(name, variants):
        return sort
    if re.search(r"(?:(?:^|_)u?id|Ui?d|Id|U?ID)s?$", name):
        return ""
    openings = [text[:40] for variant in variants for text in variant.all("description", str)]
    described = (sort for sort, words in _DESCRIBED_SORTS.items() for text in openings if re.search(words, text, re.I))
    return next(described, "")


def is_source_path(name: str, siblings: Collection[str]) -> bool:
    """Beside a destination, a source is a path too."""
    return name in ("source", "src") and any(other in siblings for other in ("destination", "dest", "dst"))
