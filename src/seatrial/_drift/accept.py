"""Taking chosen changes into a baseline."""

from collections.abc import Iterable, Set
from dataclasses import replace

from seatrial._core.errors import UsageError
from seatrial._core.findings import Finding
from seatrial._core.json_values import JsonObject, pointer
from seatrial._core.text import listing
from seatrial._drift.apps import with_linked_apps
from seatrial._drift.bump import DRIFT_FAMILIES
from seatrial._drift.change import Change, Direction
from seatrial._drift.diff import changes_in, new_poisoning, scope_of
from seatrial._drift.server import PROTOCOL
from seatrial._drift.tools import schemas_of
from seatrial._snapshot.model import SECTIONS, FullSnapshot, copied_at, document_of, items_of, with_document, with_items
from seatrial._snapshot.unstable import normalized

# Each try at a smaller set of ids costs a diff.
_MOST_TRIES = 24


def accept_changes(baseline: FullSnapshot, current: FullSnapshot, findings: Iterable[Finding]) -> FullSnapshot:
    """The baseline with the changes behind `findings`, and no others. Marks, answer shapes and reasons stay.

    Findings that are not drift are passed over. With every change named, the result is the current contract whole.
    """
    scope = scope_of(baseline, current)
    changes = changes_in(scope)
    chosen = list(findings)
    named = {found.id for found in chosen if found.family in DRIFT_FAMILIES}
    if unknown := sorted(named - _ids(changes)):
        raise UsageError(f"there is no change {listing(unknown)}", hint="Run seatrial check for the current ids.")
    if named == _ids(changes):
        return normalized(_accept_all(baseline, scope.after, changes))
    accepted = _accept_exactly(baseline, current, changes, named)
    if accepted is None:
        raise _inseparable_error(named, _smallest_acceptable_set(baseline, current, changes, named))
    _require_poisoning_accepted({found.id for found in chosen if found.family == "poisoning"}, accepted, current)
    return normalized(accepted)


def _require_poisoning_accepted(poisoning: Set[str], accepted: FullSnapshot, current: FullSnapshot) -> None:
    """Raise UsageError if a poisoning finding is named without the changed text that it is about."""
    if not poisoning:
        return
    scope = scope_of(accepted, current)
    left = changes_in(scope)
    for found in new_poisoning(scope):
        if found.id in poisoning:
            causes = _ids(change for change in left if change.finding.name == found.name) or _ids(left)
            raise _inseparable_error({found.id}, causes | {found.id})


def _inseparable_error(named: Set[str], together: Set[str]) -> UsageError:
    return UsageError(
        f"{listing(sorted(named))} cannot be accepted without {listing(sorted(together - named) or ['the rest'])}",
        hint=f"Accept these together: {' '.join(sorted(together))}",
    )


def _ids(changes: Iterable[Change]) -> set[str]:
    return {change.finding.id for change in changes}


def _accept_all(baseline: FullSnapshot, current: FullSnapshot, changes: list[Change]) -> FullSnapshot:
    """The current catalog with the baseline's records.

    A list that could not be fetched this time stays as the baseline has it.
    """
    lost = [section for section in SECTIONS if section.key in current.unknown - baseline.unknown]
    items = {section: dict(items_of(baseline if section in lost else current, section)) for section in SECTIONS}
    for pair in (change.pair for change in changes if _is_rename(change)):
        assert pair.section
        items[pair.section][pair.new_name] = pair.new  # with the placeholders that were marked under its old name
    taken = replace(
        with_items(current, items),
        unknown=current.unknown - {section.key for section in lost},
        unstable=tuple(sorted({*baseline.unstable, *current.unstable})),
        shapes=baseline.shapes,
        accepted=baseline.accepted,
        acceptances=baseline.acceptances,
    )
    return _with_records_moved(with_linked_apps(taken, baseline), changes)


