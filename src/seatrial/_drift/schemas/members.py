"""Changes in which keys one variant of an object has, needs and allows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from seatrial._core.json_values import Json
from seatrial._core.text import listing
from seatrial._drift.schemas.field_pairs import (
    NEW,
    OLD,
    VALUES,
    FieldPair,
    SchemaChange,
    VariantPair,
    narrowed_or_widened,
)
from seatrial._drift.schemas.renames import find_renames
from seatrial._schema.compatibility import COMPATIBLE
from seatrial._schema.fields import annotation, type_text
from seatrial._schema.solver.places import Place, member_place, uses_declared_keys_only
from seatrial._schema.solver.terms import OBJECT, TRUE, Term
from seatrial._schema.variants import MISSING, Variant

_CLOSING = ("additionalProperties", "unevaluatedProperties")
# By direction, then by the side on which the key is optional.
_REQUIREMENT = {
    "input": (("required", "is now required"), ("widened", "is now optional")),
    "output": (("narrowed", "is now always present"), ("widened", "may now be missing")),
}


class Members:
    """Compares two object variants: `changes` are to the keys, and `inner_fields` are the values to compare next."""

    def __init__(self, field: FieldPair, pair: VariantPair) -> None:
        self.field, self.pair, self.comparison, self.terms = field, pair, field.comparison, field.comparison.terms
        self.is_input = self.comparison.direction == "input"
        old, new = self.variants = pair.variants
        self.removed = [name for name in old.properties if self._is_dropped(name)]
        self.added = [name for name in new.properties if name not in old.properties and not self._was_known(name)]
        self.renames = find_renames(field, pair, self.removed, self.added)

    def _is_dropped(self, name: str) -> bool:
        new = self.variants[NEW]
        is_listed = name in new.properties or name in new.conditional.properties
        return not is_listed and (new.is_closed or name not in new.required)

    def _was_known(self, name: str) -> bool:
        return name in self.variants[OLD].conditional.properties or name in self.variants[OLD].required

    def changes(self) -> Iterator[SchemaChange]:
        for old, new in self.renames.items():
            yield from self._renamed(old, new)
        for name in self.removed:
            if name not in self.renames:
                yield from self._removed(name)
        for name in self.added:
            if name not in self.renames.values():
                yield from self._added(name)
        for sender in (OLD, NEW):
            for name in self.variants[1 - sender].required:
                if name not in self.variants[sender].required and name not in (*self.added, *self.removed):
                    yield from self._requirement(name, sender)
        yield from self._other_keys()

    def inner_fields(self) -> Iterator[FieldPair]:
        old, new = self.variants
        for name in {**old.properties, **new.properties}:
            if name in self.renames or name in self.renames.values():
                continue
            # A key that one side does not list still has a value there, if that side is a map or is free-form.
            unlisting = OLD if name in self.added else NEW if name in self.removed else None
            if unlisting is None or self._takes_any_key(unlisting):
                places = (member_place(old, name), member_place(new, name))
                yield self.field.inner(self._pair_for(name), name, places, partial(self.terms.at, name))
        patterns = [self._patterns(variant) for variant in self.variants]
        for source in {**patterns[OLD], **patterns[NEW]}:
            schemas = [patterns[side].get(source, self._other_values(side)) for side in (OLD, NEW)]
            yield self._values_field(self.terms.matches(source), schemas)
        if (old.other_values or new.other_values) and not old.is_closed and not new.is_closed:
            unmatched = [self.terms.fails(self.terms.matches(source)) for side in patterns for source in side]
            yield self._values_field(self.terms.all(unmatched), [old.other_values, new.other_values])

    def _pair_for(self, name: str) -> VariantPair:
        """The pair to report a field under. A field that every variant shares belongs to none of them."""
        own = list(map(id, self.variants[NEW].properties.get(name, ())))
        others = [variant for variant in self.field.variants[NEW] if variant.allows("object")]
        is_shared = len(others) > 1 and all(list(map(id, other.properties.get(name, ()))) == own for other in others)
        if is_shared and own:
            return VariantPair(self.variants)
        if not self.pair.where:
            return self.pair._replace(where=self._distinguishing_keys(name, others))
        return self.pair._replace(where="") if self.pair.tag == name else self.pair

    def _distinguishing_keys(self, name: str, variants: list[Variant]) -> str:
        """In a union without a tag, which variant is meant, if others have a field of this name that differs."""
        own, term_of = self.variants[NEW], self.comparison.sides[NEW].translator.all
        term = term_of(own.properties.get(name, ()))
        rivals = [one for one in variants if name in one.properties and term_of(one.properties[name]) is not term]
        theirs = dict.fromkeys(key for one in rivals for key in one.required)
        if rivals and (given := [key for key in own.required if key not in theirs and key != name]):
            return f"{self.comparison.name(given[:1])} is given"
        absent = [self.comparison.name([key]) for key in theirs if key not in own.declared]
        return f"{listing(absent, most=3)} {'are' if absent[1:] else 'is'} absent" if absent else ""

    def _takes_any_key(self, side: int) -> bool:
        variant = self.variants[side]
        if variant.is_closed and not variant.is_map:
            return False
        return variant.is_map or not uses_declared_keys_only(variant, self.field.places[side])

    def _other_values(self, side: int) -> list[Json]:
        return [False] if self.variants[side].is_closed else [*self.variants[side].other_values]

    def _patterns(self, variant: Variant) -> dict[str, list[Json]]:
        return {key: [schema] for table in variant.all("patternProperties", dict) for key, schema in table.items()}

    def _values_field(self, keys: Term, schemas: list[list[Json]]) -> FieldPair:
        keys = self.terms.all([keys, self._unnamed_keys()])
        places = (Place(tuple(schemas[OLD])), Place(tuple(schemas[NEW])))
        return self.field.inner(
            self.pair,
            VALUES,
            places,
            lambda term: self.terms.all([self.terms.kind(OBJECT), self.terms.some_member(keys, term)]),
        )

    def _unnamed_keys(self) -> Term:
        return self.terms.fails(self.terms.among([*self.variants[OLD].properties, *self.variants[NEW].properties]))

    def _change(self, what: str, name: str, predicate: str, **details: Json) -> SchemaChange:
        steps = (*self.field.steps, name)
        subject = self.comparison.subject(steps)
        return SchemaChange(what, steps, subject, predicate, where=self.pair.where or self.field.where, **details)

    def _proved(self, sender: int, condition: Term, change: SchemaChange) -> list[SchemaChange]:
        return self.field.proved(sender, [self.terms.kind(OBJECT), self.pair.context[sender], condition], change)

    def _lacks(self, name: str, sender: int) -> Term:
        """The condition that the value lacks a key that the receiver requires."""
        receiver = self.comparison.sides[1 - sender].translator
        parts = [part for part in self.variants[1 - sender].parts if isinstance(part.get("required"), list)]
        demands = [receiver.required(part, name) for part in parts if name in part["required"]]
        return self.comparison.flows[sender].refusal(self.terms.all(demands))

    def _has_forbidden_key(self, sender: int, keys: Term) -> Term:
        """The condition that the value has one of `keys`, and the receiver is closed to it."""
        receiver = self.comparison.sides[1 - sender].translator
        closing = [
            term
            for part in self.variants[1 - sender].parts
            for keyword, term in receiver.conditions(part).items()
            if keyword in _CLOSING and part[keyword] is False
        ]
        refusal = self.comparison.flows[sender].refusal(self.terms.all(closing))
        return self.terms.all([self.terms.some_member(keys, TRUE), refusal])

    def _variants_at(self, side: int, name: str) -> list[Variant]:
        return self.comparison.sides[side].search.variants(member_place(self.variants[side], name))

    def _renamed(self, old: str, new: str) -> list[SchemaChange]:
        change = self._change("renamed", old, f"is renamed to {self.comparison.name([new])}", before=old, after=new)
        if not self.is_input:
            return self._proved(NEW, self._lacks(old, NEW), change) or [change._replace(what="restructured")]
        refused = self.terms.any([self._lacks(new, OLD), self._has_forbidden_key(OLD, self.terms.among([old]))])
        found = self._proved(OLD, self.terms.all([self.terms.has(old), refused]), change)
        if found or (self._takes_any_key(NEW) and self.field.is_equivalent):
            return found
        return [change._replace(predicate=f"{change.predicate}, and the old name is now ignored")]

    def _removed(self, name: str) -> list[SchemaChange]:
        before = type_text(self._variants_at(OLD, name))
        if self.is_input:
            condition = self._has_forbidden_key(OLD, self.terms.among([name]))
            found = self._proved(OLD, condition, self._change("removed", name, "is removed", before=before))
            minor = self._change("unlisted", name, "is no longer listed, though still tolerated", before=before)
        else:
            minor = self._change("restructured", name, "is removed (it was optional)", before=before)
            found = self._proved(
                NEW, self._lacks(name, NEW), self._change("field-removed", name, "is removed", before=before)
            )
        return found or ([] if self._is_respelled(name, NEW) else [minor])

    def _added(self, name: str) -> list[SchemaChange]:
        after = type_text(self._variants_at(NEW, name))
        noun = "parameter" if self.is_input and not self.field.steps else "field"
        if self.is_input and name in self.variants[NEW].required:
            change = self._change("required", name, f"is a new required {noun}", after=after)
            if found := self._proved(OLD, self._lacks(name, OLD), change) or self._defaulted(name):
                return found
        if self._is_respelled(name, OLD):
            return []
        if self.is_input:
            return [self._change("added", name, f"is a new optional {noun}", after=after)]
        closed = ", in an object that allowed no others" if self.variants[OLD].is_closed else ""
        return [self._change("field-added", name, f"is a new field{closed}", after=after)]

    def _is_respelled(self, name: str, side: int) -> bool:
        """Whether a side that does not list a key here says the same about it in some other way."""
        variant = self.variants[side]
        is_elsewhere = any(name in other.properties for other in self.field.variants[side])
        is_forbidden = not self._variants_at(1 - side, name)
        return (
            is_elsewhere or is_forbidden or variant.is_map or bool(variant.all("propertyNames"))
        ) and self.field.is_equivalent

    def _requirement(self, name: str, sender: int) -> list[SchemaChange]:
        what, predicate = _REQUIREMENT[self.comparison.direction][sender]
        found = self._proved(sender, self._lacks(name, sender), self._change(what, name, predicate, key="required"))
        return found or (self._defaulted(name) if self.is_input and sender == OLD else [])

    def _defaulted(self, name: str) -> list[SchemaChange]:
        if annotation(self._variants_at(NEW, name), "default", MISSING) is MISSING:
            return []
        goal = [self.field.terms[OLD], self.pair.context[OLD], self.terms.fails(self.terms.has(name))]
        if not self.comparison.sides[OLD].search.ask(goal, self.field.places[OLD]).found:
            return []
        is_new = "a new field, " if name in self.added else "now "
        return [self._change("required-with-default", name, f"is {is_new}listed as required, though it has a default")]

    def _other_keys(self) -> list[SchemaChange]:
        old, new = self.variants
        if old.is_closed == new.is_closed:
            return []
        sender = NEW if old.is_closed else OLD
        verbs = ("no longer accepts", "now accepts") if self.is_input else ("no longer has", "may now have")
        change = self.field.change(
            narrowed_or_widened(sender), f"{verbs[sender]} keys that it does not list", key="keys"
        )
        change = change._replace(where=self.pair.where or change.where)
        if found := self._proved(sender, self._has_forbidden_key(sender, self._unnamed_keys()), change):
            return found
        unnamed = self.terms.some_member(self._unnamed_keys(), TRUE)
        goal = [self.field.terms[sender], self.pair.context[sender], self.terms.kind(OBJECT), unnamed]
        if (
            not self.comparison.sides[sender]
            .search.ask([*goal, self.terms.fails(self.field.terms[1 - sender])], Place())
            .found
        ):
            return []
        what = "restructured" if not self.is_input else "closed" if sender == OLD else "widened"
        return [change._replace(what=what, verdict=COMPATIBLE)]
