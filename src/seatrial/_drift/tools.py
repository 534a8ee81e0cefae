"""Changes within one tool."""

from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.json_values import Json, JsonObject, one_line, same_json
from seatrial._core.rules import register
from seatrial._drift.change import Change, Direction, Pair, as_object
from seatrial._drift.common_fields import TOOL, common_changes, field_changes, text_change
from seatrial._snapshot.order import ordered_schema

ANNOTATIONS = register(
    "tool.annotations",
    Severity.WARNING,
    why="Clients decide from these hints whether to ask before a call, and whether to retry one.",
    fix="Check that the hints are true of the tool, and accept the change.",
    spec="2025-11-25/server/tools#tool",
)
TASK_SUPPORT = register(
    "tool.task-support",
    Severity.WARNING,
    why="A client that calls the tool the old way, as a task or directly, may now be refused.",
    fix='Use "optional", which allows both ways, or accept the change.',
    spec="2025-11-25/basic/utilities/tasks#tool-level-negotiation",
)
OUTPUT_SCHEMA_ADDED = register(
    "output.schema-added",
    Severity.INFO,
    why="Clients now check each result against the schema, and refuse one without structured content.",
    fix="Make sure that every result conforms, and accept the change.",
    spec="2025-11-25/server/tools#output-schema",
)
OUTPUT_SCHEMA_REMOVED = register(
    "output.schema-removed",
    Severity.BREAKING,
    why="Code that reads the structured result can no longer count on its shape, or on getting one.",
    fix="Put the output schema back, or release a new tool.",
    spec="2025-11-25/server/tools#output-schema",
)

_HINT_DEFAULTS = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False, "openWorldHint": True}
# What a tool that only reads is anyway, whether it says so or not.
_IMPLIED_BY_READ_ONLY = {"destructiveHint": False, "idempotentHint": True}
_KNOWN = frozenset({"inputSchema", "outputSchema", "annotations", "execution"})


def tool_changes(pair: Pair) -> Iterator[Change]:
    yield from _schema_changes(pair, "input")
    yield from _schema_changes(pair, "output")
    yield from _annotation_changes(pair)
    yield from _execution_changes(pair)
    yield from _title_changes(pair)
    yield from common_changes(pair, TOOL, _KNOWN, titles=False)


def schemas_of(pair: Pair, direction: Direction) -> tuple[Json, Json]:
    old, new = pair.values(f"{direction}Schema")
    if direction == "output":
        return old, new
    anything = {"type": "object"}
    return anything if old is None else old, anything if new is None else new


def _schema_changes(pair: Pair, direction: Direction) -> Iterator[Change]:
    old, new = schemas_of(pair, direction)
    if same_json(old, new):
        return
    if old is None:
        yield pair.change(OUTPUT_SCHEMA_ADDED, "output schema added", ("outputSchema",))
    elif new is None:
        yield pair.change(OUTPUT_SCHEMA_REMOVED, "output schema removed", ("outputSchema",))
    elif not same_json(ordered_schema(old), ordered_schema(new)):  # spares loading the solver
        from seatrial._drift.schemas.findings import schema_findings

        for finding in schema_findings(pair.new_name, direction, old, new):
            yield Change(finding, pair, direction=direction)


def _annotation_changes(pair: Pair) -> Iterator[Change]:
    old, new = map(as_object, pair.values("annotations"))
    changed = [hint for hint in _HINT_DEFAULTS if _hint_differs(hint, old, new)]
    if changed:
        before, after = ({hint: _hint(side, hint) for hint in changed} for side in (old, new))
        message = ", ".join(f"{hint} is now {one_line(after[hint])}" for hint in changed)
        places = (("annotations", hint) for hint in _HINT_DEFAULTS)
        yield pair.change(ANNOTATIONS, message, *places, before=before, after=after)
    yield from field_changes(pair, TOOL.field, old, new, known={"title", *_HINT_DEFAULTS}, within=("annotations",))


def _hint(annotations: JsonObject, hint: str) -> Json:
    return _HINT_DEFAULTS[hint] if annotations.get(hint) is None else annotations[hint]


def _hint_differs(hint: str, old: JsonObject, new: JsonObject) -> bool:
    if hint in _IMPLIED_BY_READ_ONLY and new.get("readOnlyHint") is True:
        implied = (None, _IMPLIED_BY_READ_ONLY[hint])
        if new.get(hint) in implied and (old.get(hint) in implied or old.get("readOnlyHint") is not True):
            return False
    return not same_json(_hint(old, hint), _hint(new, hint))


def _execution_changes(pair: Pair) -> Iterator[Change]:
    old, new = map(as_object, pair.values("execution"))
    before, after = (side.get("taskSupport") or "forbidden" for side in (old, new))
    if not same_json(before, after):
        message = f"task support is now {one_line(after)} (was {one_line(before)})"
        yield pair.change(TASK_SUPPORT, message, ("execution", "taskSupport"), before=before, after=after)
    yield from field_changes(pair, TOOL.field, old, new, known={"taskSupport"}, within=("execution",))


def _title_changes(pair: Pair) -> Iterator[Change]:
    """The change in the title that clients show. A tool has two places for it, and moving it is no change."""
    outer = pair.values("title")
    inner = [as_object(side).get("title") for side in pair.values("annotations")]
    old, new = outer[0] or inner[0], outer[1] or inner[1]
    if same_json(old, new):  # older clients know only the inner one
        old, new = inner[0] or outer[0], inner[1] or outer[1]
    if (
        "title" in pair.uncompared
        and not (old and new)
        and (old or new) in (pair.old.get("title"), pair.new.get("title"))
    ):
        return
    yield from text_change(pair, TOOL.title, "title", old, new, ("title",), ("annotations", "title"))
