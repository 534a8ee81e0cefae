"""Recording which change a reason was given for, and finding the reason of a change later."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from seatrial._core.findings import Finding
from seatrial._core.json_values import Json
from seatrial._drift.bump import DRIFT_FAMILIES
from seatrial._drift.common_fields import binding_meta
from seatrial._drift.subjects import SCHEMA_FAMILIES, field_in, item_in, part_in
from seatrial._snapshot.model import SECTIONS, Acceptance, FullSnapshot
from seatrial._snapshot.order import ordered_schema, sorted_values
from seatrial._snapshot.unstable import normalized, with_placeholders

_TEXTS = ("description", "title")
# The rules whose `before` and `after` say all that changed.
_TOLD_IN_FULL = frozenset({*_TEXTS, "default", "format", "metadata"})


def with_reason(
    before: FullSnapshot, after: FullSnapshot, taken: Iterable[Finding], reason: str, left: Iterable[Finding] = ()
) -> FullSnapshot:
    """The baseline `after`, with an acceptance of each change from `before` in `taken`.

    `left` are the changes between the two that get no reason, so the step of their whole item gets none either.
    """
    old, new = normalized(before), normalized(after)
    unfinished = set(map(_subject, left))
    added = []
    for found in taken:
        start = _state(new if _subject(found) in unfinished else old, found)
        added.append(Acceptance(*_subject(found), found.id, reason, _change(found, new), start, _state(new, found)))
    return replace(after, acceptances=(*after.acceptances, *added))


class Reasons:
    """The reasons that a baseline has gained since `before`, for the changes from there to `after`."""

    def __init__(self, before: FullSnapshot, after: FullSnapshot, baseline: FullSnapshot) -> None:
        self._before, self._baseline = normalized(before), normalized(baseline)
        self._after = normalized(with_placeholders(after, baseline))
        self._by_subject: dict[tuple[str, str], list[Acceptance]] = {}
        for one in Counter(baseline.acceptances) - Counter(before.acceptances):
            self._by_subject.setdefault((one.kind, one.name), []).append(one)

    def of(self, found: Finding) -> str:
        """Why this very change was accepted; empty if it was not."""
        own = self._by_subject.get(_subject(found), [])
        covering = [one for one in own if one.change == _change(found, self._after)][-1:]
        if own and not covering and found.family in DRIFT_FAMILIES:
            steps = self._steps(found)
            covering = [one for one in steps if one.id == found.id] or steps
        return _reasons(covering) or self._by_id_alone(found)

    def of_item(self, found: Finding) -> str:
        """Why the whole item that a finding is about was accepted as it is now; empty if it was not."""
        return _reasons(self._steps(found))

    def _steps(self, found: Finding) -> list[Acceptance]:
        own = self._by_subject.get(_subject(found), [])
        return list(_steps_between(_state(self._before, found), _state(self._after, found), own))

    def _by_id_alone(self, found: Finding) -> str:
        """A reason as version 0.1 kept it. It holds while the item is as the baseline has it."""
        reason = self._baseline.accepted.get(found.id, "")
        is_new = reason and reason != self._before.accepted.get(found.id)
        return reason if is_new and _state(self._baseline, found) == _state(self._after, found) else ""


def _reasons(acceptances: Iterable[Acceptance]) -> str:
    return "; ".join(dict.fromkeys(one.reason for one in acceptances))


def _steps_between(start: str, end: str, acceptances: Sequence[Acceptance]) -> Iterator[Acceptance]:
    """The acceptances that lead, one after another, from one state of an item to another. None if there is a gap."""
    ahead = _reached(start, [(one.before, one.after) for one in acceptances])
    behind = _reached(end, [(one.after, one.before) for one in acceptances])
    return (one for one in acceptances if one.before in ahead and one.after in behind and one.before != one.after)


def _reached(start: str, steps: Sequence[tuple[str, str]]) -> set[str]:
    reached = {start}
    while more := {to for origin, to in steps if origin in reached} - reached:
        reached |= more
    return reached


def _subject(found: Finding) -> tuple[str, str]:
    is_listed = found.name and any(section.kind == found.kind for section in SECTIONS)
    return (found.kind, found.name) if is_listed else ("server", "")


def _state(snapshot: FullSnapshot, found: Finding) -> str:
    """A digest of the whole item that a finding is about."""
    return _digest(_without_free_meta(item_in(snapshot, found.kind, found.name)))


def _change(found: Finding, after: FullSnapshot) -> str:
    """A digest of one change, which other changes to the item leave alone. An id is too coarse, and gains suffixes."""
    result: Json = None
    if found.rule.partition(".")[2] in _TOLD_IN_FULL or found.family == "response":
        pass
    elif found.family in SCHEMA_FAMILIES:
        parts = [(one.document, part) for one in field_in(after, found) for part in one.parts]
        schemas = [schema for document, part in parts for schema in (part, *document.reached_from(part).values())]
        result = sorted_values([_without_texts(ordered_schema(schema)) for schema in schemas])
    elif found.after is None:
        result = _without_free_meta(part_in(after, found))
    values = [sorted_values(value) if isinstance(value, list) else value for value in (found.before, found.after)]
    return _digest([found.rule, found.path, *values, result])


def _without_free_meta(item: Json) -> Json:
    return item | {"_meta": binding_meta(item.get("_meta"))} if isinstance(item, dict) else item


def _without_texts(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _without_texts(part) for key, part in value.items() if not (key in _TEXTS and type(part) is str)}
    return [_without_texts(part) for part in value] if isinstance(value, list) else value


def _digest(value: Json) -> str:
    """Baselines store these, so what goes into one must not change from release to release."""
    plain = json.loads(json.dumps(value), parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]
