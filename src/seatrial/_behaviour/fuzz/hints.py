"""The rules that hold a tool to its hints. Hosts skip the user's confirmation, and retry, on the word of these."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from seatrial._behaviour.fuzz.actions import Action, action_of, copies, gets_one, replaces
from seatrial._behaviour.fuzz.effect import Effect, View
from seatrial._behaviour.fuzz.proofs import Step
from seatrial._calls.names import verb_of
from seatrial._calls.parameters import Role
from seatrial._calls.permissions import hints_of, is_read_only
from seatrial._calls.rows import main_list
from seatrial._core.findings import Severity
from seatrial._core.json_values import one_line
from seatrial._core.rules import Evidence, rule

_SPEC = "2025-11-25/schema#toolannotations"
_KEEPS_IT = r"(?i)\b(?:trash|archiv\w+|soft|restor\w+|recycle|revers\w+|undo\w*|renames?|moves?)\b"
_SHORT_LIST = 5  # a longer one that gains a row may have pushed another off its end


@rule(
    "effects.read-only-writes",
    Severity.WARNING,
    on=Effect,
    why="Hosts run a tool that is marked read-only without asking the user. This one changes the user's data.",
    fix="Take the write out, or set readOnlyHint to false.",
    spec=_SPEC,
)
def read_only_writes(effect: Effect) -> Iterator[Evidence]:
    if not is_read_only(effect.subject.item):
        return
    # To open a file adds it to what the server has open, and that is not the user's data.
    opens_file = verb_of(effect.subject.name) in ("open", "load") and effect.subject.signature.having(Role.PATH)
    for view in () if opens_file else effect.changed_views():
        calls = (Step(one, "either", promised_by="readOnlyHint", is_needed=False) for one in effect.other_calls)
        yield effect.fault(
            f"is marked read-only, and changes what {view.subject.name} gives", *effect.shown_by(view, *calls)
        )
    for path, how in effect.files.items():
        step = Step(effect.result, "either", untouched=(path,), promised_by="readOnlyHint")
        yield effect.fault(f"is marked read-only, and has {how} the file {os.path.basename(path)}", step)


@rule(
    "effects.not-idempotent",
    Severity.WARNING,
    on=Effect,
    why="Hosts and agents repeat an idempotent call after a timeout. This one does its work again.",
    fix="Make a second call with the same arguments change nothing, or set idempotentHint to false.",
    spec=_SPEC,
)
def not_idempotent(effect: Effect) -> Iterator[Evidence]:
    is_marked = hints_of(effect.subject.item).get("idempotentHint") is True
    if is_marked and effect.repeats and effect.result.succeeded and (view := next(effect.changed_views(), None)):
        steps = effect.shown_by(view, Step(effect.result, "either", promised_by="idempotentHint"))
        message = f"is marked idempotent, and the same call again changes what {view.subject.name} gives"
        yield effect.fault(message, Step(effect.repeats), *steps)


@rule(
    "effects.destroys",
    Severity.WARNING,
    on=Effect,
    why="`destructiveHint: false` promises that a tool only adds, so hosts ask the user less. This one removes data.",
    fix="Keep what is there, or refuse the call. If the tool is meant to replace data, set destructiveHint to true.",
    spec=_SPEC,
)
def destroys(effect: Effect) -> Iterator[Evidence]:
    subject = effect.subject
    is_marked = hints_of(subject.item).get("destructiveHint") is False and action_of(subject) is not Action.READ
    if not (is_marked and effect.result.succeeded) or re.search(
        _KEEPS_IT, f"{subject.name.replace('_', ' ')} {subject.signature.description}"
    ):
        return
    # To change a field is the stated job of an update, and other tools may only move things out of a list's sight.
    only_adds = action_of(subject) in (Action.CREATE, Action.DELETE) or replaces(subject) or copies(subject)
    left = effect.tokens.found_in(one_line([view.after.reply for view in effect.views if not view.records_use]))
    call = Step(effect.result, "either", promised_by="destructiveHint")
    for view in effect.views:
        if view.before is None or not view.before.has_data or view.after.is_lost or view.records_use:
            continue
        lost = sorted(effect.tokens.found_in(one_line(view.before.reply)) - left)
        if only_adds and lost and not _may_have_moved_on(view):
            kept = {"condition": "matches", "value": f"(?i){lost[0]}"}
            steps = Step(view.before, None, (kept,)), call, Step(view.after, "either", (kept,))
        elif gets_one(view.subject) and view.after.failed and view.after.said.is_unknown:
            steps = Step(view.before), call, Step(view.after, "success")
        else:
            continue
        yield effect.fault(f"is marked as not destructive, and removes data that {view.subject.name} gave", *steps)
        return


def _may_have_moved_on(view: View) -> bool:
    """Whether it shows only the newest things, or one page of them."""
    assert view.before is not None
    was, now = (len(main_list(result.rows)) for result in (view.before, view.after))
    is_of_now = re.search(r"(?i)current|latest|last|active|selected|diff|status", view.subject.name)
    return bool(is_of_now) or (not gets_one(view.subject) and was == now >= _SHORT_LIST and was % 5 == 0)
