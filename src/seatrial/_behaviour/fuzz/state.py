"""The rules for the life of a thing: what was made is there, what was deleted is not, and a failure changes nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._behaviour.fuzz.actions import Action, action_of, gets_one, names_needed, renamed_by, target_of
from seatrial._behaviour.fuzz.effect import Effect, View
from seatrial._behaviour.fuzz.proofs import Step
from seatrial._behaviour.fuzz.values import is_fresh
from seatrial._behaviour.probe.refusals import internal_error
from seatrial._calls.answers import text_of
from seatrial._calls.heuristics import stack_trace_in
from seatrial._calls.names import word_set
from seatrial._calls.paging import Page, position_of
from seatrial._calls.parameters import Role
from seatrial._calls.rows import main_list
from seatrial._core.findings import Severity
from seatrial._core.json_values import ABSENT
from seatrial._core.rules import Evidence, rule

_ROUND_SIZES = (5, 10, 20, 25, 30, 50, 100)  # a list of this length may have been cut
_UNRIPE = r"(?i)draft|pending|unpublished|private|hidden|queued|review|inactive|new"
_STATED_CAP = r"(?i)(?:at most|up to|first|max\w*|newest|latest) (\d{1,4})\b(?! (?:char|word|line))"
_SOME_ONLY = (
    r"(?i)\b(?:only(?! the first \d+ (?:char|word|line))|published|approved|archived|overdue|completed|closed|active"
    r"|pending|popular|featured|my)\b"
)
_KEEPS_IT = r"(?i)\b(?:trash|archiv\w+|soft|restor\w+|recycle|marks?|redirect\w*|alias\w*)\b"
_NOT_YET = r"(?i)\b(?:would|confirm\w*|dry.?run|preview|schedul\w+|queued)\b"
_NOTHING_DONE = r"(?i)\bnothing\b|\bno such\b|not found|n[o']t exist|\balready\b|(?:delet|remov)ed\W{1,3}(?:false|0)\b"
_GONE = word_set("deleted archived removed trashed inactive")


def _is_denied(view: View) -> bool:
    result = view.after
    return not result.is_lost and not view.subject.is_reached_by(result) and result.said.is_unknown


@rule(
    "state.created-unreadable",
    Severity.WARNING,
    on=Effect,
    why="An agent makes something, is told that it worked, and cannot get it with the id that it was given.",
    fix="Store and commit it before you reply, and return the id under which it was stored.",
)
def created_unreadable(effect: Effect) -> Iterator[Evidence]:
    getters = effect.getters
    if effect.is_creation and getters and all(map(_is_denied, getters)):
        view = getters[0]
        denial = {"condition": "not_matches", "value": "(?i)not (be )?found|does not exist|no such"}
        read = Step(view.after, "success", (denial,) if view.after.claims_success else ())
        yield effect.fault(
            f"makes a new {effect.thing} that {view.subject.name} does not find", Step(effect.result), read
        )


@rule(
    "state.created-unlisted",
    Severity.WARNING,
    on=Effect,
    why="An agent makes something, does not see it in the list, and makes it again.",
    fix="Store and commit it before you reply, and make the list's query and cache include it.",
)
def created_unlisted(effect: Effect) -> Iterator[Evidence]:
    getters, lists = effect.getters, effect.lists
    if not effect.is_creation or (getters and all(map(_is_denied, getters))) or any(view.has_changed for view in lists):
        return
    if getters and any(view.before and view.before.has_data for view in getters):
        return  # it was there before
    if any(view.is_a_list and view.has_changed and _shows_what_was_made(view, effect) for view in effect.views):
        return  # it is another kind of thing than the tool's name says
    for view in (view for view in lists if _is_the_whole_list(view, effect)):
        assert view.before is not None
        differs = {"path": "$response", "condition": "not_same_data", "value": view.before}
        steps = Step(view.before), Step(effect.result), Step(view.after, None, (differs,))
        yield effect.fault(f"makes a new {effect.thing} that {view.subject.name} does not list", *steps)
        return


def _shows_what_was_made(view: View, effect: Effect) -> bool:
    made, listed = (
        {str(row.fields[key]) for row in rows for key in row.identifiers()[:1]}
        for rows in (effect.result.rows[:3], main_list(view.after.rows))
    )
    assert view.before is not None
    is_new = any(one not in text_of(view.before.reply) for one in made & listed)
    return is_new and not _is_a_search(view)


def _is_a_search(view: View) -> bool:
    return any(one.is_required for one in view.subject.signature.having(Role.TEXT, Role.CODE))


def _is_the_whole_list(view: View, effect: Effect) -> bool:
    """Whether the list would have to show a new thing: it is not cut, searched, or kept to some of them."""
    page, signature, position = Page(view.after), view.subject.signature, position_of(view.subject)
    has_more = page.has_more or (position and page.fields.get(page.next_field(position.role)))
    cap = min(map(int, re.findall(_STATED_CAP, signature.description)), default=0)
    may_be_cut = len(page.rows) >= cap if cap else len(page.rows) in _ROUND_SIZES
    is_plain = set(signature.entity[:-1]) <= set(effect.subject.signature.entity) and not re.search(
        _SOME_ONLY, signature.description
    )
    is_list = bool(page.rows) or not view.after.has_data
    made = effect.result.rows[0].fields if effect.result.rows else {}
    for key in made.keys() & {"status", "state"}:  # a draft need not be listed beside what is published
        shown = [row.fields[key] for row in page.rows if key in row.fields]
        if made[key] not in shown and (shown or re.search(_UNRIPE, str(made[key]))):
            return False
    is_part = has_more or may_be_cut or _is_a_search(view) or _is_filtered(view, effect)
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
    "state.deleted-remains",
    Severity.WARNING,
    on=Effect,
    why="The delete reports success, and the data can still be read.",
    fix="Delete it from every table, index and cache, and leave deleted rows out of every query.",
)
def deleted_remains(effect: Effect) -> Iterator[Evidence]:
    subject, result = effect.subject, effect.result
    words = f"{subject.signature.description} {text_of(result.reply)[:300]}"
    # Any name but a fresh one may be another spelling of the old.
    is_renamed = renamed_by(subject) and any(is_fresh(result.case, one) for one in names_needed(subject))
    takes_away = is_renamed or (action_of(subject) is Action.DELETE and target_of(subject))
    if not (takes_away and subject.is_reached_by(result)) or re.search(_NOT_YET, words):
        return
    if re.search(_NOTHING_DONE, text_of(result.reply)[:300]):
        return
    for view in (*effect.getters, *filter(effect.is_in_scope, effect.lists)):
        # What is kept may be shown, except by a list that has a switch for that.
        hides_it = _hides_what_is_gone(view)
        if view.before is None or not view.before.has_data or (re.search(_KEEPS_IT, words) and not hides_it):
            continue
        was, now = ([row.fields for row in effect.rows_of_target(one)] for one in (view.before, view.after))
        if not view.has_changed and (gets_one(view.subject) or was):
            assertion = {"path": "$response", "condition": "not_same_data", "value": view.before}
        elif was and now and (was == now or hides_it) and not gets_one(view.subject):
            names = effect.name_in(effect.rows_of_target(view.after)[0])
            assertion = {"path": "$rows", "condition": "not_contains", "value": names}
        else:
            continue
        steps = Step(view.before), Step(result), Step(view.after, "either", (assertion,))
        what = f"the {effect.thing}" if action_of(subject) is Action.DELETE else "it under its old name"
        yield effect.fault(f"reports success, and {view.subject.name} still gives {what}", *steps)
        return


def _hides_what_is_gone(view: View) -> bool:
    """Whether it is a list with a switch such as `include_archived`, which is off."""
    switches = (one for one in view.subject.signature.having(Role.CHOICE) if not _GONE.isdisjoint(one.words))
    return view.is_a_list and any(
        one.words[0] in ("include", "show", "with")
        and one.default is not True
        and one.value_in(view.after.case.arguments) in (ABSENT, False)
        for one in switches
    )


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
