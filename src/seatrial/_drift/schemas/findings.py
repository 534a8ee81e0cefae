"""The findings for a changed input or output schema, and the rules behind them."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import ABSENT, Json, is_too_deep, pointer, same_json
from seatrial._core.rules import Rule, register, registered_rules

if TYPE_CHECKING:
    from seatrial._drift.schemas.field_pairs import SchemaChange

BREAKING, WARNING, INFO = Severity.BREAKING, Severity.WARNING, Severity.INFO
_ACCEPT = "Nothing to fix: accept the change into the baseline."
_REVIEW = "If the change is intended, accept it into the baseline."

INPUT_NARROWED = register(
    "input.narrowed",
    BREAKING,
    why="Arguments that the tool accepted are now refused, so calls that worked will fail.",
    fix="Keep accepting the old values, or release a new tool.",
)
INPUT_REQUIRED = register(
    "input.required",
    BREAKING,
    why="Existing callers do not send this parameter, so their calls will be refused.",
    fix="Make it optional, with a default that keeps the old behaviour.",
)
INPUT_REMOVED = register(
    "input.removed",
    BREAKING,
    why="The object allows no other keys, so a call that still sends this parameter is refused.",
    fix="Keep the parameter and mark it deprecated, even if it no longer does anything.",
)
INPUT_RENAMED = register(
    "input.renamed",
    BREAKING,
    why="Existing callers send the old name. Their calls are refused, or the value is silently ignored.",
    fix="Accept both names for a while, and mark the old one deprecated.",
)
INPUT_UNLISTED = register(
    "input.unlisted",
    WARNING,
    why="A call that still sends this parameter is valid, but the value probably has no effect any more.",
    fix="Keep the parameter and mark it deprecated, or tell callers that it is ignored.",
)
INPUT_CLOSED = register(
    "input.closed",
    WARNING,
    why="Callers that keep to the listed parameters are safe, but one that sends anything more is now refused.",
    fix="Leave the object open, unless refusing unknown keys is the intent.",
)
INPUT_REQUIRED_WITH_DEFAULT = register(
    "input.required-with-default",
    WARNING,
    why="The server probably still fills in the default, but a client that validates arguments must now send it.",
    fix='Take it out of `required`. With zod 4, convert the schema with `io: "input"`.',
)
INPUT_DESCRIPTION = register(
    "input.description",
    WARNING,
    why="A description is an instruction to the model, so new wording can change how the tool is called.",
    fix="Read the new text. If it is intended, accept it into the baseline.",
)
INPUT_DEFAULT = register(
    "input.default",
    WARNING,
    why="A call that leaves the parameter out is still valid, but may now do something else.",
    fix="Keep the old default, or tell callers to pass the value that they rely on.",
)
INPUT_FORMAT = register(
    "input.format",
    WARNING,
    why="JSON Schema treats `format` as a hint, but many servers enforce it.",
    fix="Check that the server still takes values in the old format.",
)
INPUT_UNDECIDED = register(
    "input.undecided",
    WARNING,
    why="The schema changed, and it could be neither proved nor refuted that old arguments are still accepted.",
    fix="Compare the two schemas yourself. If the change is safe, accept it into the baseline.",
)
INPUT_WIDENED = register("input.widened", INFO, why="The tool accepts values that it used to refuse.", fix=_ACCEPT)
INPUT_ADDED = register("input.added", INFO, why="Existing callers can go on leaving the parameter out.", fix=_ACCEPT)
INPUT_SAFE_BOUNDS = register(
    "input.safe-bounds",
    INFO,
    why="zod 4 bounds every integer at ±(2^53 - 1). A JavaScript server never read larger ones exactly.",
    fix=_ACCEPT,
)
INPUT_TITLE = register("input.title", INFO, why="Clients may show a parameter's title to people.", fix=_ACCEPT)
INPUT_METADATA = register(
    "input.metadata",
    INFO,
    why="Keywords such as `examples`, `deprecated` and `x-...` constrain nothing, but models and clients read them.",
    fix=_REVIEW,
)

OUTPUT_WIDENED = register(
    "output.widened",
    BREAKING,
    why="The tool may return something that it could not before, which existing readers do not expect.",
    fix="Keep to the old output, put the new data in a new field, or release a new tool.",
)
OUTPUT_FIELD_REMOVED = register(
    "output.field-removed",
    BREAKING,
    why="Readers could count on this field, and will now find it missing.",
    fix="Keep returning the field, and mark it deprecated.",
)
OUTPUT_RENAMED = register(
    "output.renamed",
    BREAKING,
    why="Readers look for the old name, and will find it missing.",
    fix="Return both names for a while, and mark the old one deprecated.",
)
OUTPUT_FIELD_ADDED = register(
    "output.field-added",
    WARNING,
    why="Most readers skip a field that they do not know, but one that validates against a closed old schema fails.",
    fix=_REVIEW,
)
OUTPUT_NARROWED = register(
    "output.narrowed",
    WARNING,
    why="Every new result fits the old schema, but a reader may be waiting for a value that no longer comes.",
    fix=_REVIEW,
)
OUTPUT_RESTRUCTURED = register(
    "output.restructured",
    WARNING,
    why="An optional field went or was renamed, or other keys were allowed or ruled out. Readers may rely on either.",
    fix=_REVIEW,
)
OUTPUT_DESCRIPTION = register(
    "output.description",
    INPUT_DESCRIPTION.severity,
    why="A model reads descriptions to interpret the result, and may take them as orders.",
    fix=INPUT_DESCRIPTION.fix,
)
OUTPUT_DEFAULT = register(
    "output.default", WARNING, why="A reader that fills in a missing field will now use another value.", fix=_REVIEW
)
OUTPUT_FORMAT = register(
    "output.format",
    WARNING,
    why="Readers parse a string by its format, and some clients validate it.",
    fix="Check that readers can parse the new format.",
)
OUTPUT_UNDECIDED = register(
    "output.undecided",
    INPUT_UNDECIDED.severity,
    why="The schema changed, and it could be neither proved nor refuted that new results fit the old one.",
    fix=INPUT_UNDECIDED.fix,
)
OUTPUT_SAFE_BOUNDS = register(
    "output.safe-bounds", INPUT_SAFE_BOUNDS.severity, why=INPUT_SAFE_BOUNDS.why, fix=INPUT_SAFE_BOUNDS.fix
)
OUTPUT_TITLE = register(
    "output.title", INPUT_TITLE.severity, why="Clients may show a field's title to people.", fix=INPUT_TITLE.fix
)
OUTPUT_METADATA = register("output.metadata", INPUT_METADATA.severity, why=INPUT_METADATA.why, fix=INPUT_METADATA.fix)


def schema_findings(tool: str, direction: Literal["input", "output"], before: Json, after: Json) -> list[Finding]:
    """One finding for each separate change between two schemas of a tool; none for a respelling."""
    # The solver loads only when a schema has changed, and not to list these rules.
    from seatrial._drift.schemas.changes import changes_between
    from seatrial._drift.schemas.field_pairs import Comparison
    from seatrial._schema.compatibility import obstacle

    if not is_too_deep(before) and same_json(before, after):
        return []
    reasons = [
        f"the {age} one, {reason}" for age, schema in (("old", before), ("new", after)) if (reason := obstacle(schema))
    ]
    try:
        changes = [] if reasons else changes_between(Comparison(before, after, direction))
    except RecursionError:
        reasons = ["one of them, references nest too deeply"]
    if reasons:
        message = f"the {direction} schema changed, and cannot be compared: in {reasons[0]}"
        return [registered_rules()[f"{direction}.undecided"].finding(message, kind="tool", name=tool)]
    places = [(_rule(direction, change), _path(change)) for change in changes]
    per_place, numbered = Counter(places), Counter[object]()
    findings = []
    for change, (rule, path) in zip(changes, places, strict=True):
        key = change.key if per_place[rule, path] > 1 else ""
        numbered[rule, path, key] += 1
        if (number := numbered[rule, path, key]) > 1:
            key = f"{key}-{number}".lstrip("-")
        findings.append(_finding(rule, tool, path, key, change))
    return findings


def _rule(direction: str, change: SchemaChange) -> Rule:
    return registered_rules()[f"{direction}.{'undecided' if change.verdict.answer == 'undecided' else change.what}"]


def _path(change: SchemaChange) -> str:
    return pointer("*" if isinstance(step, bytes) else step for step in change.steps)


def _finding(rule: Rule, tool: str, path: str, key: str, change: SchemaChange) -> Finding:
    predicate = f"{change.predicate} when {change.where}" if change.where else change.predicate
    if change.verdict.answer == "undecided":
        predicate += f"; whether that breaks anything is undecided, because {change.verdict.reason}"
    message = f"{change.subject} {predicate}"
    witness = change.verdict.witness if change.verdict.answer == "breaking" else ABSENT
    found = rule.finding(
        message, kind="tool", name=tool, path=path, key=key, before=change.before, after=change.after, witness=witness
    )
    return replace(found, _field=change.subject, _change=predicate) if change.steps else found
