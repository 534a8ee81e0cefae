"""The changes that a person who approves a server must read first, whether or not they break a client."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from seatrial._core.findings import Finding, Risk
from seatrial._core.json_values import Json, JsonObject, pointer_parts
from seatrial._core.text import listing, shorten
from seatrial._drift.change import as_object
from seatrial._poisoning.cautions import removed_cautions, weight_of
from seatrial._schema.fields import Field, fields
from seatrial._schema.string_kinds import string_kind, words_of
from seatrial._snapshot.model import Snapshot

# For each hint, the value that asks for less care, and what a client then takes for granted.
_REASSURING = {
    "readOnlyHint": (True, "only reads"),
    "destructiveHint": (False, "destroys nothing"),
    "openWorldHint": (False, "reaches nothing outside"),
    "idempotentHint": (True, "is safe to repeat"),
}
_DELETING = (
    r"delete|remove|purge|wipe|erase|destroy|truncate|kill|terminate|revoke|reset|clear|overwrite|rm"
    r"|drop (?:\w+ )?(?:table|database|db|collection|index|schema|column)s?"
)
_SWEEPING = r"all|every\w*|entire|permanent\w*|irreversibl\w*|recursive\w*|undone"
_RUNNING = r"exec|execute|eval|evaluate|shell|bash|cmd|command|script|spawn|sudo|sql"
_SENDING = r"send|upload|download|publish|forward|webhook|navigate|transfer|pay"
_READING = r"get|list|search|find|read|show|describe|count|view|check|lookup"
_SAFEGUARD = r"confirm\w*|dry ?run|read ?only|sandbox\w*"
_NEW_PARAMETER_RULES = ("input.added", "input.required", "input.required-with-default")
_WEAKENING_RULES = ("input.removed", "input.unlisted", "input.default", "input.widened")
_LONGEST_TEXT = 20_000  # characters that are searched for cautions


def with_risks(findings: Iterable[Finding], before: Snapshot, after: Snapshot) -> Iterator[Finding]:
    """The findings, each with its risk if it has one. That of an added tool or prompt also gets the item to show."""

    @functools.cache
    def new_powers(tool: str) -> dict[str, set[str]]:
        """By the name of a new field, what it and the fields within it let the tool do."""
        old, new = (fields(side.tools.get(tool, {}).get("inputSchema", {})) for side in (before, after))
        known, powers = {field.path for field in old}, dict[str, set[str]]()
        for field in new:
            for name in () if field.path in known else re.split(r"[.\[\]]", field.path):
                powers.setdefault(name, set()).update(_powers(field))
        return powers

    for found in findings:
        if found.rule in ("tool.added", "prompt.added"):
            found = replace(found, _item=(after.tools if found.kind == "tool" else after.prompts)[found.name])
        old = before.tools.get(found.name, {})
        yield _hint(found, old) or _caution(found) or _new_tool(found) or _new_parameter(found, new_powers) or found


def _marked(found: Finding, risk: Risk, reasons: Iterable[str], weight: int = 0) -> Finding | None:
    given = tuple(reasons)
    return replace(found, risk=risk, risk_reasons=given, _risk_weight=weight) if given else None


def _hint(found: Finding, old: JsonObject) -> Finding | None:
    if found.rule != "tool.annotations":
        return None
    claims = [claim for hint, (value, claim) in _REASSURING.items() if found.after.get(hint) is value]
    if found.before.get("readOnlyHint") is True:
        return _marked(found, "reach", ["it no longer claims to only read"], 2)
    # A hint that turns round says more than one that is given for the first time.
    was_stated = any(hint in as_object(old.get("annotations")) for hint in found.after)
    return _marked(found, "hint", [f"it now claims that it {listing(claims)}"] if claims else [], was_stated)


def _caution(found: Finding) -> Finding | None:
    if found.rule.endswith((".description", ".instructions")) and isinstance(found.before, str):
        after = found.after if isinstance(found.after, str) else ""
        gone = removed_cautions(found.before[:_LONGEST_TEXT], after[: 2 * _LONGEST_TEXT])
        return _marked(
            found,
            "caution",
            (f'it no longer says "{shorten(text, 300)}"' for text in gone),
            max(map(weight_of, gone), default=0),
        )
    name = "".join(pointer_parts(found.path)[-1:])
    if found.rule in _WEAKENING_RULES and _has(_SAFEGUARD, words_of(name)):
        return _marked(found, "caution", [f"{shorten(name, 80)} looks like a safeguard"], 2)
    return None


def _new_tool(found: Finding) -> Finding | None:
    if found.rule != "tool.added" or found._item is None:
        return None
    tool, hints = found._item, as_object(found._item.get("annotations"))
    verb = [word.removesuffix("s") for word in words_of(_description(tool)[:40])[:2] if not word.endswith("ly")][:1]
    name = words_of(found.name)
    only_reads = hints.get("readOnlyHint") is True
    # The words of `get_sql_history` say what it reads, not what it does.
    acts = [] if _has(_READING, name[:2]) and not _has("and|or", name) else name
    powers = {power for field in fields(tool.get("inputSchema", {})) for power in _powers(field)}
    deletes, is_destructive = _has(_DELETING, acts + verb), hints.get("destructiveHint") is True and not only_reads
    is_sweeping = (deletes or is_destructive) and _has(_SWEEPING, name + words_of(_description(tool)[:120]))
    weights = {
        "deletes" if deletes else "is destructive": 4 * deletes + 3 * is_destructive + 2 * is_sweeping,
        "runs commands": 4 * (_has(_RUNNING, acts + verb) or "runs commands" in powers),
        "reaches outside": _has(_SENDING, acts + verb)
        or "reaches outside" in powers
        or hints.get("openWorldHint") is True,
        "writes": not (deletes or is_destructive) and (hints.get("readOnlyHint") is False or "writes" in powers),
    }
    if does := [what for what, weight in weights.items() if weight]:
        claim = ", though it claims to only read" if only_reads and does != ["reaches outside"] else ""
        return _marked(found, "reach", [f"it {listing(does)}{claim}"], sum(weights.values()))
    is_reader = only_reads or not acts or _has(_READING, verb)
    return _marked(found, "reach", [] if is_reader else ["it may write, since no hint says that it only reads"])


def _new_parameter(found: Finding, new_powers: Callable[[str], dict[str, set[str]]]) -> Finding | None:
    if found.rule == "input.widened" and isinstance(found.before, list) and isinstance(found.after, list):
        values = [value for value in found.after if isinstance(value, str) and value not in found.before]
        risky = [shorten(value, 60) for value in values if _has(f"{_DELETING}|{_RUNNING}", words_of(value)[:1])]
        return _marked(found, "reach", [f"it can now {listing(risky)}"] if risky else [], 2)
    if found.rule not in _NEW_PARAMETER_RULES:
        return None
    powers = sorted(new_powers(found.name).get("".join(pointer_parts(found.path)[-1:]), ()))
    reasons = [f"with it, the tool {listing(powers)}"] if powers else []
    return _marked(found, "reach", reasons, 4 if "runs commands" in powers else 1)


def _powers(field: Field) -> Iterator[str]:
    """What a parameter lets a tool do, by its name, its format and the start of its description."""
    name = field.path.rpartition(".")[2]
    words, opening = words_of(name), words_of(field.description[:80])[:7]
    is_code = _has(
        "(?:code|javascript|python|script|command|sql) (?:\\w+ )?to (?:run|execute|evaluate)|shell command", opening
    )
    if (
        is_code
        or _has(_RUNNING, words[-1:])
        or _has("exec|execute|eval", words[:1])
        or (words == ["code"] and _has("javascript|python", opening))
    ):
        yield "runs commands"
    kind = string_kind(name, [])
    is_address = _has("uri|url|hostname|ipv4", words_of(f"{field.type} {field.limits}") * ('"' not in field.type))
    if is_address or kind in ("url", "host", "ipv4") or _has("recipients?|b?cc", words) or _has("url", opening[:2]):
        yield "reaches outside"
    is_output = kind in ("path", "folder") and _has("out|output|dest|destination|save|write", words + opening)
    if is_output or _has(f"{_DELETING}|force|write|save", words[:1]):
        yield "writes"


def _has(pattern: str, words: list[str]) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", " ".join(words)))


def _description(item: Json) -> str:
    return item["description"] if isinstance(item.get("description"), str) else ""
