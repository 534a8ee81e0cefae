"""One cause gives one finding: drops the changes that only echo another."""

from __future__ import annotations

from seatrial._core.json_values import ABSENT
from seatrial._core.text import listing
from seatrial._drift.schemas.field_pairs import Change


def tidied(changes: list[Change]) -> list[Change]:
    alike: dict[object, list[Change]] = {}
    for change in changes:
        texts = (repr(change.before), repr(change.after)) if change.what == "description" else ()
        alike.setdefault((change.steps, change.message, texts), []).append(change)
    merged = [_merged(group) for group in alike.values()]
    by_field: dict[object, list[Change]] = {}
    for change in merged:
        by_field.setdefault((change.steps, change.where), []).append(change)
    # Where one side has no type, there is nothing to say about the items or fields of the other.
    untyped = {
        change.steps: _weight(change)
        for change in merged
        if change.key == "type" and "any" in (change.before, change.after)
    }
    # A library upgrade opens or closes every object at once.
    at_root = {change.what for change in merged if _opens_or_closes(change) and not change.steps}
    return [
        change
        for change in merged
        if not _is_echo(change, by_field[change.steps, change.where])
        and not (change.steps and change.what in at_root and _opens_or_closes(change))
        and not any(untyped.get(change.steps[:length], -1) >= _weight(change) for length in range(1, len(change.steps)))
    ]


def _weight(change: Change) -> int:
    return ("compatible", "undecided", "breaking").index(change.verdict.answer)


def _opens_or_closes(change: Change) -> bool:
    return change.key == "keys" and change.verdict.answer == "compatible"


def _merged(group: list[Change]) -> Change:
    """The same change in several variants, or a new pattern that both loses and gains values."""
    worst = max(group, key=_weight)
    places = dict.fromkeys(change.where for change in group)
    return worst._replace(where="" if "" in places else listing(places, most=2, last="or"))


def _is_echo(change: Change, same_field: list[Change]) -> bool:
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
