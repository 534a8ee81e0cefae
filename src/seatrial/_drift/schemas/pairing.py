"""Which variant of a union corresponds to which."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from seatrial._core.json_values import Json, one_line
from seatrial._core.text import listing, shorten
from seatrial._drift.schemas.field_pairs import NEW, OLD, FieldPair, VariantPair
from seatrial._schema.fields import type_text
from seatrial._schema.solver.evaluate import identity
from seatrial._schema.solver.terms import KINDS, TRUE, Term
from seatrial._schema.variants import Variant, variants_of


class Alternative(NamedTuple):
    """An object or array variant, with what tells it from the others of its union."""

    variant: Variant
    term: Term
    tags: dict[str, list[Json]]

    @property
    def tag(self) -> str:
        return next(iter(self.tags), "")

    def where(self, verb: str = "is") -> str:
        values = (shorten(one_line(value), 40) for value in self.tags.get(self.tag, ()))
        return f"{self.tag} {verb} {listing(values, most=2, last='or')}" if self.tags else ""

    @property
    def text(self) -> str:
        if self.tags:
            return f"an object whose {self.where()}"
        if names := self.variant.required or list(self.variant.properties):
            return f"an object with {listing(names, most=3)}"
        return "any object" if (text := type_text([self.variant])) == "object" else text


def pair_variants(field: FieldPair, type_name: str) -> tuple[list[VariantPair], list[tuple[int, Alternative]]]:
    """The pairs of object or of array variants, and each variant without a counterpart, with its side."""
    forms = [_alternatives(field, side, type_name) for side in (OLD, NEW)]
    if not all(forms):
        return [], []
    if len(forms[OLD]) == len(forms[NEW]) == 1:
        return [VariantPair((forms[OLD][0].variant, forms[NEW][0].variant))], []
    scores = {
        (i, j): score
        for i, old in enumerate(forms[OLD])
        for j, new in enumerate(forms[NEW])
        if (score := _likeness(old, new)) > 0
    }
    ranked = sorted(scores, key=lambda indices: -scores[indices])
    paired: tuple[set[int], set[int]] = (set(), set())
    matches = []
    for is_first_round in (True, False):
        for i, j in ranked:
            # In the second round, one variant has been split by its tag into several, or several have been merged.
            is_free = (i not in paired[OLD], j not in paired[NEW])
            if all(is_free) if is_first_round else any(is_free) and _splits(forms[OLD][i], forms[NEW][j]):
                paired[OLD].add(i)
                paired[NEW].add(j)
                matches.append((i, j))
    pairs = []
    for i, j in sorted(matches):
        is_split = sum(other[OLD] == i or other[NEW] == j for other in matches) > 1
        pairs.append(_pair(field, forms[OLD][i], forms[NEW][j], is_split))
    return pairs, [(side, form) for side in (OLD, NEW) for i, form in enumerate(forms[side]) if i not in paired[side]]


def _alternatives(field: FieldPair, side: int, type_name: str) -> list[Alternative]:
    translator = field.comparison.sides[side].translator
    variants = [variant for variant in field.variants[side] if variant.allows(type_name) and variant.values is None]
    if len(variants) == 1 == len(field.variants[1 - side]):
        return [Alternative(variants[0], TRUE, {})]
    kind = field.comparison.terms.kind(KINDS[type_name])
    forms = [
        Alternative(one, translator.terms.all([kind, translator.all(one.choices)]), _tags(one)) for one in variants
    ]
    # A field with the same few values in every variant is no tag.
    shared = [
        name
        for name in (forms[0].tags if forms[1:] else ())
        if all(f.tags.get(name) == forms[0].tags[name] for f in forms)
    ]
    return [form._replace(tags={k: v for k, v in form.tags.items() if k not in shared}) for form in forms]


def _tags(variant: Variant) -> dict[str, list[Json]]:
    """The fields with a few fixed values, those with the fewest first."""
    tags = {}
    for name, schemas in variant.properties.items():
        options = variants_of(variant.document, schemas)
        if len(options) == 1 and options[0].values:
            tags[name] = options[0].values
    return dict(sorted(tags.items(), key=lambda tag: (len(tag[1]), tag[0] not in variant.required)))


def _shared_values(old: Alternative, new: Alternative, name: str) -> list[Json]:
    kept = set(map(identity, new.tags[name]))
    return [value for value in old.tags[name] if identity(value) in kept]


def _likeness(old: Alternative, new: Alternative) -> float:
    if old.term is new.term and old.variant.choices and new.variant.choices and old.tags == new.tags:
        return 100
    tags = [bool(_shared_values(old, new, name)) for name in old.tags if name in new.tags]
    if tags and not tags[0]:
        return 0
    names = [set(form.variant.declared) for form in (old, new)]
    if not names[OLD] and not names[NEW]:
        items = [type_text(variants_of(form.variant.document, form.variant.item())) for form in (old, new)]
        return 1 + (items[OLD] == items[NEW])
    required = [set(form.variant.required) for form in (old, new)]
    return 10 * sum(tags) + _overlap(*names) + _overlap(*required)


def _overlap(left: set[str], right: set[str]) -> float:
    return len(left & right) / (len(left | right) or 1)


def _splits(old: Alternative, new: Alternative) -> bool:
    return any(name in new.tags and len(old.tags[name]) != len(new.tags[name]) for name in old.tags)


def _pair(field: FieldPair, old: Alternative, new: Alternative, is_split: bool) -> VariantPair:
    terms = field.comparison.terms
    names = [name for name in old.tags if name in new.tags and len(old.tags[name]) != len(new.tags[name])]
    pins = [terms.member(name, terms.equal_to_any(_shared_values(old, new, name))) for name in names[:1] if is_split]
    tags = {name: shared for name in old.tags if name in new.tags and (shared := _shared_values(old, new, name))}
    both = old._replace(tags=tags)
    context = (terms.all([old.term, *pins]), terms.all([new.term, *pins]))
    return VariantPair((old.variant, new.variant), context, both.where(), both.tag)


def conditional_pairs(field: FieldPair, pair: VariantPair) -> Iterator[VariantPair]:
    """The pair again for each outcome of an `if` whose consequences differ, with those consequences merged in."""
    sides, terms = field.comparison.sides, field.comparison.terms
    outcomes: dict[Term, tuple[tuple[str, str], tuple[list[Json], list[Json]]]] = {}
    for side in (OLD, NEW):
        for part in pair.variants[side].parts:
            for keyword in ("then", "else") if "if" in part else ():
                test = sides[side].translator.term(part["if"])
                if keyword in part:
                    where = _condition_text(variants_of(sides[side].document, [part["if"]]), keyword == "then")
                    outcome = outcomes.setdefault(test if keyword == "then" else terms.fails(test), (where, ([], [])))
                    outcome[1][side].append(part[keyword])
    for test, (where, schemas) in outcomes.items():
        old, new = (variants_of(sides[side].document, schemas[side]) for side in (OLD, NEW))
        is_same = sides[OLD].translator.all(schemas[OLD]) is sides[NEW].translator.all(schemas[NEW])
        if len(old) == len(new) == 1 and not is_same and not field.is_equivalent:
            context = (terms.all([pair.context[OLD], test]), terms.all([pair.context[NEW], test]))
            yield VariantPair((pair.variants[OLD].joined(old[0]), pair.variants[NEW].joined(new[0])), context, *where)


def _condition_text(variants: list[Variant], holds: bool) -> tuple[str, str]:
    """An outcome of an `if` in words, and the key whose value decides it."""
    if len(variants) == 1 and len(variants[0].declared) == 1:
        if (test := Alternative(variants[0], TRUE, _tags(variants[0]))).tags:
            return test.where("is" if holds else "is not"), test.tag
        if not variants[0].properties:
            [name] = variants[0].declared
            return f"{name} is {'given' if holds else 'absent'}", name
    names = listing(dict.fromkeys(name for variant in variants for name in variant.declared))
    return f"its condition{f' on {names}' if names else ''} {'holds' if holds else 'fails'}", ""
