"""Which recorded calls each change to a tool breaks.

A call is validated against the old input schema and the new. Each way in which it fails the new one is then put down to
the finding that fits it best, so that two changes to one tool each get their own count.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from seatrial._behaviour.traffic.model import RecordedCall
from seatrial._core.findings import Finding
from seatrial._core.json_values import Json, JsonObject, pointer, pointer_parts, same_json
from seatrial._core.secrets import MASK
from seatrial._schema.validation import Failure, SchemaError, Validator
from seatrial._schema.variants import MISSING, variants_of
from seatrial._schema.walk import Document
from seatrial._snapshot.model import FullSnapshot

Steps = tuple[str, ...]

# The findings that a failed validation can be put down to.
_REFUSING = frozenset(
    f"input.{what}"
    for what in ("narrowed", "required", "removed", "renamed", "closed", "undecided", "safe-bounds", "added")
)
# A call that sends the parameter stays valid, but is affected.
_MET_IF_SENT = ("input.renamed", "input.unlisted", "input.format")
_MET_IF_OMITTED = ("input.default", "input.required-with-default")
_KEYWORDS = {"input.closed": ("additionalProperties", "unevaluatedProperties"), "input.added": ("type",)}
_MOST_CACHED = 1_000  # kinds of failure in one tool


@dataclass
class Impact:
    """What one finding means for the recorded calls to its tool."""

    calls: int = 0  # that were valid before
    broken: int = 0
    affected: int = 0  # not broken, but they may now do something else
    is_known: bool = True  # false if the new schema cannot judge them
    is_proved: bool = False  # a call is refused at the very place that the finding names
    witness: RecordedCall | None = None
    _flaws: tuple[bool, bool, int] = field(default=(True, True, 0), repr=False)

    def add_broken(self, call: RecordedCall, other_findings: int) -> None:
        """Count a call. The best witness is the first that succeeded, has no mask, and shows no other change."""
        self.broken += 1
        if self.witness is None or any(self._flaws):
            flaws = (not call.succeeded, MASK in repr(call.arguments), other_findings)
            if self.witness is None or flaws < self._flaws:
                self.witness, self._flaws = call, flaws


class Totals(NamedTuple):
    calls: int  # that were valid before
    broken: int  # by any change
    invalid: int  # even before, or to a tool that did not exist
    impacts: dict[str, Impact]  # by the id of each finding about a tool of the old snapshot


def impact_of(
    findings: Sequence[Finding], before: FullSnapshot, after: FullSnapshot, calls: Iterable[RecordedCall]
) -> Totals:
    """Judge the calls in one pass. None is kept but the witnesses."""
    renames = {found.name: found.after for found in findings if found.rule == "tool.renamed"}
    by_tool: dict[str, list[Finding]] = {}
    old_names = {new: old for old, new in renames.items()}
    for found in findings:
        if found.kind == "tool" and found.family in ("tool", "input", "output"):
            by_tool.setdefault(old_names.get(found.name, found.name), []).append(found)
    judges = {
        name: _ToolJudge(
            _InputSchema(before, name), _InputSchema(after, renames.get(name, name)), by_tool.get(name, [])
        )
        for name in before.tools
    }
    verdicts = Counter(judges[call.tool].judge(call) if call.tool in judges else "invalid" for call in calls)
    impacts = {id: impact for judge in judges.values() for id, impact in judge.finish().items()}
    return Totals(verdicts["works"] + verdicts["broken"], verdicts["broken"], verdicts["invalid"], impacts)


class _InputSchema:
    """One side's input schema of a tool."""

    def __init__(self, snapshot: FullSnapshot, tool: str) -> None:
        self.schema = snapshot.tools.get(tool, {}).get("inputSchema") or {}
        self._pointer = pointer(("tools", tool, "inputSchema"))
        self._unstable = tuple(f"{mark}/" for mark in snapshot.unstable)
        self._is_excused = functools.lru_cache(_MOST_CACHED)(self._excuses)

    @functools.cached_property
    def _validator(self) -> Validator | None:
        try:
            return Validator(self.schema)
        except SchemaError:
            return None

    def failures(self, arguments: JsonObject) -> list[Failure] | None:
        """How the arguments fail, or None if that cannot be told."""
        try:
            found = None if self._validator is None else self._validator.failures(arguments)
        except SchemaError:
            return None
        return found and [one for one in found if not self._is_excused(one.keyword, one.schema_path, one.path[-1:])]

    def _excuses(self, keyword: str, schema_path: Steps, name: Steps) -> bool:
        """Whether the keyword differs from start to start, or demands a key that the server fills in by itself."""
        if f"{self._pointer}{pointer(schema_path)}/".startswith(self._unstable):
            return True
        members = _values_at(self.schema, (*schema_path[:-1], "properties", *name)) if keyword == "required" else ()
        variants = (one for member in members for one in variants_of(Document(self.schema), [member]))
        return any(variant.get("default", MISSING) is not MISSING for variant in variants)


class _Suspect(NamedTuple):
    """A finding that may be why a call is refused, and how its own witness is."""

    id: str
    places: tuple[Steps, ...]
    schema_paths: frozenset[Steps]
    keywords: frozenset[str]


