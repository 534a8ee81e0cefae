"""The rules for chains of calls: what was written must be what is read."""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._behaviour.fuzz.actions import Action, action_of, gets_one, target_of, thing_of
from seatrial._behaviour.fuzz.effect import Effect, View
from seatrial._behaviour.fuzz.proofs import Step
from seatrial._behaviour.probe.refusals import internal_error
from seatrial._calls.answers import content_of, text_of
from seatrial._calls.heuristics import stack_trace_in
from seatrial._calls.model import Result
from seatrial._calls.names import words_of
from seatrial._calls.paging import Page, position_of
from seatrial._calls.parameters import Parameter, Role
from seatrial._calls.rows import Row, main_list
from seatrial._core.findings import Severity
from seatrial._core.json_values import ABSENT, Json, one_line, strings_in
from seatrial._core.rules import Evidence, rule

_ROUND_SIZES = (5, 10, 20, 25, 30, 50, 100)  # a list of this length may have been cut
_SOME_ONLY = r"(?i)\b(?:only|published|approved|archived|overdue|completed|closed|active|pending|popular|featured|my)\b"
_ALTERS_TEXT = (
    r"(?i)sanitis|sanitiz|normali[sz]|truncat|escap|render|convert|slugif|lower-?case|upper-?case|strip|preview"
)
_KEEPS_IT = (
    r"(?i)\b(?:trash|archiv\w+|soft|restor\w+|recycle|marks?|would|confirm\w*|dry.?run|preview|schedul\w+|queued)\b"
)


def _is_denied(view: View) -> bool:
    result = view.after
    return not result.is_lost and not view.subject.is_reached_by(result) and result.said.is_unknown


def _getters(effect: Effect) -> list[View]:
    return [view for view in effect.views if view.is_of_the_thing and gets_one(view.subject)]


def _lists(effect: Effect) -> Iterator[View]:
    """The lists of the same kind of thing."""
    for view in effect.views:
        is_list = view.before and view.before.succeeded and view.after.succeeded and not gets_one(view.subject)
        if is_list and thing_of(view.subject) == effect.thing and not view.records_use:
            yield view


@rule(
    "state.created-unreadable",
    Severity.WARNING,
    on=Effect,
    why="An agent makes something, is told that it worked, and cannot get it with the id that it was given.",
    fix="Store and commit it before you reply, and return the id under which it was stored.",
)
def created_unreadable(effect: Effect) -> Iterator[Evidence]:
    getters = _getters(effect)
    if effect.is_creation and getters and all(map(_is_denied, getters)):
        view = getters[0]
        denial = {"condition": "not_matches", "value": "(?i)not (be )?found|does not exist|no such"}
        read = Step(view.after, "success", (denial,) if view.after.claims_success else ())
        yield effect.fault(f"makes a {effect.thing} that {view.subject.name} does not find", Step(effect.result), read)


@rule(
    "state.created-unlisted",
    Severity.WARNING,
    on=Effect,
    why="An agent makes something, does not see it in the list, and makes it again.",
    fix="Store and commit it before you reply, and make the list's query and cache include it.",
)
def created_unlisted(effect: Effect) -> Iterator[Evidence]:
    getters, lists = _getters(effect), list(_lists(effect))
    if not effect.is_creation or (getters and all(map(_is_denied, getters))) or any(view.has_changed for view in lists):
        return
    if getters and any(view.before and view.before.has_data for view in getters):
        return  # it was there before
    for view in (view for view in lists if _is_the_whole_list(view, effect)):
        assert view.before is not None
        differs = {"path": "$response", "condition": "not_same_data", "value": view.before}
        steps = Step(view.before), Step(effect.result), Step(view.after, None, (differs,))
        yield effect.fault(f"makes a {effect.thing} that {view.subject.name} does not list", *steps)
        return


