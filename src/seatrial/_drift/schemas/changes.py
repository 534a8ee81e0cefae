"""Walks two schemas side by side. The walk only suggests what may have changed; the search proves or dismisses it."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from functools import partial

from seatrial._core.json_values import ABSENT, Json
from seatrial._core.text import listing
from seatrial._drift.schemas.annotations import annotation_changes, unattached_descriptions
from seatrial._drift.schemas.field_pairs import (
    ITEMS,
    NEW,
    OLD,
    Comparison,
    FieldPair,
    SchemaChange,
    VariantPair,
    narrowed_or_widened,
)
from seatrial._drift.schemas.limits import limit_changes
from seatrial._drift.schemas.members import Members
from seatrial._drift.schemas.pairing import conditional_pairs, pair_variants
from seatrial._drift.schemas.values import by_example, kinds_of, value_changes, verb
from seatrial._schema.compatibility import Verdict
from seatrial._schema.fields import ANY_TYPE, NO_TYPE
from seatrial._schema.solver.places import item_place, member_place
from seatrial._schema.solver.search import Answer
from seatrial._schema.solver.terms import ARRAY, BOOLEAN, NUMBER, OBJECT, SAFE_BOUNDS, STRING, Term
from seatrial._schema.walk import subschemas

_PYDANTIC_KEYS = {"$ref", "enum", "const", "format", "minLength", "maxLength"}
_LISTING = ("added", "field-added", "unlisted", "restructured", "closed")
_ANNOTATIONS = ("description", "title", "format", "default", "metadata")


def changes_between(comparison: Comparison) -> list[SchemaChange]:
    changes = _all_changes(comparison)
    of_keys = [change for change in changes if change.key == "propertyNames" and _may_break(change)]
    before, after = (side.schema for side in comparison.sides)
    if not of_keys or comparison.direction != "input" or (plain := _before_pydantic_2_10(before, after)) is None:
        return changes
    doubt = Verdict("undecided", reason="pydantic before 2.10 refused such keys without saying so")
    return _all_changes(Comparison(before, plain, "input")) + [change._replace(verdict=doubt) for change in of_keys]


def _before_pydantic_2_10(before: Json, after: Json) -> Json:
    """The new schema without its `propertyNames`, if an upgrade of pydantic may have brought them all; else None.

    pydantic gives its fields titles, and writes `propertyNames` with no `type`.
    """
    old, plain = [node for _, node in subschemas(before)], copy.deepcopy(after)
    if any("propertyNames" in node for node in old) or not any("title" in node for node in old[1:]):
        return None
    removed = [node.pop("propertyNames") for _, node in list(subschemas(plain)) if "propertyNames" in node]
    return plain if all(isinstance(names, dict) and names.keys() <= _PYDANTIC_KEYS for names in removed) else None


def _all_changes(comparison: Comparison) -> list[SchemaChange]:
    walk = _Walk(comparison)
    walk.visit(comparison.root)
    changes = walk.with_other_uses()
    if comparison.root.terms[OLD] is not comparison.root.terms[NEW]:
        changes += _unexplained(comparison, changes)
        if any(map(_is_about_listing, changes)) and comparison.root.is_equivalent:
            changes = [change for change in changes if not _is_about_listing(change)]
    if sum(change.verdict.answer == "breaking" for change in changes) > 1:
        changes = list(_with_isolated_witnesses(comparison, changes))
    return _deduplicated([*changes, *unattached_descriptions(comparison, changes)])


def _with_isolated_witnesses(comparison: Comparison, changes: list[SchemaChange]) -> Iterator[SchemaChange]:
    """Give each witness's other fields values that both sides accept, so that it shows its own change alone."""
    flow, sender = comparison.flows[comparison.sender], comparison.sender
    roots = [variants[0] for variants in comparison.root.variants if len(variants) == 1]
    agreed: dict[str, tuple[Term, Json]] = {}
    for name in dict.fromkeys(change.steps[0] for change in changes if change.steps and _may_break(change)):
        if isinstance(name, str) and len(roots) == 2:
            places = [member_place(root, name) for root in roots]
            terms = [side.translator.all(place.schemas) for side, place in zip(comparison.sides, places, strict=True)]
            if (answer := flow.sender.search.ask(terms, places[sender])).found:
                agreed[name] = terms[1 - sender], answer.value
    for change in changes:
        witness = change.verdict.witness
        if change.steps and isinstance(witness, dict):
            replaced = {
                name: value
                for name, (term, value) in agreed.items()
                if name != change.steps[0]
                and witness.get(name, value) is not value
                and not flow.receiver.meets(term, witness[name])
            }
            if replaced and (verdict := flow.judge(witness | replaced)).answer == "breaking":
                change = change._replace(verdict=verdict)
        yield change