class _ToolJudge:
    def __init__(self, old: _InputSchema, new: _InputSchema, findings: list[Finding]) -> None:
        self._old, self._new, self._findings = old, new, findings
        self._is_changed = not same_json(old.schema, new.schema)
        self._impacts = {found.id: Impact() for found in findings}
        self._breaking_all = {found.id for found in findings if _breaks_every_call(found)}
        self._watched = [
            (found, tuple(pointer_parts(found.path)))
            for found in findings
            if found.rule in (*_MET_IF_SENT, *_MET_IF_OMITTED)
        ]
        self._calls = 0
        self._causes = functools.lru_cache(_MOST_CACHED)(self._find_causes)

    def judge(self, call: RecordedCall) -> str:
        arguments = call.arguments
        if (failures := self._old.failures(arguments)) and not all(_is_masked(arguments, one) for one in failures):
            return "invalid"
        self._calls += 1
        broken, affected = set(self._breaking_all), set[str]()
        for found, steps in self._watched:
            if _is_met(found.rule, steps, arguments):
                (broken if found.rule == "input.renamed" else affected).add(found.id)
        if self._is_changed and MASK in repr(arguments):  # what was sent there may be refused now
            affected.update(one.id for one in self._suspects if any(_holds_mask(arguments, at) for at in one.places))
        failures = self._new.failures(arguments) if self._is_changed else []
        if failures is None:
            for impact in self._impacts.values():
                impact.is_known = False
        is_refused = False
        for failure in failures or ():
            ids, is_exact = self._causes(failure)
            if _is_masked(arguments, failure):
                affected.update(ids)
                continue
            is_refused = True
            broken.update(ids)
            for id in ids if is_exact else ():
                self._impacts[id].is_proved = True
        for id in affected - broken:
            self._impacts[id].affected += 1
        for id in broken:
            self._impacts[id].add_broken(call, len(broken) - 1)
        return "broken" if broken or is_refused else "works"

    def finish(self) -> dict[str, Impact]:
        for impact in self._impacts.values():
            impact.calls = self._calls
        return self._impacts

    @functools.cached_property
    def _suspects(self) -> list[_Suspect]:
        suspects = []
        for found in self._findings:
            if found.rule in _REFUSING:
                steps = tuple(pointer_parts(found.path))
                places = (steps, (*steps[:-1], found.after)) if found.rule == "input.renamed" else (steps,)
                shown = (self._new.failures(found.witness) or []) if isinstance(found.witness, dict) else []
                own = [one for one in shown if any(_is_at(place, one) for place in places)] or shown
                keywords = frozenset(one.keyword for one in own) | frozenset(_KEYWORDS.get(found.rule, ()))
                suspects.append(_Suspect(found.id, places, frozenset(one.schema_path for one in own), keywords))
        return suspects

    def _find_causes(self, failure: Failure) -> tuple[list[str], bool]:
        """The findings that fit a failure best, and whether they name its very place."""

        def fit(suspect: _Suspect) -> tuple[int, ...]:
            is_here = any(place and _is_named(place, failure.path) for place in suspect.places)
            # A definition that several fields share is reported once, at the first of them.
            is_same_rule = failure.schema_path in suspect.schema_paths and (
                not failure.is_about_key or any(place[-1:] == failure.path[-1:] for place in suspect.places)
            )
            above = [len(place) for place in suspect.places if _is_named(place, failure.path[: len(place)])]
            is_alike = failure.keyword in suspect.keywords
            shared = max(_shared_steps(place, failure.path) for place in suspect.places)
            is_added = suspect.id.startswith("input.added:")
            return is_here, is_same_rule, bool(above) and is_alike, bool(above), not is_added, shared, is_alike

        fits = {suspect.id: fit(suspect) for suspect in self._suspects}
        best = max(fits.values(), default=())
        return [id for id, own in fits.items() if own == best], any(best[:4])


def _breaks_every_call(found: Finding) -> bool:
    return found.rule in ("tool.removed", "tool.renamed") or (
        found.rule == "tool.task-support" and found.after == "required"
    )


def _is_met(rule: str, steps: Steps, arguments: JsonObject) -> bool:
    if rule in _MET_IF_SENT or not steps:
        return any(True for _ in _values_at(arguments, steps))
    return any(isinstance(parent, dict) and steps[-1] not in parent for parent in _values_at(arguments, steps[:-1]))


def _is_masked(arguments: JsonObject, failure: Failure) -> bool:
    """Whether the value that fails is not the one that was sent."""
    return not failure.is_about_key and _holds_mask(arguments, failure.path)


def _holds_mask(arguments: JsonObject, steps: Steps) -> bool:
    return any(isinstance(value, str) and MASK in value for value in _values_at(arguments, steps))


def _is_at(place: Steps, failure: Failure) -> bool:
    return _is_named(place, failure.path) or (failure.is_about_key and _is_named(place, failure.path[:-1]))


def _is_named(place: Steps, path: Steps) -> bool:
    return len(place) == len(path) == _shared_steps(place, path)


def _shared_steps(place: Steps, path: Steps) -> int:
    """How far a finding's path, in which * is any item or key, leads along a value's."""
    pairs = list(zip(place, path, strict=False))
    return next((index for index, (step, own) in enumerate(pairs) if step not in ("*", own)), len(pairs))


def _values_at(value: Json, steps: Steps) -> Iterator[Json]:
    if not steps:
        yield value
    elif isinstance(value, dict | list):
        members = value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}
        for key in members if steps[0] == "*" else members.keys() & steps[:1]:
            yield from _values_at(members[key], steps[1:])