def _is_the_whole_list(view: View, effect: Effect) -> bool:
    """Whether the list would have to show a new thing: it is not cut, searched, or kept to some of them."""
    page, signature, position = Page(view.after), view.subject.signature, position_of(view.subject)
    has_more = page.has_more or (position and page.fields.get(page.next_field(position.role)))
    is_search = any(one.is_required for one in signature.having(Role.TEXT, Role.CODE))
    is_plain = set(signature.entity[:-1]) <= set(effect.subject.signature.entity) and not re.search(
        _SOME_ONLY, signature.description
    )
    is_list = bool(page.rows) or not view.after.has_data
    made = next((row for row in effect.result.rows), None)
    for key in ("status", "state") if made else ():  # a draft need not be listed beside what is published
        assert made is not None
        if key in made.fields and made.fields[key] not in [row.fields.get(key) for row in page.rows]:
            return False
    is_part = has_more or is_search or _is_filtered(view, effect) or len(page.rows) in _ROUND_SIZES
    return is_list and is_plain and not is_part


def _is_filtered(view: View, effect: Effect) -> bool:
    """Whether the list was asked for with a value that the new thing does not have, such as another category."""
    own = effect.result.case.arguments | (effect.result.rows[0].fields if effect.result.rows else {})
    return any(
        one.item_in(view.after.case.arguments) not in (ABSENT, *own.values())
        for one in view.subject.signature.parameters
        if one.role is not Role.SIZE and (not one.is_required or one.name in own)
    )


@rule(
    "state.text-changed",
    Severity.WARNING,
    on=Effect,
    why="The text that is read back is not the text that was written, and nothing says so.",
    fix="Store text as it arrives, in UTF-8, and escape it only where it is shown. Refuse what is too long.",
)
def text_changed(effect: Effect) -> Iterator[Evidence]:
    signature = effect.subject.signature
    for parameter in signature.having(Role.TEXT) if effect.result.succeeded else ():
        sent = parameter.item_in(effect.result.case.arguments)
        if not isinstance(sent, str) or " " not in sent or not (tokens := effect.tokens.found_in(sent)):
            continue
        views = [view for view in effect.views if view.after.succeeded and not view.records_use]
        is_kept = any(_holds(content_of(view.after.reply), sent) for view in views)
        if is_kept or re.search(_ALTERS_TEXT, f"{parameter.description} {signature.description}"):
            continue
        for view in sorted(views, key=lambda view: not view.is_of_the_thing):
            if assertion := _altered(view, parameter, sent, min(tokens)):
                steps = Step(effect.result), Step(view.after, None, (assertion,))
                message = f"stores a {parameter.label} that {view.subject.name} gives back changed"
                yield effect.fault(message, *steps)
                break


def _holds(content: Json, text: str) -> bool:
    """In prose, the lines of a text may be indented, quoted or escaped."""
    if not isinstance(content, str):
        return any(text in held for _, held in strings_in(content))
    return all(line in content.replace("\\", "") or one_line(line)[1:-1] in content for line in text.splitlines())


def _altered(view: View, parameter: Parameter, sent: str, token: str) -> Json:
    """The assertion that a view fails by showing the text otherwise, or None. A list may show only its start."""
    is_whole = (
        view.is_of_the_thing
        and gets_one(view.subject)
        and not re.search(_ALTERS_TEXT, view.subject.signature.description)
    )
    if isinstance(content := content_of(view.after.reply), str):
        is_preview = re.search(rf"{token}[^\n]*(?:\.\.\.|\u2026)", content)
        is_shown = re.search(rf"{token}(?![-_])", content)  # and not only as a slug
        return {"condition": "contains", "value": sent} if is_whole and is_shown and not is_preview else None
    for row in view.after.rows:
        for key, shown in row.fields.items():
            is_start = isinstance(shown, str) and sent.replace("\n", " ").startswith(shown.rstrip(".\u2026 "))
            if (
                isinstance(shown, str)
                and token in shown
                and _is_field_of(key, parameter)
                and (is_whole or not is_start)
            ):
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
    tokens = effect.tokens.found_in(str(value))
    if any(token in text_of(view.after.reply).lower() for view in effect.views for token in tokens):
        return
    if value == "" and re.search(r"(?i)empty|blank", f"{parameter.description} {effect.subject.signature.description}"):
        return
    for view in (view for view in (*_getters(effect), *_lists(effect)) if view.before):
        assert view.before is not None
        was, now = (_field_in(_own_row(effect, view, result), parameter) for result in (view.before, view.after))
        is_same_kind = not parameter.members or _plain(now) in map(_plain, parameter.members)
        if now is not ABSENT and was == now and is_same_kind and not _shows(now, value):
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


