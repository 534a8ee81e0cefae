"""The rules for the fields of a thing: each must be read as it was written."""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._behaviour.fuzz.actions import gets_one, replaces
from seatrial._behaviour.fuzz.effect import Effect, View
from seatrial._behaviour.fuzz.proofs import Step
from seatrial._behaviour.fuzz.values import FILLER
from seatrial._calls.answers import content_of, text_of
from seatrial._calls.model import Result
from seatrial._calls.names import words_of
from seatrial._calls.parameters import Parameter, Role
from seatrial._core.findings import Severity
from seatrial._core.json_values import ABSENT, Json, one_line, strings_in
from seatrial._core.rules import Evidence, rule

_ALTERS_TEXT = (
    r"(?i)sanitis|sanitiz|normali[sz]|truncat|escap|render|convert|slugif|lower-?case|upper-?case|strip|preview"
)
_SHOWS_A_PART = r"(?i)truncat|preview|snippet|excerpt|summar|first \d+|shorten"
_KEEPS_AT_NOTHING = r"(?i)empty|blank|\b(?:0|zero)\b"
_A_STEP = r"(?i)\b(?:delta|by|amount|increment|increase|decrease|offset|adjust|add)\b"
_REPLACES_ALL = r"(?i)replac|overwrit|omitted\b.{0,40}\b(?:clear|reset|remov)|\bPUT\b"


@rule(
    "state.text-changed",
    Severity.WARNING,
    on=Effect,
    why="The text that is read back is not the text that was written, and nothing says so.",
    fix="Store text as it arrives, in UTF-8, and escape it only where it is shown. Refuse what is too long.",
)
def text_changed(effect: Effect) -> Iterator[Evidence]:
    yield from _keeps_the_old_end(effect)
    signature = effect.subject.signature
    for parameter in signature.parameters if effect.result.succeeded else ():
        sent = parameter.item_in(effect.result.case.arguments)
        if not isinstance(sent, str) or " " not in sent or not (tokens := effect.tokens.found_in(sent)):
            continue
        views = [view for view in effect.views if view.after.succeeded and not view.records_use]
        is_kept = any(_holds(content_of(view.after.reply), sent) for view in views)
        if is_kept or re.search(_ALTERS_TEXT, f"{parameter.description} {signature.description}"):
            continue
        for view in sorted(views, key=lambda view: not view.is_of_the_thing):
            if assertion := _altered(effect, view, parameter, sent, min(tokens)):
                steps = Step(effect.result), Step(view.after, None, (assertion,))
                message = f"stores the {parameter.label}, and {view.subject.name} gives it back changed"
                yield effect.fault(message, *steps)
                break


def _keeps_the_old_end(effect: Effect) -> Iterator[Evidence]:
    """A short text stands right before the rest of a long one that began there, as when a file is not truncated."""
    for view in (view for view in effect.getters if view.before and effect.result.succeeded):
        assert view.before is not None
        was, now = text_of(view.before.reply), text_of(view.after.reply)
        lost = {token for token in effect.tokens.found_in(was) if f"{token}{FILLER}" in was and token not in now}
        is_sent = FILLER in effect.result.case.key
        if lost and not is_sent and now.count(FILLER) >= was.count(FILLER) - 2:
            gone = {"condition": "not_contains", "value": FILLER * 2}
            message = f"leaves the end of the old text in what {view.subject.name} gives"
            yield effect.fault(message, Step(effect.result), Step(view.after, None, (gone,)))


def _holds(content: Json, text: str) -> bool:
    """In prose, the lines of a text may be indented, quoted or escaped."""
    if not isinstance(content, str):
        return any(text in held for _, held in strings_in(content))
    return all(line in content.replace("\\", "") or one_line(line)[1:-1] in content for line in text.splitlines())


def _altered(effect: Effect, view: View, parameter: Parameter, sent: str, token: str) -> Json:
    """The assertion that a view fails by showing the text otherwise, or None. A list may show only its start."""
    # Where no tool reads one thing, its list is the only way to the text.
    is_the_only = view in effect.lists and not effect.getters and not view.subject.signature.having(Role.TEXT)
    is_whole = (view in effect.getters or is_the_only) and not re.search(
        f"{_ALTERS_TEXT}|{_SHOWS_A_PART[4:]}", view.subject.signature.description
    )
    if isinstance(content := content_of(view.after.reply), str):
        is_cut = view not in effect.getters or re.search(rf"{token}[^\n]*(?:\.\.\.|\u2026)|(?i:truncated)", content)
        is_shown = re.search(rf"{token}(?![-_])", content)  # and not only as a slug
        return {"condition": "contains", "value": sent} if is_whole and is_shown and not is_cut else None
    for row in view.after.rows:
        for key, shown in row.fields.items():
            is_start = isinstance(shown, str) and sent.replace("\n", " ").startswith(shown.rstrip(".\u2026 "))
            is_preview = is_start and (not is_whole or shown.endswith(("...", "\u2026")) or "truncated" in row.fields)
            is_altered = isinstance(shown, str) and token in shown and not is_preview
            is_dropped = effect.is_creation and view in effect.getters and not row.table and shown in ("", None)
            if _is_field_of(key, parameter) and (is_altered or (is_dropped and token not in one_line(content))):
                return {"path": "$rows", "condition": "contains", "value": {key: sent}}
    return None


