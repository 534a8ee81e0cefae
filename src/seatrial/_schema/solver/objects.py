"""An object that meets plain conditions, with as few keys as they allow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from seatrial._core.json_values import Json
from seatrial._schema.solver.context import SearchContext, arguments, size_range
from seatrial._schema.solver.places import Place, member_place, uses_declared_keys_only
from seatrial._schema.solver.terms import STRING, Term
from seatrial._schema.variants import MISSING, Variant

# The keys chosen so far, each with what is asked of its value beyond the rules for that key.
_Chosen = dict[str, tuple[Term, ...]]


class ObjectSearch:
    def __init__(self, search: SearchContext, plain: Sequence[Term], variant: Variant, place: Place) -> None:
        self.search, self.terms, self.variant = search, search.terms, variant
        self.required = [name for (name,) in arguments(plain, "has")]
        self.members: dict[str, list[Term]] = {}
        for name, term in arguments(plain, "member"):
            self.members.setdefault(name, []).append(term)
        self.rules, self.wanted = arguments(plain, "each-member"), arguments(plain, "some-member")
        self.least, self.most = size_range(plain)
        self.declared_only = not search.any_keys and uses_declared_keys_only(variant, place)

    def find(self) -> Json:
        # The keys that were asked for last are the likeliest to be impossible.
        chosen: _Chosen = dict.fromkeys(reversed(self.required), ())
        if self.least > self.most or any(self.value(name, ()) is MISSING for name in chosen):
            return MISSING
        for complete in self.with_wanted(chosen, self.wanted):
            if len(complete) <= self.most and self.fill(complete):
                order = dict.fromkeys([*(name for name in self.variant.declared if name in complete), *complete])
                return {name: self.value(name, complete[name]) for name in order}
        return MISSING

    def value(self, name: str, extra: tuple[Term, ...]) -> Json:
        search = self.search
        search.spend()
        if self.declared_only and name not in self.variant.declared:
            search.wanted_undeclared = True
            return MISSING
        ruled = [term for keys, term in self.rules if search.may_meet(keys, name, if_unknown=False)]
        return search.find([*self.members.get(name, ()), *ruled, *extra], member_place(self.variant, name))

    def with_wanted(self, chosen: _Chosen, wanted: list[tuple[Term, Term]]) -> Iterator[_Chosen]:
        """Each way of giving the object a member for every `some_member`."""
        if not wanted:
            yield dict(chosen)
        elif len(chosen) <= self.most:
            (keys, term), *later = wanted
            for name in self.names(chosen, keys, [other for other, _ in later]):
                extra = (*chosen.get(name, ()), term)
                if self.value(name, extra) is not MISSING:
                    yield from self.with_wanted({**chosen, name: extra}, later)

    def fill(self, chosen: _Chosen) -> bool:
        while len(chosen) < self.least:
            unused = (name for name in self.names(chosen, self.terms.kind(STRING), []) if name not in chosen)
            name = next((name for name in unused if self.value(name, ()) is not MISSING), None)
            if name is None:
                return False
            chosen[name] = ()
        return True

    def names(self, chosen: _Chosen, keys: Term, other_key_terms: list[Term]) -> Iterator[str]:
        """Every known key that meets `keys`, then one new key of each sort that the rules tell apart."""
        known = dict.fromkeys([*chosen, *self.variant.declared, *self.members])
        self.search.spend(len(known) // 8)
        yield from (name for name in known if self.search.may_meet(keys, name))
        if self.declared_only:
            self.search.wanted_undeclared = True
            return
        key_terms = list(dict.fromkeys([*(rule for rule, _ in self.rules), *other_key_terms]))
        yield from self.new_names([self.terms.kind(STRING), keys, self.terms.fails(self.terms.among(known))], key_terms)

    def new_names(self, goal: list[Term], key_terms: list[Term]) -> Iterator[str]:
        name = self.search.find(goal, Place(tuple(self.variant.all("propertyNames", dict)), name="key"))
        if name is MISSING:
            return
        if not key_terms:
            yield name
            return
        sides = [key_terms[0], self.terms.fails(key_terms[0])]
        for side in sides if self.search.may_meet(sides[0], name) else reversed(sides):
            yield from self.new_names([*goal, side], key_terms[1:])
