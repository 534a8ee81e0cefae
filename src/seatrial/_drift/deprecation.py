"""Which items and fields are deprecated: by `deprecated: true`, or by a description that begins by saying so."""

import re

from seatrial._core.findings import Finding
from seatrial._core.json_values import Json, JsonObject, pointer, pointer_parts
from seatrial._drift.change import as_object
from seatrial._drift.subjects import SCHEMA_FAMILIES, field_in, item_in
from seatrial._snapshot.model import FullSnapshot, members

# The word must stand alone, since "Deprecated packages of a project" describes a tool that is in good standing.
_NOTICE = re.compile(
    r"[\W_]{0,12}(?:(?i:warning|note)\W{1,6})?"
    r"(?:DEPRECATED\b|(?<=@)deprecated\b|(?i:this (?:\w{1,20} )?(?:is|has been) (?:now )?deprecated\b"
    r"|deprecated(?=[ \t]*(?:$|_|[^\w\s-]|-\s|\n)|\s+(?:use|please|since|as of|in (?:favou?r|v?\d|version)"
    r"|and will|will|do not|alias|see|prefer|call)\b|\s+in v?\d)))"
)
_REMOVALS = frozenset({"removed", "unlisted", "field-removed", "argument-removed", "restructured"})
_RENAMES = frozenset({"renamed", "moved", "argument-renamed"})


def notice_in(description: Json) -> str | None:
    """What a description says after it has said "Deprecated"; None if it does not begin so."""
    match = _NOTICE.match(description) if isinstance(description, str) else None
    return re.sub(r"^[\s\])*_:.,;!\u2013\u2014-]+", "", description[match.end() :]) if match else None


def announces(old: Json, new: Json) -> bool:
    """Whether a description deprecates what the one before it did not."""
    return notice_in(new) is not None and notice_in(old) is None


def is_deprecated(snapshot: FullSnapshot, found: Finding) -> bool:
    """Whether the snapshot has the item or field that a finding is about, marked as deprecated."""
    return notice_of(snapshot, found) is not None


def notice_of(snapshot: FullSnapshot, found: Finding) -> str | None:
    """What the description of a deprecated item or field goes on to say. None if it is not deprecated."""
    if found.family in SCHEMA_FAMILIES and found.path:
        notices = [_notice(*one.parts) for one in field_in(snapshot, found) if one.types != ("null",)]
        return notices[0] if notices and None not in notices else None
    if found.path.startswith("/arguments/"):
        return _notice(_argument(snapshot, found, pointer_parts(found.path)[1]))
    item = item_in(snapshot, found.kind, found.name)
    holders = (as_object(item.get(key)) for key in ("inputSchema", "annotations"))
    return _notice(item, *({"deprecated": holder.get("deprecated")} for holder in holders))


def _argument(snapshot: FullSnapshot, found: Finding, name: str) -> JsonObject:
    return as_object(members(item_in(snapshot, found.kind, found.name).get("arguments")).get(name))


def _notice(*parts: JsonObject) -> str | None:
    texts = [text for part in parts if isinstance(text := part.get("description"), str)]
    said = [notice for notice in map(notice_in, texts) if notice is not None]
    if said or any(part.get("deprecated") is True for part in parts):
        return next(iter(said or texts), "")
    return None


def deprecates(before: FullSnapshot, after: FullSnapshot, found: Finding) -> bool:
    """Whether this is the change that marked something as deprecated."""
    marks = found.after is True or announces(found.before, found.after)
    return marks and is_deprecated(after, found) and not is_deprecated(before, found)


def removes_deprecated(before: FullSnapshot, after: FullSnapshot, found: Finding) -> bool:
    """Whether the change takes away something that was deprecated, and requires nothing new in its place."""
    what = found.rule.partition(".")[2]
    if what not in _REMOVALS | _RENAMES or not is_deprecated(before, found):
        return False
    if what == "restructured":
        return not field_in(after, found)
    if what == "argument-renamed":
        return not _argument(after, found, found.after).get("required")
    if found.rule == "input.renamed":
        parent = pointer(pointer_parts(found.path)[:-1])
        return not any(found.after in one.required for one in field_in(after, found, parent))
    return True
