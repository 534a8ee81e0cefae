"""Moves only some of the changes from a new schema into the old one."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from seatrial._core.findings import Finding
from seatrial._core.json_values import ABSENT, Json, JsonObject, same_json
from seatrial._drift.change import as_object
from seatrial._drift.schemas.findings import schema_findings
from seatrial._schema.compatibility import Side, obstacle
from seatrial._schema.solver.evaluate import identity
from seatrial._schema.solver.places import Place
from seatrial._schema.solver.terms import ARRAY, NUMBER, OBJECT, STRING, Terms
from seatrial._schema.validation import schema_problems
from seatrial._schema.variants import Variant
from seatrial._schema.walk import DEFINITIONS, Document, subschemas

_MOST_TRIALS = 1_500
_UNIONS = ("anyOf", "oneOf", "allOf")
_SETS = ("required", "enum", *_UNIONS)


class _Edit(NamedTuple):
    """Turns part of the new schema back into the old."""

    at: tuple[str | int, ...]
    action: Literal["set", "restore", "drop"]  # the last two are for a member of the list at `at`
    value: Json


def take_changes(
    tool: str, direction: Literal["input", "output"], before: Json, after: Json, finding_ids: Collection[str]
) -> Json:
    """A schema that differs from `before` by just these findings, or None if they cannot be separated from the rest.

    It starts from `after`, and undoes each edit that the chosen findings can do without. The result has no flaw
    that neither schema had.
    """

    def differences(old: Json, new: Json) -> set[tuple[str, ...]]:
        return set(map(_signature, schema_findings(tool, direction, old, new)))

    findings = schema_findings(tool, direction, before, after)
    wanted = {_signature(found) for found in findings if found.id in finding_ids}
    others = {_signature(found) for found in findings} - wanted
    if not others or not wanted:
        return before if others else after
    edits = list(_edits(before, after, ()))
    undone: list[_Edit] = []
    trials, progress = 0, True
    while progress:  # undoing one edit can free another
        pending, already = [[edit for edit in edits if not any(edit is other for other in undone)]], len(undone)
        while pending and trials < _MOST_TRIALS:
            batch, trials = pending.pop(), trials + 1
            if wanted <= differences(before, _applied(after, undone + batch)):
                undone += batch
            elif len(batch) > 1:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        progress = len(undone) > already

    def leaves_the_others(merged: Json) -> bool:
        left = differences(merged, after)
        return wanted.isdisjoint(left) and {signature[:2] for signature in others} <= {
            signature[:2] for signature in left
        }

    # Some edits belong to a chosen change without showing, such as the default of a parameter that became optional.
    merged = _applied(after, undone)
    shown, known_flaws = differences(before, merged), _flaws(before) | _flaws(after)
    flaws = _flaws(merged) - known_flaws
    for edit in undone[:_MOST_TRIALS]:
        fewer = [other for other in undone if other is not edit]
        trial = _applied(after, fewer)
        found = differences(before, trial)
        is_invisible = wanted <= found <= shown and (found != shown or leaves_the_others(trial))
        if is_invisible and (trial_flaws := _flaws(trial) - known_flaws) <= flaws:
            undone, merged, shown, flaws = fewer, trial, found, trial_flaws
    return merged if shown == wanted and not flaws and leaves_the_others(merged) else None


def _flaws(schema: Json) -> set[tuple[object, ...]]:
    """Each way in which a schema is unsound or contradicts itself, with its place."""
    flaws: set[tuple[object, ...]] = {(problem.kind, problem.pointer) for problem in schema_problems(schema)}
    if not obstacle(schema):
        side = Side(Terms(), schema, "input")
        flaws.update((*flaw, at) for at, node in subschemas(schema) for flaw in _contradictions(side, node))
    return flaws


def _contradictions(side: Side, node: JsonObject) -> Iterator[tuple[object, ...]]:
    term, own = side.translator.term(node), Variant(side.document, (node,))
    if not term.may:
        yield ("no value",)
    for kind in (STRING, NUMBER, ARRAY, OBJECT):
        if term.may & kind:
            answer = side.search.ask([term, side.terms.kind(kind)], Place())
            if not answer.found and not answer.doubt:
                yield "no value", kind
    examples = [example for listed in own.all("examples", list) for example in listed]
    for keyword, values in (("default", own.all("default")), ("enum", own.values or []), ("examples", examples)):
        yield from ((keyword, identity(value)) for value in values if side.meets(term, value) is False)
    yield from (("required", name) for name in own.required if name not in own.properties)
    for discriminator in own.all("discriminator", dict):
        for reference in as_object(discriminator.get("mapping")).values():
            if Document(side.schema).target({"$ref": reference}) is None:
                yield "mapping", identity(reference)


def _signature(finding: Finding) -> tuple[str, ...]:
    """What identifies a change across comparisons. An id gains a suffix when a like finding is at the same place."""
    return (
        finding.rule,
        finding.path,
        finding.message,
        repr(finding.after) if finding.rule.endswith(".description") else "",
    )


def _edits(old: Json, new: Json, at: tuple[str | int, ...]) -> Iterator[_Edit]:
    if old is not ABSENT and new is not ABSENT and same_json(old, new):
        return
    keyword = at[-1] if at else ""
    if keyword in ("required", "properties", "$defs", "definitions") and (old is ABSENT or new is ABSENT):
        # Undo an added or removed table entry by entry.
        present = new if old is ABSENT else old
        if present and isinstance(present, list if keyword == "required" else dict):
            old, new = (type(present)() if side is ABSENT else side for side in (old, new))
    if isinstance(old, dict) and isinstance(new, dict) and keyword not in ("default", "const"):
        for key in {**old, **new}:
            yield from _edits(old.get(key, ABSENT), new.get(key, ABSENT), (*at, key))
    elif (
        isinstance(old, list)
        and isinstance(new, list)
        and len(old) == len(new)
        and keyword in (*_UNIONS, "prefixItems")
    ):
        for index, sides in enumerate(zip(old, new, strict=True)):
            yield from _edits(*sides, (*at, index))
    elif isinstance(old, list) and isinstance(new, list) and keyword in _SETS:
        yield from (_Edit(at, "restore", one) for one in old if not any(same_json(one, other) for other in new))
        yield from (_Edit(at, "drop", one) for one in new if not any(same_json(one, other) for other in old))
    else:
        yield _Edit(at, "set", old)


def _applied(schema: Json, edits: list[_Edit]) -> Json:
    holder = {"": copy.deepcopy(schema)}
    for at, action, value in edits:
        *above, last = ("", *at)
        parent: Json = holder
        for step in above:
            parent = parent.setdefault(step, {}) if isinstance(parent, dict) else parent[step]
        if action == "restore":
            parent.setdefault(last, []).append(copy.deepcopy(value))
        elif action == "drop":
            parent[last] = [member for member in parent[last] if not same_json(member, value)]
            if last == "required" and not parent[last]:
                del parent[last]
        elif value is ABSENT:
            del parent[last]
            if not parent and len(at) == 2 and at[0] in DEFINITIONS:
                del holder[""][at[0]]
        else:
            parent[last] = copy.deepcopy(value)
    return holder[""]