def _accept_exactly(
    baseline: FullSnapshot, current: FullSnapshot, changes: list[Change], named: Set[str]
) -> FullSnapshot | None:
    """The baseline with the named changes, if a second diff shows that just those are gone."""
    accepted = _with_changes(baseline, [change for change in changes if change.finding.id in named])
    if accepted is None:
        return None
    accepted = with_linked_apps(accepted, current)
    known = _ids(changes)
    left = changes_in(scope_of(accepted, current))
    # A capability comes and goes with its items, and a revision with its fields: neither had a finding of its own.
    implied = [
        change
        for change in left
        if change.finding.id not in known
        and (PROTOCOL.id in named or change.finding.rule.startswith("server.capability"))
    ]
    if implied and (accepted := _with_changes(accepted, implied)):
        left = changes_in(scope_of(accepted, current))
    return accepted if _ids(left) == known - named else None


def _smallest_acceptable_set(
    baseline: FullSnapshot, current: FullSnapshot, changes: list[Change], named: Set[str]
) -> set[str]:
    items = {(change.pair.section, change.pair.new_name) for change in changes if change.finding.id in named}
    together = _ids(change for change in changes if (change.pair.section, change.pair.new_name) in items)
    if _accept_exactly(baseline, current, changes, together) is None:
        together = _ids(changes)
    for spare in sorted(together - named)[:_MOST_TRIES]:
        if _accept_exactly(baseline, current, changes, together - {spare}):
            together.remove(spare)
    return together


def _with_changes(baseline: FullSnapshot, changes: list[Change]) -> FullSnapshot | None:
    document = document_of(baseline)
    if not _take_schemas(document["tools"], changes):
        return None
    # Renames go last, since the other changes find their item under its old name.
    for change in sorted(changes, key=_is_rename):
        pair = change.pair
        if pair.section is None:
            for place in change.places:
                document = copied_at(document, pair.new, place)
            continue
        items = document[pair.section.key]
        item = items.pop(pair.old_name, {})
        for place in change.places:
            item = copied_at(item, pair.new, place)
        if item:
            items[pair.new_name if _is_rename(change) else pair.old_name] = item
    return _with_records_moved(with_document(baseline, document), changes)


def _take_schemas(tools: JsonObject, changes: list[Change]) -> bool:
    by_schema: dict[tuple[str, Direction], list[Change]] = {}
    for change in changes:
        if change.direction:
            by_schema.setdefault((change.pair.old_name, change.direction), []).append(change)
    for (name, direction), group in by_schema.items():
        from seatrial._drift.schemas.accept import take_changes

        pair = group[0].pair
        schema = take_changes(pair.new_name, direction, *schemas_of(pair, direction), _ids(group))
        if schema is None:
            return False
        tools[name] = {**tools[name], f"{direction}Schema": schema}
    return True


def _is_rename(change: Change) -> bool:
    return change.pair.section is not None and change.places == ((change.pair.section.identity,),)


def _with_records_moved(snapshot: FullSnapshot, changes: list[Change]) -> FullSnapshot:
    """The snapshot with its marks and shapes moved to renamed items, and dropped for removed ones."""
    new_pointers: dict[str, str | None] = {}
    shapes = dict(snapshot.shapes)
    for change in changes:
        pair = change.pair
        if pair.section and (_is_rename(change) or not pair.new):
            new_pointers[pointer((pair.section.key, pair.old_name))] = (
                pointer((pair.section.key, pair.new_name)) if pair.new else None
            )
            if pair.section.kind == "tool" and pair.old_name in shapes:
                shape = shapes.pop(pair.old_name)
                shapes |= {pair.new_name: shape} if pair.new else {}
    marks = []
    for mark in snapshot.unstable:
        item = "/".join(mark.split("/")[:3])
        if (new_pointer := new_pointers.get(item, item)) is not None:
            marks.append(new_pointer + mark.removeprefix(item))
    return replace(snapshot, unstable=tuple(sorted(marks)), shapes=shapes)
