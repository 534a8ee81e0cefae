"""A field as both schemas have it, and the questions that can be asked about it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from seatrial._core.json_values import ABSENT, Json, one_line, same_json
from seatrial._core.text import shorten
from seatrial._schema.compatibility import COMPATIBLE, OVERLOOKED, Direction, Flow, Side, Verdict
from seatrial._schema.solver.places import Place
from seatrial._schema.solver.search import Answer
from seatrial._schema.solver.terms import CLOSED_OBJECTS, SAFE_BOUNDS, TRUE, Term, Terms
from seatrial._schema.variants import Variant

# Pairs hold the old side, then the new. A flow is named by its sender:
# what only OLD allows has been lost, and what only NEW allows has been gained.
OLD, NEW = 0, 1
Step: TypeAlias = str | int | Literal[b"items", b"values"]
ITEMS: Step = b"items"
VALUES: Step = b"values"
_MINOR = SAFE_BOUNDS | CLOSED_OBJECTS  # overlooked in the direction that cannot break: they have findings of their own
BY_EXAMPLE = "values"  # the key of a change that is told by one value


class SchemaChange(NamedTuple):
    """One difference, before it is given a rule."""

    what: str  # the part of a rule's id after the family
    steps: tuple[Step, ...]
    subject: str  # the field, as the reader knows it
    predicate: str  # what became of it
    key: str = ""  # tells it from another change of this sort to this field
    before: Json = ABSENT
    after: Json = ABSENT
    verdict: Verdict = COMPATIBLE
    where: str = ""  # the variant of a union, as in `type is "circle"`


class Comparison:
    """Two schemas of one tool."""

    def __init__(self, before: Json, after: Json, direction: Direction) -> None:
        self.direction, self.terms = direction, Terms()
        self.sides = (Side(self.terms, before, direction), Side(self.terms, after, direction))
        self.sender = OLD if direction == "input" else NEW  # of the flow that can break
        self.flows = tuple(
            Flow(self.sides[side], self.sides[1 - side], OVERLOOKED[direction] if side == self.sender else _MINOR)
            for side in (OLD, NEW)
        )
        self.root = FieldPair(self, (self.sides[OLD].place, self.sides[NEW].place))

    def name(self, steps: Sequence[Step]) -> str:
        text = ""
        for step in steps:
            if isinstance(step, str):
                text += "." + (step if re.fullmatch(r"[\w$@-]{1,80}", step) else shorten(one_line(step), 80))
            else:
                text += "[]" if step == ITEMS else ".*" if step == VALUES else f"[{step!r}]"
        return text.removeprefix(".")

    def subject(self, steps: Sequence[Step]) -> str:
        if not steps:
            return f"the {self.direction}"
        name = self.name(steps) if tuple(steps) != (VALUES,) else "* (any other key)"
        return name if self.direction == "input" else f"output {name}"


class VariantPair(NamedTuple):
    """A variant of the old schema and its counterpart in the new."""

    variants: tuple[Variant, Variant]
    context: tuple[Term, Term] = (TRUE, TRUE)  # for each sender, what keeps a value within this pair
    where: str = ""
    tag: str = ""  # the key whose value `where` gives, if any


class FieldPair:
    """One field, as the old and the new schema have it."""

    def __init__(
        self,
        comparison: Comparison,
        places: tuple[Place, Place],
        steps: tuple[Step, ...] = (),
        lift: Callable[[int, Term], Term] = lambda sender, term: term,
        where: str = "",
    ) -> None:
        self.comparison, self.places, self.steps, self.where = comparison, places, steps, where
        self.is_one_sided = False  # within a field that only one side lists
        self.lift = lift  # from a condition on this field to one on the whole value

    @cached_property
    def variants(self) -> tuple[list[Variant], list[Variant]]:
        old, new = (self.comparison.sides[side].search.variants(self.places[side]) for side in (OLD, NEW))
        return old, new

    @cached_property
    def terms(self) -> tuple[Term, Term]:
        old, new = (self.comparison.sides[side].translator.all(self.places[side].schemas) for side in (OLD, NEW))
        return old, new

    @property
    def subject(self) -> str:
        return self.comparison.subject(self.steps)

    @property
    def is_unchanged(self) -> bool:
        old, new = (side.document for side in self.comparison.sides)
        schemas = [list(place.schemas) for place in self.places]
        if (old.dialect != new.dialect and any(schemas)) or not same_json(*schemas):
            return False
        return all(
            same_json(old.reached_from(one), new.reached_from(other)) for one, other in zip(*schemas, strict=True)
        )

    @cached_property
    def is_equivalent(self) -> bool:
        """Whether both sides accept the same values here, whatever keys they declare."""
        answers = (self.strictly_only(side) for side in (OLD, NEW))
        return not any(answer.found or answer.doubt for answer in answers)

    def strictly_only(self, side: int, overlooking: int = 0) -> Answer:
        """A value of this field that only `side` allows, with any keys, declared or not."""
        own = self.comparison.sides[side]
        goal = [self.terms[side], self.comparison.terms.fails(self.terms[1 - side], overlooking)]
        answer = own.search.ask(goal, Place())
        if answer.found and own.has_formats:  # only a search that knows the place keeps to them
            return own.search_with_any_keys.ask(goal, self.places[side])
        return answer

    def example(self, sender: int, *focus: Term) -> Answer:
        """A value of this field alone that only `sender` allows."""
        refusal = self.comparison.flows[sender].refusal(self.terms[1 - sender])
        return self.comparison.sides[sender].search.ask([self.terms[sender], *focus, refusal], self.places[sender])

    def prove(self, sender: int, *focus: Term) -> Verdict:
        """Whether some whole value that only `sender` allows meets `focus` at this field."""
        local = self.example(sender, *focus)
        if not local.found and not local.doubt:
            return COMPATIBLE
        flow = self.comparison.flows[sender]
        return flow.verdict(
            [self.lift(sender, self.comparison.terms.all([*focus, flow.refusal(self.terms[1 - sender])]))]
        )

    def inner(
        self, pair: VariantPair, step: Step, places: tuple[Place, Place], reach: Callable[[Term], Term]
    ) -> FieldPair:
        """The field one step down. `reach` turns a condition on it into one on this field's value."""

        def lift(sender: int, term: Term) -> Term:
            refusal = self.comparison.flows[sender].refusal(self.terms[1 - sender])
            return self.lift(sender, self.comparison.terms.all([reach(term), pair.context[sender], refusal]))

        field = FieldPair(self.comparison, places, (*self.steps, step), lift, pair.where or self.where)
        field.is_one_sided = self.is_one_sided or (
            isinstance(step, str) and any(step not in one.properties for one in pair.variants)
        )
        return field

    def change(self, what: str, predicate: str, **details: Json) -> SchemaChange:
        return SchemaChange(what, self.steps, self.subject, predicate, **{"where": self.where, **details})

    def proved(self, sender: int, focus: Sequence[Term], change: SchemaChange) -> list[SchemaChange]:
        """The change with its proof, or nothing if it makes no difference."""
        verdict = self.prove(sender, *focus)
        if verdict.answer == "compatible" or (verdict.answer == "undecided" and sender != self.comparison.sender):
            return []
        if verdict.answer == "undecided" and change.key == BY_EXAMPLE:
            change = change._replace(subject=self.subject, predicate="has changed")
        return [change._replace(verdict=verdict if sender == self.comparison.sender else COMPATIBLE)]


def narrowed_or_widened(sender: int) -> str:
    return "narrowed" if sender == OLD else "widened"
