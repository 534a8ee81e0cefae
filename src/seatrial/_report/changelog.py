"""Release notes in Markdown, for those who call a server."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seatrial._core.findings import Finding
from seatrial._core.json_values import JsonObject, one_line
from seatrial._core.text import listing, shorten
from seatrial._drift.bump import Bump
from seatrial._report.escaping import code, escaped, inert
from seatrial._report.groups import Group, grouped, ungrouped

HEADINGS = ("Breaking", "Deprecated", "Added", "Changed")

_NOUNS = {"tool": "tool", "prompt": "prompt", "resource": "resource", "template": "resource template"}
_LONGEST_WITNESS = 160
_MOST_NAMES = 100


class Entry(NamedTuple):
    heading: str
    finding: Finding  # with the reason that it was accepted with, and the consumer's next step as its fix
    subject: str = ""  # of a deprecation: the field or argument, unless it is the whole item
    summary: str = ""  # of a new item: what it is for


class ReleaseNotes(NamedTuple):
    name: str
    old_version: str
    new_version: str
    bump: Bump  # that the changes call for
    least_version: str | None  # that this leads to
    is_bumped: bool  # the new version has risen so far
    entries: tuple[Entry, ...]
    notes: tuple[str, ...]  # for the maintainer, and not part of the text
    target: str = ""

    def to_dict(self) -> JsonObject:
        return {
            **({"target": self.target} if self.target else {}),
            "name": self.name,
            "from": self.old_version,
            "to": self.new_version,
            "bump": self.bump,
            "least_version": self.least_version,
            **{heading.lower(): [_row(one) for one in self.entries if one.heading == heading] for heading in HEADINGS},
            "notes": list(self.notes),
        }


def _row(entry: Entry) -> JsonObject:
    found = entry.finding
    row = {"id": found.id, "kind": found.kind, "name": found.name, "message": found.message}
    return {key: text for key, text in {**row, "reason": found.reason, "instead": found.fix}.items() if text}


def changelog_text(releases: Sequence[ReleaseNotes]) -> str:
    blocks = (block for release in releases for block in _blocks(release))
    return "\n\n".join("\n".join(map(inert, lines)) for lines in blocks) + "\n"


def _blocks(release: ReleaseNotes) -> Iterator[list[str]]:
    version = release.new_version if release.is_bumped else "(unreleased)"
    yield [f"## {escaped(shorten(' '.join(filter(None, (release.target or release.name, version))), 120))}".rstrip()]
    since = f" since {escaped(shorten(release.old_version, 60))}" if release.old_version else ""
    if not release.entries:
        yield [f"The catalog has not changed{since}."]
        return
    least = f": {release.least_version}" if release.least_version else ""
    yield [f"The changes{since} call for a {release.bump} version bump{least}."]
    for heading in HEADINGS:
        if entries := [one for one in release.entries if one.heading == heading]:
            yield [f"### {heading}"]
            yield list(_items(entries))


def _items(entries: Sequence[Entry]) -> Iterator[str]:
    """The list under one heading. Changes that are alike are told together, and so is new wording, by its reason."""
    reworded: dict[str, dict[str, None]] = {}
    others: dict[str, Entry] = {}
    for entry in entries:
        found = entry.finding
        if entry.heading == "Deprecated":
            yield from _item(ungrouped(found), entry)
        elif entry.heading == "Changed" and found.name and found.rule.endswith((".description", ".title")):
            reworded.setdefault(found.reason, {})[shorten(found.name, 200)] = None
        else:
            others[found.id] = entry
    for group in grouped(entry.finding for entry in others.values()):
        yield from _item(group, others[group.first.id])
    for reason, names in reworded.items():
        yield f"- New wording in {listing(map(code, names), most=_MOST_NAMES)}."
        yield from _why(reason)


def _why(reason: str) -> list[str]:
    return [f"  - Why: {_sentence(' '.join(reason.split()))}"] if reason else []


def _item(group: Group, entry: Entry) -> Iterator[str]:
    found = group.first
    if group.is_fold:
        yield f"- In {group.subject}: {_sentence(group.message)}"
        yield f"  - In: {', '.join(map(code, group.members))}{group.more_members}"
    else:
        yield f"- {_headline(entry)}"
    witness = one_line(found.witness) if found.family == "input" and found.witness is not None else ""
    if 0 < len(witness) <= _LONGEST_WITNESS:
        yield f"  - No longer valid{f' for {code(found.name)}' * group.is_fold}: {code(witness)}"
    yield from _why(found.reason)
    if found.fix:
        yield f"  - What to do: {_sentence(found.fix)}"


def _headline(entry: Entry) -> str:
    found = entry.finding
    if found.kind not in _NOUNS or not found.name:
        return _sentence(f"The server: {found.message}")
    noun, name = _NOUNS[found.kind], code(shorten(found.name, 200))
    if entry.heading == "Deprecated":
        part = {"input": "parameter", "output": "result field"}.get(found.family, "argument")
        return f"The {part} {code(entry.subject)} of {name}." if entry.subject else f"The {noun} {name}."
    what = found.rule.partition(".")[2] if found.family in _NOUNS else ""
    if what == "added":
        return f"The {noun} {name}" + (f": {_sentence(entry.summary)}" if entry.summary else ".")
    if what == "removed":
        return f"The {noun} {name} is removed."
    if what in ("renamed", "moved"):
        return f"The {noun} {name} is now {code(shorten(found.after, 200))}."
    return f"{name}: {_sentence(found.message)}"


def _sentence(text: str) -> str:
    return escaped(text if text.endswith((".", "!", "?")) else f"{text}.")
