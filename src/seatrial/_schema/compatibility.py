"""Whether a receiving schema accepts all that a sending schema allows. Drift, contracts and answer shapes ask this."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from seatrial._core import limits
from seatrial._core.json_values import Json, is_too_deep, one_line
from seatrial._core.text import shorten
from seatrial._schema.policies import WitnessPolicy
from seatrial._schema.regex_syntax import POSIX_CLASS
from seatrial._schema.solver.context import ValuePolicy
from seatrial._schema.solver.places import Place
from seatrial._schema.solver.search import Search
from seatrial._schema.solver.terms import CLOSED_OBJECTS, DEFAULTED_KEYS, SAFE_BOUNDS, Term, Terms, UndecidedError
from seatrial._schema.solver.translate import Translator
from seatrial._schema.string_formats import format_name
from seatrial._schema.validation import SchemaError, Validator, expansion_problems
from seatrial._schema.variants import Variant, variants_of
from seatrial._schema.walk import Document, dialect_of, subschemas

Direction = Literal["input", "output"]

# The breaches that break nobody: no caller sends an unsafe integer, a server fills in a default
# whatever `required` says, and a reader skips a field that it does not know.
OVERLOOKED: dict[Direction, int] = {"input": SAFE_BOUNDS | DEFAULTED_KEYS, "output": SAFE_BOUNDS | CLOSED_OBJECTS}


class Verdict(NamedTuple):
    answer: Literal["compatible", "breaking", "undecided"]
    witness: Json = None  # when breaking: valid for the sender, and not for the receiver
    reason: str = ""  # when undecided


COMPATIBLE = Verdict("compatible")


def compare(before: Json, after: Json, direction: Direction) -> Verdict:
    """Whether a change breaks those who send inputs, or those who read outputs."""
    if reason := obstacle(before) or obstacle(after):
        return Verdict("undecided", reason=reason)
    terms = Terms()
    old, new = Side(terms, before, direction), Side(terms, after, direction)
    sender, receiver = (old, new) if direction == "input" else (new, old)
    return Flow(sender, receiver, OVERLOOKED[direction]).verdict()


def obstacle(schema: Json) -> str:
    """Why a schema cannot be compared at all, if so."""
    if is_too_deep(schema):
        return f"it is nested deeper than the limit of {limits.NESTING} levels"
    if dialect_of(schema) is None:
        return f"its dialect {shorten(one_line(schema['$schema']), 80)} is not known"
    return next((problem.message for problem in expansion_problems(Document(schema))), "")


class Side:
    """One schema of a comparison."""

    def __init__(self, terms: Terms, schema: Json, direction: Direction, policy: ValuePolicy | None = None) -> None:
        self.terms, self.schema, self.document = terms, schema, Document(schema)
        self.translator = Translator(terms, self.document)
        self.search = Search(self.translator, policy or WitnessPolicy(is_for_results=direction == "output"))
        self.place = Place((schema,), is_arguments=direction == "input")

    @property
    def term(self) -> Term:
        return self.translator.term(self.schema)

    @cached_property
    def has_formats(self) -> bool:
        unions = (variants_of(self.document, [node]) for _, node in subschemas(self.schema))
        return any(format_name(variant, union) for union in unions for variant in union)

    @cached_property
    def search_with_any_keys(self) -> Search:
        return Search(self.translator, self.search.policy, any_keys=True)

    @cached_property
    def _validator(self) -> Validator | None:
        for _, node in subschemas(self.schema):
            own = Variant(self.document, (node,))
            sources = own.all("pattern", str) + [key for table in own.all("patternProperties", dict) for key in table]
            if any(re.search(POSIX_CLASS, source) for source in sources):
                return None  # the validator would read the class as plain characters
        try:
            return Validator(self.schema)
        except SchemaError:
            return None

    def meets(self, term: Term, value: Json) -> bool | None:
        """Whether the value meets the term, or None if that cannot be decided."""
        try:
            return self.search.certainly_meets(term, value)
        except UndecidedError:
            return None

    def accepts(self, value: Json) -> bool:
        """Whether the validator accepts the value. If it cannot read the whole schema, the sound parts decide."""
        if self._validator is None:
            return self.search.certainly_meets(self.term, value)
        try:
            return self._validator.is_valid(value)
        except SchemaError as error:
            raise UndecidedError(error.message) from None


class Flow:
    """Values that go from one schema to the other. The sender uses only the keys that it declares."""

    def __init__(self, sender: Side, receiver: Side, overlooking: int) -> None:
        self.sender, self.receiver, self.overlooking = sender, receiver, overlooking

    def refusal(self, term: Term) -> Term:
        return self.sender.terms.fails(term, self.overlooking)

    def verdict(self, focus: Sequence[Term] = ()) -> Verdict:
        """Look for a value that the receiver refuses, among those that meet `focus`."""
        sender, receiver = self.sender, self.receiver
        answer = sender.search.ask([sender.term, *focus, self.refusal(receiver.term)], sender.place)
        if not answer.found:
            return Verdict("undecided", reason=answer.doubt) if answer.doubt else COMPATIBLE
        return self.judge(answer.value)

    def judge(self, value: Json) -> Verdict:
        """The verdict on a proposed witness, which both schemas' validators must confirm."""
        try:
            if self.sender.accepts(value) and not self.receiver.accepts(value):
                return Verdict("breaking", value)
            for side in (self.sender, self.receiver):
                side.search.certainly_meets(side.term, value)
        except UndecidedError as error:
            return Verdict("undecided", reason=str(error))
        return Verdict("undecided", reason=f"validators disagree about {shorten(one_line(value), 80)}")
