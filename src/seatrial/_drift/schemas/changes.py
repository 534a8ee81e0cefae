"""Walks two schemas side by side. The walk only suggests what may have changed; the search proves or dismisses it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from seatrial._core.json_values import Json
from seatrial._core.text import listing
from seatrial._drift.schemas.annotations import annotation_changes, stray_descriptions
from seatrial._drift.schemas.field_pairs import ITEMS, NEW, OLD, Change, Comparison, Pair, Spot, narrowed_or_widened
from seatrial._drift.schemas.limits import limit_changes
from seatrial._drift.schemas.members import Members
from seatrial._drift.schemas.pairing import conditional_pairs, pair_variants
from seatrial._drift.schemas.values import by_example, kinds_of, value_changes, verb
from seatrial._schema.compatibility import Verdict
from seatrial._schema.solver.places import item_place, member_place
from seatrial._schema.solver.search import Answer
from seatrial._schema.solver.terms import ARRAY, BOOLEAN, NUMBER, OBJECT, SAFE_BOUNDS, STRING, Term

_LISTING = ("added", "field-added", "unlisted", "restructured", "closed")
_ANNOTATIONS = ("description", "title", "format", "default", "metadata")


def changes_between(comparison: Comparison) -> list[Change]:
    walk = _Walk(comparison)
    walk.visit(comparison.root)
    changes = walk.with_other_uses()
    if comparison.root.terms[OLD] is not comparison.root.terms[NEW]:
        changes += _unexplained(comparison, changes)
        if any(map(_is_about_listing, changes)) and comparison.root.is_equivalent:
            changes = [change for change in changes if not _is_about_listing(change)]
    if sum(change.verdict.answer == "breaking" for change in changes) > 1:
        changes = list(_isolated(comparison, changes))
    return [*changes, *stray_descriptions(comparison, changes)]


def _isolated(comparison: Comparison, changes: list[Change]) -> Iterator[Change]:
    """Give each witness's other fields values that both sides accept, so that it shows its own change alone."""
    flow, sender = comparison.flows[comparison.sender], comparison.sender
    roots = [variants[0] for variants in comparison.root.variants if len(variants) == 1]
    agreed: dict[str, tuple[Term, Json]] = {}
    for name in dict.fromkeys(change.steps[0] for change in changes if change.steps and _is_serious(change)):
        if isinstance(name, str) and len(roots) == 2:
            places = [member_place(root, name) for root in roots]
            terms = [side.translator.all(place.schemas) for side, place in zip(comparison.sides, places, strict=True)]
            if (answer := flow.sender.search.ask(terms, places[sender])).found:
                agreed[name] = terms[1 - sender], answer.value
    for change in changes:
        witness = change.verdict.witness
        if change.steps and isinstance(witness, dict):
            mended = {
                name: value
                for name, (term, value) in agreed.items()
                if name != change.steps[0]
                and witness.get(name, value) is not value
                and not flow.receiver.meets(term, witness[name])
            }
            if mended and (verdict := flow.judge(witness | mended)).answer == "breaking":
                change = change._replace(verdict=verdict)
        yield change


def _is_about_listing(change: Change) -> bool:
    """Which fields are listed can differ between equivalent schemas. It is news only if the field has no type."""
    return change.what in _LISTING and "any" not in (change.before, change.after)


def _is_serious(change: Change) -> bool:
    return change.verdict.answer != "compatible"


