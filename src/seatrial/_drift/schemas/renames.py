"""Matches removed fields with added ones, to find renames."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from seatrial._drift.schemas.field_pairs import NEW, OLD, FieldPair, VariantPair
from seatrial._schema.fields import annotation
from seatrial._schema.solver.places import member_place
from seatrial._schema.solver.terms import NULL, Term
from seatrial._schema.variants import variants_of

_MOST_RENAME_CANDIDATES = 2_500


def find_renames(field: FieldPair, pair: VariantPair, removed: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """Old names to new. A wrong guess would make a harmless change breaking, so an optional field needs more."""
    if not removed or not added or len(removed) * len(added) > _MOST_RENAME_CANDIDATES:
        return {}
    renames: dict[str, str] = {}
    for _, old, new in sorted(_rename_scores(field, pair, removed, added), key=lambda scored: -scored[0]):
        if old not in renames and new not in renames.values():
            renames[old] = new
    return renames


class _Candidate(NamedTuple):
    name: str
    words: list[str]
    description: list[str]
    opening: list[str]  # the first sentence of the description
    term: Term
    is_required: bool
    is_distinctive: bool  # its description, its values or its fields would hardly be another's by chance


def _rename_scores(
    field: FieldPair, pair: VariantPair, removed: Sequence[str], added: Sequence[str]
) -> Iterator[tuple[float, str, str]]:
    olds = [_candidate(field, pair, OLD, name) for name in removed]
    news = [_candidate(field, pair, NEW, name) for name in added]
    only_required = sum(old.is_required for old in olds) == 1 == sum(new.is_required for new in news)
    for old in olds:
        twins = [one for one in (*olds, *news) if one.term is old.term and one.description == old.description]
        for new in news:
            is_respelled = "".join(old.words) == "".join(new.words)
            if not is_respelled and not old.term.may & new.term.may & ~NULL:
                continue
            described = bool(old.description and new.description)
            by_text = _similarity(old.description, new.description) if described else 0
            by_name = _similarity(*([word.removesuffix("s") for word in one.words] for one in (old, new)))
            is_same_type, both_required = old.term is new.term, old.is_required and new.is_required
            # One first sentence may extend the other, as long as it fits no other new field.
            shorter, longer = sorted((old.opening, new.opening), key=len)
            is_extended = len(shorter) >= 6 and longer[: len(shorter)] == shorter
            is_extended &= all(other is new or other.opening[: len(shorter)] != shorter for other in news)
            # Only the name differs, and no other field that came or went is like it.
            is_twin = old.is_distinctive and twins == [old, new]
            is_certain = (
                is_respelled
                or is_twin
                or (by_text == 1 and (by_name > 0 or len(old.description) >= 3))
                or (is_same_type and (is_extended or by_name >= (1 if described else 0.66)))
            )
            is_likely = (
                by_text >= (0.6 if both_required else 0.75)
                or (is_same_type and both_required and (by_name >= 0.4 or _abbreviates(old, new)))
                or (is_same_type and both_required and only_required and (by_text >= 0.3 or not described))
            )
            if is_certain or (is_likely and (both_required or pair.variants[NEW].is_closed)):
                yield 2 * is_respelled + by_text + by_name + is_same_type / 2, old.name, new.name


def _candidate(field: FieldPair, pair: VariantPair, side: int, name: str) -> _Candidate:
    own, place = field.comparison.sides[side], member_place(pair.variants[side], name)
    variants = own.search.variants(place)
    text = annotation(variants, "description", "")
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_]+", name)]
    text = text.lower() if isinstance(text, str) else ""
    description, opening = (re.findall(r"\w+", part)[:100] for part in (text, text.partition(". ")[0]))
    is_required = name in pair.variants[side].required
    items = [item for one in variants if one.allows("array") for item in variants_of(one.document, one.item())]
    is_distinctive = len(description) > 1 or any(len(one.values or one.properties) > 1 for one in (*variants, *items))
    term = own.translator.all(place.schemas)
    return _Candidate(name, words or [name], description, opening, term, is_required, is_distinctive)


def _abbreviates(old: _Candidate, new: _Candidate) -> bool:
    """Whether one name starts the other, as q does query."""
    shorter, longer = sorted(("".join(one.words) for one in (old, new)), key=len)
    return longer.startswith(shorter)


def _similarity(left: list[str], right: list[str]) -> float:
    return SequenceMatcher(None, left, right, autojunk=False).ratio()
