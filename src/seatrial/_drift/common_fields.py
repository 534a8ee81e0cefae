"""The fields that servers, tools, prompts and resources all have, and those that seatrial does not know."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from seatrial._core.findings import Severity
from seatrial._core.json_values import Json, JsonObject, same_json
from seatrial._core.rules import Rule, register
from seatrial._drift.apps import listed_policy_changes, without_policy
from seatrial._drift.change import Change, Pair, Path, as_object, how_changed
from seatrial._drift.deprecation import announces
from seatrial._snapshot.order import sorted_values

COMMON = frozenset({"name", "title", "description", "icons", "_meta"})
# `_meta` is free for build ids and the like, but hosts act on these keys: they tie a tool to its user interface.
_BINDING_META = ("ui", "ui/resourceUri", "openai/outputTemplate")


class CommonRules(NamedTuple):
    description: Rule
    title: Rule
    icons: Rule
    field: Rule


def _rules_of(family: str) -> CommonRules:
    return CommonRules(
        register(
            f"{family}.description",
            Severity.WARNING,
            why="A description is an instruction to the model, so new wording can change what it does.",
            fix="Read the new wording, and accept it if it is meant.",
        ),
        register(
            f"{family}.title",
            Severity.INFO,
            why="People know it by its title in their client.",
            fix="Accept the change if it is meant.",
        ),
        register(
            f"{family}.icons",
            Severity.INFO,
            why="Clients show icons, and may fetch them from the address given.",
            fix="Accept the change if it is meant.",
        ),
        register(
            f"{family}.field",
            Severity.INFO,
            why="A field changed that seatrial has no rule for. Some client may read it.",
            fix="Check whether your clients read the field, and accept the change if it is meant.",
        ),
    )


SERVER = _rules_of("server")
TOOL = _rules_of("tool")
PROMPT = _rules_of("prompt")
RESOURCE = _rules_of("resource")


def text_change(
    pair: Pair, rule: Rule, what: str, old: Json, new: Json, *places: Path, path: Path = ()
) -> Iterator[Change]:
    """The change in a text, if any. An empty text is the same as none."""
    old, new = ("" if text is None else text for text in (old, new))
    if not same_json(old, new):
        spacing = isinstance(old, str) and isinstance(new, str) and old.split() == new.split()
        how = "changed in white space only" if spacing else how_changed(old, new)
        if rule.id.endswith(".description") and announces(old, new):
            how = "now says that it is deprecated"
        yield pair.change(rule, f"{what} {how}", *places, path=path, before=old, after=new)


def common_changes(pair: Pair, rules: CommonRules, known: Set[str], *, titles: bool = True) -> Iterator[Change]:
    """The changes in the common fields and in unknown ones. `known` names the other fields that the caller compares."""
    yield from text_change(pair, rules.description, "description", *pair.values("description"), ("description",))
    if titles:
        yield from text_change(pair, rules.title, "title", *pair.values("title"), ("title",))
    old, new = (sorted_values(icons) if isinstance(icons, list) else icons for icons in pair.values("icons"))
    if not same_json(old or None, new or None):
        yield pair.change(rules.icons, f"icons {how_changed(old, new)}", ("icons",))
    yield from listed_policy_changes(pair)
    old, new = (without_policy(binding_meta(meta)) for meta in pair.values("_meta"))
    yield from field_changes(pair, rules.field, old, new, within=("_meta",))
    yield from field_changes(pair, rules.field, pair.old, pair.new, known=COMMON | known)


def field_changes(
    pair: Pair, rule: Rule, old: JsonObject, new: JsonObject, *, known: Set[str] = frozenset(), within: Path = ()
) -> Iterator[Change]:
    if "other" in pair.uncompared:
        return
    for key in sorted((old.keys() | new.keys()) - known):
        before, after, path = old.get(key), new.get(key), (*within, key)
        if not same_json(before, after):
            message = f"{'.'.join(path)} {how_changed(before, after)}"
            yield pair.change(rule, message, path, path=path, before=before, after=after)


def binding_meta(meta: Json) -> JsonObject:
    return {key: value for key, value in as_object(meta).items() if key in _BINDING_META}


def free_meta_differs(pair: Pair) -> bool:
    old, new = (
        {key: value for key, value in as_object(meta).items() if key not in _BINDING_META}
        for meta in pair.values("_meta")
    )
    return not same_json(old, new)
