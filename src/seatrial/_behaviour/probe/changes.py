"""How a tool's answers differ from those on record. It needs two snapshots, and no server."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from seatrial._behaviour.probe import verdicts  # noqa: F401 (it registers the faults that a record may name)
from seatrial._behaviour.probe.alignment import Alignment
from seatrial._behaviour.probe.faults import error_as_success, invalid_accepted, stack_trace
from seatrial._behaviour.probe.records import MIRRORED, SEARCH, checked, known_faults, shape_in, text_shape
from seatrial._behaviour.probe.shapes import Declared, types_of
from seatrial._calls.permissions import is_repeatable
from seatrial._calls.planner import signature_of
from seatrial._core.errors import UsageError
from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import ABSENT, JsonObject, pointer_parts, same_json
from seatrial._core.rules import register, registered_rules
from seatrial._core.text import listing
from seatrial._drift.schemas import findings as engine
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.order import ordered_schema

_DEEPEST_LEARNED_FIELD = 3  # further down, the fields of a thing are often whatever its user put there
_CUTTING = r"(?i)\b(?:truncate[sd]?|shorten(?:s|ed)?|abbreviated|capped|cut (?:off|short)|preview|excerpt)\b"
_RECORD = "If it is intended, run `seatrial baseline accept`."

FIELD_REMOVED = register(
    "response.field-removed",
    Severity.BREAKING,
    why="Every recorded answer had this field and none has it now, so code and prompts that read it find nothing.",
    fix=f"Keep returning the field. {_RECORD}",
)
RENAMED = register(
    "response.renamed",
    Severity.BREAKING,
    why="Readers look for the old name, and will find it missing.",
    fix=f"Return both names for a while. {_RECORD}",
)
RETYPED = register(
    "response.retyped",
    Severity.BREAKING,
    why="Readers expect the old type. While some answers still have it, this is a warning.",
    fix=f"Keep the old type, and put the new data in a new field. {_RECORD}",
)
FIELD_ADDED = register(
    "response.field-added",
    Severity.INFO,
    why="Every answer has a field that no recorded one had. Within a list it may be the data that differs, not the "
    "server, so there it is advisory.",
    fix=_RECORD,
)
FORMAT = register(
    "response.format",
    Severity.BREAKING,
    why="The answer comes in another form: prose for JSON, no structured content, or other kinds of content block.",
    fix=f"Keep the old form beside the new one. {_RECORD}",
)
NOW_FAILS = register(
    "response.now-fails",
    Severity.BREAKING,
    why="A call that used to succeed fails each time that it is tried. For a tool that writes, the earlier call may "
    "be the cause, so there it is advisory.",
    fix=f"Look at the error, and at whether the data that the call needs is still there. {_RECORD}",
)
CUT_SHORT = register(
    "response.cut-short",
    Severity.WARNING,
    why="The same call returns only the start of what it did, so callers that do not ask for more lose the rest.",
    fix=f"Keep returning everything unless the caller asks for less. {_RECORD}",
)
CHANGE_RULES = {one.id for one in (FIELD_REMOVED, RENAMED, RETYPED, FIELD_ADDED, FORMAT, NOW_FAILS, CUT_SHORT)}

_NEW_FAULTS = {
    invalid_accepted.id: "now succeeds on invalid arguments",
    error_as_success.id: "now reports a failure without isError",
    stack_trace.id: "now replies with a stack trace",
}
_OF_ENGINE = {
    engine.OUTPUT_FIELD_REMOVED.id: FIELD_REMOVED,
    engine.OUTPUT_RENAMED.id: RENAMED,
    engine.OUTPUT_FIELD_ADDED.id: FIELD_ADDED,
}


def answer_changes(before: FullSnapshot, after: FullSnapshot) -> list[Finding]:
    """For each tool that both snapshots have seen answer, worst first."""
    names = sorted(before.shapes.keys() & after.shapes.keys() & before.tools.keys() & after.tools.keys())
    changes = (tool_changes(before, after.tools[name], checked(name, after.shapes[name])) for name in names)
    return list(worst_first(found for findings in changes for found in findings))


def standing_shapes(before: FullSnapshot, after: FullSnapshot) -> dict[str, JsonObject]:
    """The recorded shape of each tool whose answers differ from it in no more than their data."""
    changed = {found.name for found in answer_changes(before, after)}
    return {
        name: shape
        for name in (before.shapes.keys() & after.shapes.keys() & before.tools.keys()) - changed
        if same_json(*(ordered_schema(side.tools[name].get("outputSchema")) for side in (before, after)))
        and (shape := shape_in(before.shapes[name]))
    }


def accept_answers(baseline: FullSnapshot, current: FullSnapshot, findings: Iterable[Finding]) -> FullSnapshot:
    """The baseline with the current record of each tool that `findings` name. A record is taken whole or not at all."""
    accepted = list(findings)
    ids = {found.id for found in accepted}
    shapes = dict(baseline.shapes)
    changes = answer_changes(baseline, current)
    for name in {found.name for found in accepted if found.kind == "tool"} & current.shapes.keys():
        own = {found.id for found in changes if found.name == name}
        if own & ids and (left := sorted(own - ids)):
            message = f"{listing(sorted(own & ids))} cannot be accepted without {listing(left)}"
            raise UsageError(message, hint=f"Accept these together: {' '.join(sorted(own))}")
        if own <= ids:
            shapes[name] = current.shapes[name]
    return replace(baseline, shapes=shapes)


def tool_changes(before: FullSnapshot, tool: JsonObject, now: JsonObject) -> list[Finding]:
    name = tool["name"]
    if name not in before.shapes or name not in before.tools:
        return []
    was, old_tool = checked(name, before.shapes[name]), before.tools[name]
    searched, search = was.get(SEARCH, {}), now.get(SEARCH, {})
    # A fault that only learned values show is new only if the earlier search, too, had data to go on.
    faults = [*now.get("faults", ()), *(search.get("faults", ()) if searched.get("call") == "answer" else ())]
    known = known_faults(was)
    found = [*_failures(old_tool, tool, was, now), *form_changes(old_tool, tool, was, now)]
    found += _search_changes(old_tool, tool, searched, search)
    for rule, _, key in (fault.partition(":") for fault in dict.fromkeys(faults) if fault not in known):
        if registered := registered_rules().get(rule):
            message = _NEW_FAULTS.get(rule, "has this fault now, and did not before")
            found.append(registered.finding(message, kind="tool", name=name, key=key))
    return found


def _search_changes(old_tool: JsonObject, tool: JsonObject, was: JsonObject, now: JsonObject) -> Iterator[Finding]:
    """The changes in the calls with learned values that other data cannot explain."""
    name = tool["name"]
    if (was.get("call"), now.get("call")) == ("answer", "error"):
        severity = Severity.BREAKING if _has_same_input(old_tool, tool) else Severity.WARNING
        yield NOW_FAILS.finding("used to answer, and now fails every call", kind="tool", name=name, severity=severity)
    for found in form_changes(old_tool, tool, was, now) if "blocks" in was and "blocks" in now else ():
        if found.severity is Severity.BREAKING and len(pointer_parts(found.path)) <= _DEEPEST_LEARNED_FIELD:
            yield found
    for unit, least in (("rows", 1.0), ("characters", 0.5)):
        for cause, limit in _new_limits(old_tool, tool):
            if least * limit <= now.get(unit, 0) <= limit / least and was.get(unit, 0) > max(limit, now.get(unit, 0)):
                message = f"gives {limit:,} {unit} where it gave more, as {cause}"
                yield CUT_SHORT.finding(message, kind="tool", name=name)
                return
    was_cut, is_cut = (re.search(_CUTTING, str(one.get("description"))) for one in (old_tool, tool))
    if is_cut and not was_cut and 0 < 2 * now.get("characters", 0) <= was.get("characters", 0):
        message = f'gives at most half as much as it did, as its description now says "{is_cut[0]}"'
        yield CUT_SHORT.finding(message, kind="tool", name=name)


def _new_limits(old_tool: JsonObject, tool: JsonObject) -> Iterator[tuple[str, int]]:
    """The numbers that a release has added to a tool, as a default or in a description, and where each stands."""
    old, new = signature_of(old_tool), signature_of(tool)
    defaults = {one.label: one.default for one in old.parameters}
    for one in new.parameters:
        if type(one.default) is int and one.default > 0 and one.default != defaults.get(one.label):
            yield f"{one.label} now defaults to {one.default:,}", one.default
    was, now = (set(re.findall(r"\b[1-9]\d{0,6}\b", one.description.replace(",", ""))) for one in (old, new))
    yield from (("its description now says", int(number)) for number in sorted(now - was))


def _has_same_input(old_tool: JsonObject, tool: JsonObject) -> bool:
    return same_json(*(ordered_schema(one.get("inputSchema")) for one in (old_tool, tool)))


def failing_labels(was: JsonObject, now: JsonObject) -> list[str]:
    calls = was.get("calls", {})
    return [
        label for label, outcome in now.get("calls", {}).items() if (calls.get(label), outcome) == ("answer", "error")
    ]


def _failures(old_tool: JsonObject, tool: JsonObject, was: JsonObject, now: JsonObject) -> Iterator[Finding]:
    if not (labels := failing_labels(was, now)):
        return
    all_fail = set(now["calls"].values()) == {"error"}
    # Under another input schema the made-up arguments differ, so their failure proves less.
    same_calls = _has_same_input(old_tool, tool)
    if all_fail or same_calls:
        which = "every valid call" if all_fail else f"the {listing(labels)} call{'s' * (len(labels) > 1)}"
        severity = Severity.BREAKING if same_calls else Severity.WARNING
        found = NOW_FAILS.finding(f"used to answer, and now fails {which}", kind="tool", name=tool["name"])
        yield replace(found, severity=severity, advisory=not is_repeatable(tool))


def form_changes(old_tool: JsonObject, tool: JsonObject, was: JsonObject, now: JsonObject) -> list[Finding]:
    name = tool["name"]
    old_blocks, blocks = set(was.get("blocks", ())), set(now.get("blocks", ()))
    found = []
    if blocks and (lost := sorted(old_blocks - blocks)):
        message = f"answers with {listing(sorted(blocks))} content, and no longer with {listing(lost, last='or')}"
        severity = Severity.WARNING if old_blocks & blocks else Severity.BREAKING
        found.append(FORMAT.finding(message, kind="tool", name=name, key="blocks", severity=severity))
    if "structured" in was and "structured" in now:
        added = Declared.by(tool if "outputSchema" in old_tool else {})
        found += _shape_changes(name, was["structured"], now["structured"], Declared.by(old_tool), added)
        if was.get("text") == MIRRORED != now.get("text"):
            found += _text_changes(name, now["structured"], text_shape(now))
        return found
    # With an outputSchema on either side, the drift and results rules have already said so.
    if "structured" in was and blocks and "outputSchema" not in old_tool and "outputSchema" not in tool:
        found.append(FORMAT.finding("no longer returns structuredContent", kind="tool", name=name, key="structured"))
    return found + ([] if "structured" in was else _text_changes(name, text_shape(was), text_shape(now)))


def _text_changes(name: str, old: JsonObject, new: JsonObject) -> list[Finding]:
    was_prose, is_prose = (types_of(shape) == {"string"} for shape in (old, new))
    if old and new and was_prose != is_prose and types_of(old).isdisjoint(types_of(new)):
        message = "answers in prose, where it gave JSON" if is_prose else "answers in JSON, where it gave prose"
        return [FORMAT.finding(message, kind="tool", name=name, key="text")]
    return _shape_changes(name, old, new, Declared(), Declared())


def _shape_changes(name: str, old: JsonObject, new: JsonObject, declared: Declared, added: Declared) -> list[Finding]:
    aligned = Alignment(old, new, declared, added)
    found = [_restated(one, aligned) for one in engine.schema_findings(name, "output", aligned.old, aligned.new)]
    # Beside a map's entries, a field that comes or goes would also be found to have their type.
    moved = {one.path for one in found if one.rule != RETYPED.id}
    return [one for one in found if one.rule != RETYPED.id or one.path not in moved]


def _restated(found: Finding, aligned: Alignment) -> Finding:
    """The engine's witness is made up, so it is dropped: a check puts a real answer in its place."""
    rule = _OF_ENGINE.get(found.rule, RETYPED)
    message = found.message.replace("the output", "its answer", 1).replace("output ", "its answer's ", 1)
    restated = rule.finding(
        message,
        kind="tool",
        name=found.name,
        path=found.path,
        before=ABSENT if found.before is None else found.before,
        after=ABSENT if found.after is None else found.after,
        severity=Severity.WARNING if rule is RETYPED and found.path in aligned.mixed else None,
    )
    if rule in (FIELD_REMOVED, RENAMED) and _may_be_a_map(aligned.old, found.path):
        place = found.path.rpartition("/")[0] or "/"
        hint = f"If the keys there are data, add {place} to probe.tools.{found.name}.maps, and save again."
        return replace(restated, fix=f"{rule.fix} {hint}")
    return replace(restated, advisory=rule is FIELD_ADDED and "*" in pointer_parts(found.path))


def _may_be_a_map(shape: JsonObject, path: str) -> bool:
    """Whether the field at `path` is one of several that all have the same type."""
    for step in pointer_parts(path)[:-1]:
        inner = shape.get("items") or shape.get("additionalProperties") or {}
        shape = shape.get("properties", {}).get(step, inner)
    fields = [types_of(field) for field in shape.get("properties", {}).values()]
    return len(fields) > 1 and all(types == fields[0] for types in fields)