def _is_about_listing(change: SchemaChange) -> bool:
    """Whether a change is only in which typed fields are listed, which can differ between equivalent schemas."""
    return change.what in _LISTING and ANY_TYPE not in (change.before, change.after)


def _may_break(change: SchemaChange) -> bool:
    return change.verdict.answer != "compatible"


class _Walk:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.changes: list[SchemaChange] = []
        self._explained: dict[object, bool] = {}  # for each field and pair seen: whether a break in it is accounted for
        self._enclosing: list[object] = []
        self._first_use: dict[object, tuple[FieldPair, range]] = {}
        self._other_uses: dict[int, list[str]] = {}  # by index into `changes`

    def visit(self, field: FieldPair) -> bool:
        key = (field.steps, field.places[OLD].key, field.places[NEW].key)
        if key not in self._explained:
            self._explained[key] = not field.is_unchanged and self._compare(field)
        return self._explained[key]

    def _compare(self, field: FieldPair) -> bool:
        content = tuple(tuple(one.content for one in variants) for variants in field.variants)
        if content in self._enclosing and any(map(any, content)):
            said = [(change.what, change.before, change.after) for change in self.changes]
            self._record([one for one in annotation_changes(field) if (one.what, one.before, one.after) not in said])
            return True
        self._enclosing.append(content)
        differs = field.terms[OLD] is not field.terms[NEW]
        is_explained = differs and self._record([*value_changes(field), *_scalar_changes(field)])
        self._record(list(annotation_changes(field)))
        for type_name in ("object", "array"):
            pairs, unpaired = pair_variants(field, type_name)
            for sender, form in unpaired:
                change = field.change(narrowed_or_widened(sender), f"{verb(field, sender)} {form.text}", key="variant")
                is_explained |= self._record(field.proved(sender, [form.term], change))
            for pair in pairs:
                for case in (pair, *(conditional_pairs(field, pair) if type_name == "object" else ())):
                    is_explained |= self._visit_pair(field, case, type_name)
        if differs and not is_explained and field.steps:
            is_explained = self._record(_changes_by_example(field, self.comparison.sender))
        self._enclosing.pop()
        return is_explained

    def _visit_pair(self, field: FieldPair, pair: VariantPair, type_name: str) -> bool:
        """Compare two variants, and say whether a break in them is explained.

        A definition that several fields share is reported once, at the first of them.
        """
        key = (type_name, *(one.content for one in pair.variants))
        if key in self._explained and any(key[1:]):
            first, indices = self._first_use.get(key, (field, range(0)))
            if field.steps[: len(first.steps)] != first.steps:
                for index in indices:
                    self._other_uses.setdefault(index, []).append(self.comparison.name(field.steps))
            return self._explained[key]
        self._explained[key], start = True, len(self.changes)
        if type_name == "object":
            members = Members(field, pair)
            own, inner = [*members.changes(), *limit_changes(field, pair, OBJECT)], members.inner_fields()
        else:
            own, inner = list(limit_changes(field, pair, ARRAY)), _item_fields(field, pair)
        self._explained[key] = any([self._record(own), *map(self.visit, inner)])
        self._first_use[key] = (field, range(start, len(self.changes)))
        return self._explained[key]

    def _record(self, changes: list[SchemaChange]) -> bool:
        self.changes += changes
        return any(map(_may_break, changes))

    def with_other_uses(self) -> list[SchemaChange]:
        changes = list(self.changes)
        for index, uses in self._other_uses.items():
            predicate = f"{changes[index].predicate}; likewise under {listing(dict.fromkeys(uses), most=2)}"
            changes[index] = changes[index]._replace(predicate=predicate)
        return changes


def _scalar_changes(field: FieldPair) -> Iterator[SchemaChange]:
    for kind in (STRING, NUMBER, BOOLEAN):
        old, new = ([one for one in side if one.values is None and kinds_of([one]) & kind] for side in field.variants)
        if len(old) == len(new) == 1:
            yield from limit_changes(field, VariantPair((old[0], new[0])), kind)
        elif old and new:
            for sender in (OLD, NEW):
                yield from _changes_by_example(
                    field, sender, field.comparison.terms.kind(kind & kinds_of((new, old)[sender]))
                )


def _item_fields(field: FieldPair, pair: VariantPair) -> Iterator[FieldPair]:
    terms, (old, new) = field.comparison.terms, pair.variants
    tail = max(len(old.prefix), len(new.prefix))

    def in_tail(term: Term) -> Term:
        return terms.all([terms.kind(ARRAY), terms.some_items(tail, term)])

    for index in range(tail + 1):
        places = (item_place(old, index, field.places[OLD].name), item_place(new, index, field.places[NEW].name))
        if index < tail:
            yield field.inner(pair, index, places, partial(terms.at, index))
        else:
            yield field.inner(pair, ITEMS, places, in_tail)