def _is_field_of(key: str, parameter: Parameter) -> bool:
    return words_of(key) == tuple(word for word in parameter.words if word != "new")


@rule(
    "state.update-lost",
    Severity.WARNING,
    on=Effect,
    why="The update reports success and changes nothing, so the agent tells the user of work that was not done.",
    fix="Write every field that was given, an empty one too, and commit before you reply.",
)
def update_lost(effect: Effect) -> Iterator[Evidence]:
    parameter = effect.changed
    if parameter is None or not effect.subject.is_reached_by(effect.result):
        return
    value = parameter.item_in(effect.result.case.arguments)
    known = effect.tokens.found_in(one_line([view.before.reply for view in effect.views if view.before]))
    tokens = effect.tokens.found_in(str(value)) - known
    if any(token in text_of(view.after.reply).lower() for view in effect.views for token in tokens):
        return
    words = f"{' '.join(parameter.words)} {parameter.description} {effect.subject.signature.description}"
    is_zero = type(value) in (int, float) and value == 0
    if ((value == "" or is_zero) and re.search(_KEEPS_AT_NOTHING, words)) or (is_zero and re.search(_A_STEP, words)):
        return
    for view in (view for view in effect.views if view.before and not view.records_use):
        assert view.before is not None
        is_own = view in effect.getters or view in effect.lists
        was, now = (_field_in(_own_row(effect, view, result), parameter) for result in (view.before, view.after))
        is_same_kind = not parameter.members or _plain(now) in map(_plain, parameter.members)
        is_still_old = is_own and now is not ABSENT and was == now and is_same_kind and not _shows(now, value)
        # The answer may have the field under another name, or none. Earlier values then tell that it shows it.
        is_shown = view.subject.name in effect.shown_in if is_zero else tokens and _shows_old(effect, view, parameter)
        if is_still_old or (is_shown and not any(effect.changed_views())):
            differs = {"path": "$response", "condition": "not_same_data", "value": view.before}
            steps = Step(view.before), Step(effect.result), Step(view.after, None, (differs,))
            if view.has_changed:  # as by a counter of edits
                key = next(key for key in _own_row(effect, view, view.after) if _is_field_of(key, parameter))
                steps = (
                    *steps[:2],
                    Step(view.after, None, ({"path": "$rows", "condition": "contains", "value": {key: value}},)),
                )
            message = f"reports success, and {view.subject.name} still gives the old {parameter.label}"
            yield effect.fault(message, *steps)
            return


def _shows_old(effect: Effect, view: View, parameter: Parameter) -> bool:
    """Whether it reads the thing, and has the text that an earlier call gave for this field."""
    old = effect.tokens.found_in(str([parameter.item_in(one.case.arguments) for one in effect.earlier]))
    return view in effect.getters and not old.isdisjoint(effect.tokens.found_in(text_of(view.after.reply)))


@rule(
    "state.other-field-lost",
    Severity.WARNING,
    on=Effect,
    why="An agent changes one field, as the schema invites it to, and the text of another is gone.",
    fix="Write only the fields that were given. If the tool replaces the whole thing, require them all, or say so.",
)
def other_field_lost(effect: Effect) -> Iterator[Evidence]:
    subject, arguments = effect.subject, effect.result.case.arguments
    if not (effect.changed and effect.result.succeeded) or replaces(subject):
        return
    for parameter in (one for one in subject.signature.parameters if one.value_in(arguments) is ABSENT):
        words = f"{subject.signature.description} {parameter.description}"
        for view in (*effect.getters, *effect.lists) if not re.search(_REPLACES_ALL, words) else ():
            was, now = (one and _own_row(effect, view, one) for one in (view.before, view.after))
            tokens = effect.tokens.found_in(str(_field_in(was or {}, parameter)))
            is_empty = now and _field_in(now, parameter) in (ABSENT, None, "", [])  # a derived field may well change
            if view.before and is_empty and tokens and min(tokens) not in text_of(view.after.reply).lower():
                kept = ({"condition": "matches", "value": f"(?i){min(tokens)}"},)
                steps = Step(view.before, None, kept), Step(effect.result), Step(view.after, None, kept)
                yield effect.fault(f"wipes the {parameter.label} when it is left out", *steps)
                return


def _own_row(effect: Effect, view: View, result: Result) -> dict[str, Json]:
    """The fields of the thing in one answer."""
    if gets_one(view.subject):
        rows = [row for row in result.rows if row.table in ("", "record*")]
        return {key: value for row in reversed(rows) for key, value in row.fields.items()}
    own = effect.rows_of_target(result)
    return own[0].fields if len(own) == 1 else {}


def _field_in(fields: dict[str, Json], parameter: Parameter) -> Json:
    return next((value for key, value in fields.items() if _is_field_of(key, parameter)), ABSENT)


def _plain(value: Json) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"(?<=\d)\.0+$", "", str(value))).lower()


def _shows(shown: Json, value: Json) -> bool:
    if isinstance(shown, list):
        return any(_shows(item, value) for item in shown)
    return (
        not shown if value == "" else _plain(value) == _plain(shown) or (isinstance(value, str) and value in str(shown))
    )