def _own_row(effect: Effect, view: View, result: Result) -> dict[str, Json]:
    """The fields of the thing in one answer."""
    if gets_one(view.subject):
        rows = [row for row in result.rows if row.table in ("", "record*")]
        return {key: value for row in reversed(rows) for key, value in row.fields.items()}
    own = _rows_of_target(effect, result)
    return own[0].fields if len(own) == 1 else {}


def _rows_of_target(effect: Effect, result: Result) -> list[Row]:
    target = target_of(effect.subject)
    name = str(target.item_in(effect.result.case.arguments)) if target else None
    most = 1 if target and target.words[-1] == "id" else 2  # another thing's name may spell this one's id
    rows = main_list(result.rows)
    return [row for row in rows if any(str(row.fields[key]) == name for key in row.identifiers()[:most])]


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


@rule(
    "state.deleted-remains",
    Severity.WARNING,
    on=Effect,
    why="The delete reports success, and the data can still be read.",
    fix="Delete it from every table, index and cache, and leave deleted rows out of every query.",
)
def deleted_remains(effect: Effect) -> Iterator[Evidence]:
    subject, result = effect.subject, effect.result
    is_done = action_of(subject) is Action.DELETE and subject.is_reached_by(result) and target_of(subject)
    if not is_done or re.search(_KEEPS_IT, f"{subject.signature.description} {text_of(result.reply)[:300]}"):
        return
    for view in (*_getters(effect), *_lists(effect)):
        if view.before is None or not view.before.has_data:
            continue
        was, now = ([row.fields for row in _rows_of_target(effect, one)] for one in (view.before, view.after))
        if not view.has_changed and (gets_one(view.subject) or was):
            assertion = {"path": "$response", "condition": "not_same_data", "value": view.before}
        elif was and was == now and not gets_one(view.subject):
            assertion = {"path": "$rows", "condition": "not_contains", "value": was[0]}
        else:
            continue
        steps = Step(view.before), Step(result), Step(view.after, "either", (assertion,))
        yield effect.fault(f"reports success, and {view.subject.name} still gives the {effect.thing}", *steps)
        return


@rule(
    "state.use-after-delete",
    Severity.WARNING,
    on=Effect,
    why="Agents retry, and keep ids from earlier in a conversation. They get an exception's text, or lose the server.",
    fix="Check that the thing exists, and refuse with isError and a reason if it does not.",
)
def use_after_delete(effect: Effect) -> Iterator[Evidence]:
    result, delete = effect.result, effect.follows_delete
    has_trace = result.failed and stack_trace_in(result.reply)
    if delete and (result.is_lost or has_trace or (result.failed and result.said.is_defect)):
        free_of = "" if result.is_lost else "response.stack-trace" if has_trace else internal_error.id
        what = "a second delete" if delete.case.name == result.case.name else f"what {delete.case.name} has deleted"
        found = effect.fault(f"fails inside on {what}", Step(delete), Step(result, "either", free_of=free_of))
        yield found._replace(severity=Severity.BREAKING if result.is_lost else None)


@rule(
    "state.failed-call-wrote",
    Severity.WARNING,
    on=Effect,
    why="An agent takes an error to mean that nothing happened. It tries again, on top of half a change.",
    fix="Check everything before the first write, or do the writes in one transaction.",
)
def failed_call_wrote(effect: Effect) -> Iterator[Evidence]:
    if (
        effect.result.failed
        and action_of(effect.subject) is not Action.READ
        and (view := next(effect.changed_views(), None))
    ):
        setup = (Step(effect.follows_delete),) if effect.follows_delete else ()
        failing = Step(effect.result, "error" if not effect.result.claims_success else "either")
        yield effect.fault(
            f"fails, and yet changes what {view.subject.name} gives", *setup, *effect.shown_by(view, failing)
        )