def _changes_by_example(field: FieldPair, sender: int, *focus: Term) -> list[SchemaChange]:
    """The change that no keyword explains, shown by an example."""
    answer = field.example(sender, *focus)
    if not answer.found and not answer.doubt:
        return []
    change = by_example(field, sender, answer)
    if answer.found and (exact := field.proved(sender, [field.comparison.terms.equal_to_any([answer.value])], change)):
        return exact
    return field.proved(sender, focus, by_example(field, sender, Answer()))


def _unexplained(comparison: Comparison, changes: list[SchemaChange]) -> list[SchemaChange]:
    """A change for the verdict on the whole schemas, if no other change shows it."""
    root, sender = comparison.root, comparison.sender
    answers = {change.verdict.answer for change in changes}
    if "breaking" in answers:
        return []
    verdict = comparison.flows[sender].verdict()
    if verdict.answer == "breaking":
        predicate = "no longer accepts some arguments" if sender == OLD else "may now have values that it could not"
        return [root.change(narrowed_or_widened(sender), predicate, verdict=verdict)]
    if verdict.answer == "undecided":
        return [] if "undecided" in answers else [root.change("undecided", "has changed", verdict=verdict)]
    if any(change.what not in _ANNOTATIONS for change in changes):
        return []
    other_way, overlooked = root.strictly_only(1 - sender, SAFE_BOUNDS), root.strictly_only(sender, SAFE_BOUNDS)
    if overlooked.found and comparison.direction == "input":
        return [root.change("closed", "no longer accepts some keys that it does not list")]
    if overlooked.found:
        return [root.change("restructured", "may now have keys that it does not list")]
    if other_way.found:
        return [
            root.change(
                narrowed_or_widened(1 - sender),
                "now accepts more" if sender == OLD else "now has fewer possible values",
            )
        ]
    if other_way.doubt and comparison.direction == "output":
        return [root.change("undecided", "has changed", verdict=Verdict("undecided", reason=other_way.doubt))]
    return [root.change("widened", "accepts all that it did, and perhaps more")] if other_way.doubt else []


def _deduplicated(changes: list[SchemaChange]) -> list[SchemaChange]:
    """The changes without those that repeat, or follow from, another."""
    alike: dict[object, list[SchemaChange]] = {}
    for change in changes:
        texts = (repr(change.before), repr(change.after)) if change.what == "description" else ()
        alike.setdefault((change.steps, change.subject, change.predicate, texts), []).append(change)
    merged = [_merged(group) for group in alike.values()]
    by_field: dict[object, list[SchemaChange]] = {}
    for change in merged:
        by_field.setdefault((change.steps, change.where), []).append(change)
    # Where one side has no type, there is nothing to say about the items or fields of the other.
    untyped = {
        change.steps: _weight(change)
        for change in merged
        if change.key == "type" and ANY_TYPE in (change.before, change.after)
    }
    # A library upgrade opens or closes every object at once.
    at_root = {change.what for change in merged if _opens_or_closes(change) and not change.steps}
    # A tuple's end may be written twice, as a length and as items that allow nothing.
    ended = {(*change.steps, ITEMS) for change in merged if change.key == "maxItems"}
    return [
        change
        for change in merged
        if not (change.steps in ended and NO_TYPE in (change.before, change.after))
        and not _is_implied(change, by_field[change.steps, change.where])
        and not (change.steps and change.what in at_root and _opens_or_closes(change))
        and not any(untyped.get(change.steps[:length], -1) >= _weight(change) for length in range(1, len(change.steps)))
    ]


def _weight(change: SchemaChange) -> int:
    return ("compatible", "undecided", "breaking").index(change.verdict.answer)


def _opens_or_closes(change: SchemaChange) -> bool:
    return change.key == "keys" and change.verdict.answer == "compatible"


def _merged(group: list[SchemaChange]) -> SchemaChange:
    """One change for the same change in several variants, or for a pattern that both loses and gains values."""
    worst = max(group, key=_weight)
    places = dict.fromkeys(change.where for change in group)
    return worst._replace(where="" if "" in places else listing(places, most=2, last="or"))


def _is_implied(change: SchemaChange, same_field: list[SchemaChange]) -> bool:
    others = [other for other in same_field if other is not change]
    if change.what == "default" or change.key == "default":
        # A default comes or goes when its parameter becomes optional or required.
        return (change.before is ABSENT or change.after is ABSENT) and any(other.key == "required" for other in others)
    if change.what in ("added", "field-added", "unlisted", "safe-bounds"):
        return any(other.verdict.answer == "breaking" for other in others)
    # The field itself is new or gone, and was looked into only because the other side takes any key.
    is_one_sided = any(
        other.what in ("added", "field-added", "unlisted", "restructured") and other.key != "keys" for other in others
    )
    return (
        is_one_sided
        and change.verdict.answer == "compatible"
        and change.what != "restructured"
        and change.key != "keys"
    )
