"""Changes within one prompt."""

from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.json_values import JsonObject
from seatrial._core.rules import register
from seatrial._drift.change import Change, Pair
from seatrial._drift.common_fields import PROMPT, common_changes, field_changes, text_change
from seatrial._snapshot.model import PROMPTS, keyed

_SPEC = "2025-11-25/server/prompts#prompt"

ARGUMENT_REQUIRED = register(
    "prompt.argument-required",
    Severity.BREAKING,
    why="A request that leaves the argument out, as every existing one may, is now refused.",
    fix="Make the argument optional, with a default.",
    spec=_SPEC,
)
ARGUMENT_RENAMED = register(
    "prompt.argument-renamed",
    Severity.BREAKING,
    why="Clients still send the value under its old name.",
    fix="Keep the old name, or take both for a while.",
    spec=_SPEC,
)
ARGUMENT_REMOVED = register(
    "prompt.argument-removed",
    Severity.WARNING,
    why="Clients that still send the argument get a prompt that ignores it.",
    fix="Put the argument back, or accept the change.",
    spec=_SPEC,
)
ARGUMENT_ADDED = register(
    "prompt.argument-added",
    Severity.INFO,
    why="The prompt takes a new optional argument. Existing requests still work.",
    fix="Accept the change.",
    spec=_SPEC,
)
ARGUMENT_OPTIONAL = register(
    "prompt.argument-optional",
    Severity.INFO,
    why="An argument may now be left out. Existing requests still work.",
    fix="Accept the change.",
    spec=_SPEC,
)

_ARGUMENT_FIELDS = frozenset({"name", "title", "description", "required"})


def prompt_changes(pair: Pair) -> Iterator[Change]:
    old, new = (keyed(PROMPTS, side if isinstance(side, list) else ()) for side in pair.values("arguments"))
    gone = {name: argument for name, argument in old.items() if name not in new}
    come = {name: argument for name, argument in new.items() if name not in old}
    if gone and come:
        from seatrial._drift.renames import renamed_arguments

        for before, after in renamed_arguments(gone, come).items():
            message, path = f"argument {before} is now called {after}", ("arguments", before)
            yield pair.change(
                ARGUMENT_RENAMED, message, path, ("arguments", after), path=path, before=before, after=after
            )
            del gone[before], come[after]
    for name in sorted(gone):
        path = ("arguments", name)
        yield pair.change(ARGUMENT_REMOVED, f"argument {name} removed", path, path=path)
    for name in sorted(come):
        path = ("arguments", name)
        if come[name].get("required"):
            yield pair.change(ARGUMENT_REQUIRED, f"new required argument {name}", path, path=path)
        else:
            yield pair.change(ARGUMENT_ADDED, f"new optional argument {name}", path, path=path)
    for name in sorted(old.keys() & new.keys()):
        yield from _argument_changes(pair, name, old[name], new[name])
    yield from common_changes(pair, PROMPT, {"arguments"})


def _argument_changes(pair: Pair, name: str, old: JsonObject, new: JsonObject) -> Iterator[Change]:
    path = ("arguments", name)
    if bool(old.get("required")) != bool(new.get("required")):
        rule, state = (ARGUMENT_REQUIRED, "required") if new.get("required") else (ARGUMENT_OPTIONAL, "optional")
        yield pair.change(rule, f"argument {name} is now {state}", (*path, "required"), path=path)
    for field, rule in (("description", PROMPT.description), ("title", PROMPT.title)):
        if pair.uncompared.isdisjoint((field, f"arguments.{field}")):
            what = f"{field} of argument {name}"
            yield from text_change(pair, rule, what, old.get(field), new.get(field), (*path, field), path=path)
    yield from field_changes(pair, PROMPT.field, old, new, known=_ARGUMENT_FIELDS, within=path)
