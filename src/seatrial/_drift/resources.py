"""Changes within one resource or resource template."""

from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.json_values import Json, JsonObject, same_json
from seatrial._core.rules import register
from seatrial._drift.change import Change, Pair, as_object
from seatrial._drift.common_fields import RESOURCE, common_changes, field_changes, text_change
from seatrial._snapshot.order import sorted_values
from seatrial._snapshot.unstable import LIVE_RESOURCE_FIELDS

MIME_TYPE = register(
    "resource.mime-type",
    Severity.WARNING,
    why="Clients choose how to parse or show a resource by its MIME type.",
    fix="Keep the old type at this URI and offer the new one at another, or accept the change.",
    spec="2025-11-25/server/resources#resource",
)
ANNOTATIONS = register(
    "resource.annotations",
    Severity.WARNING,
    why="Clients use audience and priority to decide what goes into the model's context.",
    fix="Accept the change if it is meant.",
    spec="2025-11-25/server/resources#annotations",
)
NAME = register(
    "resource.name",
    Severity.INFO,
    why="Clients show the name when there is no title. They read by URI, which is the same.",
    fix="Accept the change if it is meant.",
)

_KNOWN = LIVE_RESOURCE_FIELDS | {"uri", "uriTemplate", "mimeType", "annotations"}
_HINTS = ("audience", "priority")


def resource_changes(pair: Pair) -> Iterator[Change]:
    before, after = pair.values("mimeType")
    if _media_type(before) != _media_type(after):
        message = f"MIME type is now {after or 'not given'} (was {before or 'not given'})"
        yield pair.change(MIME_TYPE, message, ("mimeType",), before=before, after=after)
    old, new = map(as_object, pair.values("annotations"))
    before, after = _hints(old), _hints(new)
    if changed := [hint for hint in _HINTS if not same_json(before.get(hint), after.get(hint))]:
        places = (("annotations", hint) for hint in _HINTS)
        yield pair.change(ANNOTATIONS, f"{' and '.join(changed)} changed", *places, before=before, after=after)
    yield from field_changes(pair, RESOURCE.field, old, new, known={*_HINTS, "lastModified"}, within=("annotations",))
    yield from text_change(pair, NAME, "name", *pair.values("name"), ("name",))
    yield from common_changes(pair, RESOURCE, _KNOWN)


def _media_type(value: Json) -> str:
    return str(value or "").lower().replace(" ", "")


def _hints(annotations: JsonObject) -> JsonObject:
    given = {hint: annotations[hint] for hint in _HINTS if annotations.get(hint) not in (None, [])}
    return {hint: sorted_values(value) if isinstance(value, list) else value for hint, value in given.items()}
