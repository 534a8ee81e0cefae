"""The `changelog` run: what changed between two snapshots, sorted for those who call the server."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from seatrial._config.targets import Target
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import pointer_parts
from seatrial._core.text import shorten
from seatrial._drift.acceptances import Reasons
from seatrial._drift.bump import BUMPS, DRIFT_FAMILIES, bump_between, bump_for, next_version
from seatrial._drift.deprecation import notice_of
from seatrial._drift.subjects import item_in
from seatrial._report.changelog import Entry, ReleaseNotes
from seatrial._runs.allowances import ANSWER_CHANGES
from seatrial._runs.baseline import load_against, load_baseline
from seatrial._runs.diff import all_changes
from seatrial._runs.grading import graded
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.released_masks import respelled_snapshot
from seatrial._snapshot.storage import NotAtRefError

# A rule's own fix speaks to the maintainer. These speak to a consumer, by rule id or else by its last part.
_NEXT_STEPS = {
    "removed": "Stop using it.",
    "input.removed": "Stop sending it.",
    "input.unlisted": "Stop sending it, since it may have no effect.",
    "input.required": "Send it in every call.",
    "input.narrowed": "Send only values that are still valid.",
    "input.closed": "Send only the listed parameters.",
    "input.default": "If you rely on the old default, send it yourself.",
    "argument-required": "Send it in every request.",
    "argument-removed": "Stop sending it, since it may have no effect.",
    "field-removed": "Stop reading it.",
    "schema-removed": "Read the result's text, and do not count on structured content.",
    "output.widened": "Handle the new case where you read the result.",
    "retyped": "Handle the new type where you read the result.",
    "response.format": "Handle the new form where you read the result.",
    "capability-removed": "Stop using that feature.",
}
_RENAMES = ("renamed", "moved", "argument-renamed")
_GONE = (*_RENAMES, "removed", "unlisted", "argument-removed", "field-removed", "restructured")
_ADDITIONS = ("added", "field-added", "argument-added", "capability-added", "schema-added")
_ADVISING = re.compile(r"(?i)\b(?:use|call|instead|prefer|see|favou?r|replaced|superseded|migrate|switch|removed)\b")


def run_changelog(targets: Sequence[Target], old: str, new: str | None) -> list[ReleaseNotes]:
    """The notes of each server. Of several, one that had no baseline at `old` is new, with all that it offers."""
    befores: dict[str, FullSnapshot] = {}
    for target in targets:
        try:
            befores[target.name] = load_against(target, old)
        except NotAtRefError:
            if not befores and target is targets[-1]:
                raise
    return [_release(target, befores.get(target.name), new) for target in targets]


def _release(target: Target, before: FullSnapshot | None, new: str | None) -> ReleaseNotes:
    after = load_baseline(target) if new is None else load_against(target, new)
    before = respelled_snapshot(before, after, None) if before else FullSnapshot()
    report = graded(all_changes(before, after), target.config, target.name)
    changes = [
        found
        for found in report.findings
        if not found.advisory and (found.family in DRIFT_FAMILIES or found.rule in ANSWER_CHANGES)
    ]
    # A fresh snapshot holds no reasons, so those of the project's baseline speak for it.
    has_own = after.reasons or not target.baseline_path.exists()
    reasons = Reasons(before, after, after if has_own else load_baseline(target))
    bump = max(map(bump_for, changes), key=BUMPS.index) if changes else "none"
    old_version, new_version = before.server_version, after.server_version
    risen = bump_between(old_version, new_version)
    is_bumped = old_version != new_version and BUMPS.index(risen or "major") >= BUMPS.index(bump)
    notes = list(report.notes)
    if risen not in (None, "none") and not is_bumped:
        notes.append(f"From {old_version} to {new_version} is a {risen} bump, but the changes call for a {bump} one.")
    return ReleaseNotes(
        name=after.server_name,
        old_version=old_version,
        new_version=new_version,
        bump=bump,
        least_version=next_version(old_version, bump),
        is_bumped=is_bumped,
        entries=tuple(_entries(before, after, [replace(found, reason=reasons.of(found)) for found in changes])),
        notes=tuple(notes),
        target=target.name,
    )


def _entries(before: FullSnapshot, after: FullSnapshot, changes: Sequence[Finding]) -> Iterator[Entry]:
    deprecated = set()
    for found in changes:
        what = found.rule.partition(".")[2]
        if found._deprecates:
            subject = _subject(found)
            if (place := (found.kind, found.name, found.family == "output", subject)) not in deprecated:
                deprecated.add(place)  # a keyword and a description may both say so
                yield Entry("Deprecated", replace(found, fix=_advice(after, found)), subject)
            continue
        step = _NEXT_STEPS.get(found.rule) or _NEXT_STEPS.get(what, "")
        if what in _RENAMES:
            step = f"Use {found.after} in place of {found.before}."
        elif what in _GONE:
            step = _advice(before, found) or step
        heading = "Breaking" if found.severity is Severity.BREAKING else "Added" if what in _ADDITIONS else "Changed"
        description = item_in(after, found.kind, found.name).get("description") if what == "added" else None
        yield Entry(heading, replace(found, fix=step), summary="".join(_sentences(description)[:1]))


def _subject(found: Finding) -> str:
    """The field or argument that a finding is about, as in `filter.tags[].name`; empty for a whole item."""
    steps = pointer_parts(found.path)
    if found.family in ("input", "output"):
        return ".".join(steps).replace(".*", "[]")
    return steps[1] if steps[:1] == ["arguments"] and steps[1:] else ""


def _advice(snapshot: FullSnapshot, found: Finding) -> str:
    """The sentences of a deprecated thing's description that say what to use in its place."""
    text = " ".join(filter(_ADVISING.search, _sentences(notice_of(snapshot, found))))
    if re.match(r"(?:in|since|as of|and|alias)\b", text):
        return f"It is deprecated {text}"
    return text[:1].upper() + text[1:]


def _sentences(text: object) -> list[str]:
    words = " ".join(text.split()) if isinstance(text, str) else ""
    return [
        shorten(sentence, 300) for sentence in re.split(r"(?<=[.!?]) (?=[^a-z])", words, maxsplit=5)[:5] if sentence
    ]
