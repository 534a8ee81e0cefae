"""The search: split on kinds and on alternatives, until only plain conditions on one kind of value are left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seatrial._core.json_values import Json
from seatrial._schema.solver.arrays import ArraySearch
from seatrial._schema.solver.context import ValuePolicy
from seatrial._schema.solver.evaluate import meets
from seatrial._schema.solver.objects import ObjectSearch
from seatrial._schema.solver.places import Place
from seatrial._schema.solver.scalars import drops_decimal_pattern, find_formatted, find_scalar
from seatrial._schema.solver.terms import (
    ARRAY,
    BOOLEAN,
    FRACTION,
    INTEGER,
    NULL,
    OBJECT,
    SCALAR,
    STRING,
    Term,
    UndecidedError,
)
from seatrial._schema.solver.translate import Translator, overlapping
from seatrial._schema.string_formats import format_name
from seatrial._schema.variants import MISSING, Variant, variants_of

# Budgets count steps rather than time, so that a verdict is the same on every machine.
STEPS_PER_QUESTION = 100_000
STEPS_IN_ALL = 600_000
_DEEPEST = 110  # searches inside one another; each takes a few of Python's frames
_TOO_MANY = "the schemas have too many combinations to try"
_KIND_ORDER = (STRING, INTEGER, FRACTION, BOOLEAN, OBJECT, ARRAY, NULL)


class Answer(NamedTuple):
    value: Json = MISSING
    doubt: str = ""  # with no value: why one may exist after all
    wanted_undeclared: bool = False  # with no value: an undeclared key might have given one

    @property
    def found(self) -> bool:
        return self.value is not MISSING


class _ExhaustedError(Exception):
    pass


class _Branch(NamedTuple):
    """What is assumed so far about one value."""

    true: set[Term]
    false: set[Term]
    plain: list[Term]
    choices: list[Sequence[Term]]


def _are_exclusive(pair: tuple[Variant, Variant]) -> bool:
    """Whether they take different branches of one `oneOf`."""
    chosen = {id(choice) for variant in pair for choice in variant.choices}
    return any(len(chosen.intersection(map(id, branches))) > 1 for branches in pair[0].all("oneOf", list))


class Search:
    """Finds values for places in one document, the sender's.

    "No value" without a doubt is a proof. A value is only a proposal where opaque terms are involved.
    """

    def __init__(self, translator: Translator, policy: ValuePolicy, *, any_keys: bool = False) -> None:
        self.translator, self.terms, self.policy = translator, translator.terms, policy
        self.any_keys, self.doubt = any_keys, ""
        self.wanted_undeclared = False
        self._answers: dict[object, Answer] = {}
        self._in_progress: dict[object, bool] = {}  # whether it has been assumed to have no value
        self._variants: dict[object, list[Variant]] = {}
        self._steps = self._limit = self._depth = 0

    def ask(self, goal: Sequence[Term], place: Place) -> Answer:
        self._limit = min(self._steps + STEPS_PER_QUESTION, STEPS_IN_ALL)
        self.doubt, self.wanted_undeclared, self._depth = "", False, 0
        known = len(self._answers)
        try:
            value = self.find(goal, place)
            self._count(value)
            return Answer(value, self.doubt, self.wanted_undeclared)
        except (_ExhaustedError, RecursionError):
            self._in_progress.clear()
            self._forget_since(known)
            return Answer(doubt=_TOO_MANY)

    def _count(self, value: Json) -> None:
        """Charge the budget for a value's size.

        Parts of a value are shared, so one that was quick to find may still be too large to write.
        """
        if isinstance(value, dict | list):
            self.spend(1 + len(value) // 16)
            for part in value.values() if isinstance(value, dict) else value:
                self._count(part)

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > self._limit:
            raise _ExhaustedError

    def may_meet(self, term: Term, value: Json, *, if_unknown: bool = True) -> bool:
        try:
            return meets(self.terms, term, value, self.spend)
        except UndecidedError:
            return if_unknown

    def certainly_meets(self, term: Term, value: Json) -> bool:
        """Whether a value meets a term, on a budget of its own. Raises UndecidedError if it cannot tell."""
        spent, self._limit = self._steps, self._steps + STEPS_PER_QUESTION
        try:
            return meets(self.terms, term, value, self.spend)
        except (_ExhaustedError, RecursionError):
            raise UndecidedError(_TOO_MANY) from None
        finally:
            self._steps = spent

    def variants(self, place: Place) -> list[Variant]:
        key = place.key
        if key not in self._variants:
            document = self.translator.document
            variants = variants_of(document, place.schemas)
            if place.possible:
                variants = [variant.joined(Variant(document, undivided=place.possible)) for variant in variants]
            self._variants[key] = variants
        return self._variants[key]

    def find(self, goal: Sequence[Term], place: Place) -> Json:
        """A value that meets every term, or MISSING. For use within a question; it adds to `doubt`."""
        whole = self.terms.all(goal)
        if not whole.may:
            return MISSING
        answer = self._answers.get((whole, place.key)) or self._solve(whole, place)
        self.doubt = self.doubt or answer.doubt
        self.wanted_undeclared |= answer.wanted_undeclared
        return answer.value

    def _solve(self, goal: Term, place: Place) -> Answer:
        key = (goal, tuple(variant.content for variant in self.variants(place)), tuple(map(id, place.possible)))
        if key in self._in_progress:
            # The smallest value never needs another like itself inside. This is what ends recursion.
            self._in_progress[key] = True
            return Answer()
        outer, known = (self.doubt, self.wanted_undeclared), len(self._answers)
        self.doubt, self.wanted_undeclared, self._in_progress[key] = "", False, False
        value = self._find_any_kind(goal, place)
        answer = Answer(value) if value is not MISSING else Answer(MISSING, self.doubt, self.wanted_undeclared)
        if self._in_progress.pop(key) and (answer.found or answer.doubt):
            self._forget_since(known)
        self.doubt, self.wanted_undeclared = outer
        self._answers[goal, place.key] = answer
        return answer

    def _forget_since(self, known: int) -> None:
        """Drop the proofs that may rest on an assumption that did not hold."""
        for key in list(self._answers)[known:]:
            if not self._answers[key].found:
                del self._answers[key]

    def _find_any_kind(self, goal: Term, place: Place) -> Json:
        variants = self.variants(place)
        has_formats = self.policy.keeps_to_formats and any(format_name(variant, variants) for variant in variants)
        for value in () if has_formats else self.policy.suggestions(place.name, variants):
            if self.may_meet(goal, value):
                return value
        for kind in _KIND_ORDER:
            if goal.may & kind:
                for variant in variants if has_formats and kind == STRING else self._cases(variants, kind):
                    chosen = [self.translator.term(choice) for choice in variant.choices]
                    value = self._satisfy([goal, *chosen], _Branch(set(), set(), [], []), kind, variant, place)
                    if value is not MISSING:
                        return value
        return MISSING

    def _cases(self, variants: list[Variant], kind: int) -> Iterator[Variant]:
        """The variants to try, singly and then in pairs.

        Each branch of the sender's unions declares its own keys, and a value in two may use those of both.
        """
        if kind & SCALAR:
            yield Variant(self.translator.document)
            return
        chosen = [self.translator.all(variant.choices) for variant in variants]
        fitting = [index for index, term in enumerate(chosen) if term.may & kind]
        yield from (variants[index] for index in fitting)
        if self.wanted_undeclared and len(fitting) > 1:
            self.spend(len(fitting) ** 2 // 8)
            for left, right in overlapping([self.terms.all([chosen[i], self.terms.kind(kind)]) for i in fitting]):
                if not _are_exclusive(pair := (variants[fitting[left]], variants[fitting[right]])):
                    yield pair[0].joined(pair[1])

    def _satisfy(self, pending: list[Term], branch: _Branch, kind: int, variant: Variant, place: Place) -> Json:
        if not self._propagate(pending, branch, kind):
            return MISSING
        self._depth += 1
        if self._depth > _DEEPEST:
            raise _ExhaustedError
        value = self._find_plain(branch.plain, kind, variant, place)
        if value is not MISSING:
            # Branch only on an alternative that the simplest value fails.
            unmet = [options for options in branch.choices if not any(self.may_meet(one, value) for one in options)]
            if unmet:
                options, value = min(unmet, key=len), MISSING
                others = [choice for choice in branch.choices if choice is not options]
                for option in options:
                    self.spend(len(branch.true) // 50)
                    inner = _Branch(set(branch.true), set(branch.false), list(branch.plain), list(others))
                    if (value := self._satisfy([option], inner, kind, variant, place)) is not MISSING:
                        break
        self._depth -= 1
        return value

    def _propagate(self, pending: list[Term], branch: _Branch, kind: int) -> bool:
        """Assume the pending terms and all that follows from them. False on a contradiction."""
        true, false = branch.true, branch.false
        while pending:
            for term in pending:
                if term.sure & kind or term in true:
                    continue
                if not term.may & kind or term in false or (term.op == "fails" and term.args[0] in true):
                    return False
                true.add(term)
                if term.op == "fails":
                    false.add(term.args[0])
                if term.op == "all":
                    pending += term.args
                elif term.op == "any":
                    branch.choices.append(term.args)
                elif (unfolded := self.terms.unfold(term)) is not term:
                    pending.append(unfolded)
                else:
                    branch.plain.append(term)
            self.spend(1 + (len(pending) + len(branch.choices)) // 4)
            pending, undecided = [], []
            for options in branch.choices:
                if true.isdisjoint(options):
                    left = [
                        option
                        for option in options
                        if option.may & kind
                        and option not in false
                        and not (option.op == "fails" and option.args[0] in true)
                    ]
                    if not left:
                        return False
                    if len(left) == 1:
                        pending += left
                    else:
                        undecided.append(left)
            branch.choices[:] = undecided
        return True

    def _find_plain(self, plain: list[Term], kind: int, variant: Variant, place: Place) -> Json:
        self.spend()
        if kind == OBJECT:
            return ObjectSearch(self, plain, variant, place).find()
        if kind == ARRAY:
            return ArraySearch(self, plain, variant, place).find()
        name = format_name(variant, self.variants(place)) if kind == STRING else ""
        try:
            for value in find_formatted(self, plain, variant, name) if name else find_scalar(self, plain, kind):
                if kind == STRING and self.policy.is_for_results and drops_decimal_pattern(plain):
                    raise UndecidedError("only some releases of pydantic write this pattern for a decimal")
                if kind != STRING or self.policy.permits(place.name, self.variants(place), value):
                    return value
                self.doubt = f"no safe value fits {place.name}"
        except UndecidedError as error:
            self.doubt = str(error)
        return MISSING