class _Walk:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.changes: list[Change] = []
        self._explained: dict[object, bool] = {}  # for each spot and pair seen: whether a break in it is accounted for
        self._enclosing: list[object] = []
        self._first_use: dict[object, tuple[Spot, range]] = {}
        self._other_uses: dict[int, list[str]] = {}  # by index into `changes`

    def visit(self, spot: Spot) -> bool:
        key = (spot.steps, spot.places[OLD].key, spot.places[NEW].key)
        if key not in self._explained:
            self._explained[key] = not spot.is_unchanged and self._compare(spot)
        return self._explained[key]

    def _compare(self, spot: Spot) -> bool:
        content = tuple(tuple(one.content for one in variants) for variants in spot.variants)
        if content in self._enclosing and any(map(any, content)):
            said = [(change.what, change.before, change.after) for change in self.changes]
            self._record([one for one in annotation_changes(spot) if (one.what, one.before, one.after) not in said])
            return True
        self._enclosing.append(content)
        differs = spot.terms[OLD] is not spot.terms[NEW]
        is_explained = differs and self._record([*value_changes(spot), *_scalar_changes(spot)])
        self._record(list(annotation_changes(spot)))
        for type_name in ("object", "array"):
            pairs, unpaired = pair_variants(spot, type_name)
            for sender, form in unpaired:
                change = spot.change(narrowed_or_widened(sender), f"{verb(spot, sender)} {form.text}", key="variant")
                is_explained |= self._record(spot.claim(sender, [form.term], change))
            for pair in pairs:
                for case in (pair, *(conditional_pairs(spot, pair) if type_name == "object" else ())):
                    is_explained |= self._visit_pair(spot, case, type_name)
        if differs and not is_explained and spot.steps:
            is_explained = self._record(_in_general(spot, self.comparison.sender))
        self._enclosing.pop()
        return is_explained

    def _visit_pair(self, spot: Spot, pair: Pair, type_name: str) -> bool:
        """A definition that several fields share is reported once, at the first of them."""
        key = (type_name, *(one.content for one in pair.variants))
        if key in self._explained and any(key[1:]):
            first, indices = self._first_use.get(key, (spot, range(0)))
            if spot.steps[: len(first.steps)] != first.steps:
                for index in indices:
                    self._other_uses.setdefault(index, []).append(self.comparison.name(spot.steps))
            return self._explained[key]
        self._explained[key], start = True, len(self.changes)
        if type_name == "object":
            members = Members(spot, pair)
            own, inner = [*members.changes(), *limit_changes(spot, pair, OBJECT)], members.spots()
        else:
            own, inner = list(limit_changes(spot, pair, ARRAY)), _item_spots(spot, pair)
        self._explained[key] = any([self._record(own), *map(self.visit, inner)])
        self._first_use[key] = (spot, range(start, len(self.changes)))
        return self._explained[key]

    def _record(self, changes: list[Change]) -> bool:
        self.changes += changes
        return any(map(_is_serious, changes))

    def with_other_uses(self) -> list[Change]:
        changes = list(self.changes)
        for index, uses in self._other_uses.items():
            message = f"{changes[index].message}; likewise under {listing(dict.fromkeys(uses), most=2)}"
            changes[index] = changes[index]._replace(message=message)
        return changes


def _scalar_changes(spot: Spot) -> Iterator[Change]:
    for kind in (STRING, NUMBER, BOOLEAN):
        old, new = ([one for one in side if one.values is None and kinds_of([one]) & kind] for side in spot.variants)
        if len(old) == len(new) == 1:
            yield from limit_changes(spot, Pair((old[0], new[0])), kind)
        elif old and new:
            for sender in (OLD, NEW):
                yield from _in_general(spot, sender, spot.comparison.terms.kind(kind & kinds_of((new, old)[sender])))


def _item_spots(spot: Spot, pair: Pair) -> Iterator[Spot]:
    terms, (old, new) = spot.comparison.terms, pair.variants
    tail = max(len(old.prefix), len(new.prefix))

    def in_tail(term: Term) -> Term:
        return terms.all([terms.kind(ARRAY), terms.some_items(tail, term)])

    for index in range(tail + 1):
        places = (item_place(old, index, spot.places[OLD].name), item_place(new, index, spot.places[NEW].name))
        if index < tail:
            yield spot.inner(pair, index, places, partial(terms.at, index))
        else:
            yield spot.inner(pair, ITEMS, places, in_tail)


def _in_general(spot: Spot, sender: int, *focus: Term) -> list[Change]:
    """A change that no keyword explains is told by an example."""
    answer = spot.example(sender, *focus)
    if not answer.found and not answer.doubt:
        return []
    change = by_example(spot, sender, answer)
    if answer.found and (exact := spot.claim(sender, [spot.comparison.terms.equal_to_any([answer.value])], change)):
        return exact
    return spot.claim(sender, focus, by_example(spot, sender, Answer()))


def _unexplained(comparison: Comparison, changes: list[Change]) -> list[Change]:
    """Nothing passes in silence: the verdict on the whole schemas must show among the changes."""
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
    harmless, on_paper = root.strictly_only(1 - sender, SAFE_BOUNDS), root.strictly_only(sender, SAFE_BOUNDS)
    if on_paper.found and comparison.direction == "input":
        return [root.change("closed", "no longer accepts some keys that it does not list")]
    if on_paper.found:
        return [root.change("restructured", "may now have keys that it does not list")]
    if harmless.found:
        return [
            root.change(
                narrowed_or_widened(1 - sender),
                "now accepts more" if sender == OLD else "now has fewer possible values",
            )
        ]
    if harmless.doubt and comparison.direction == "output":
        return [root.change("undecided", "has changed", verdict=Verdict("undecided", reason=harmless.doubt))]
    return [root.change("widened", "accepts all that it did, and perhaps more")] if harmless.doubt else []
