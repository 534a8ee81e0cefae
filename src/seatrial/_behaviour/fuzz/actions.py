"""Which tools create, read, list, update and delete the same thing, as far as their names and hints tell."""

from __future__ import annotations

import re
from collections.abc import Collection
from enum import IntEnum, auto

from seatrial._calls.model import Result
from seatrial._calls.names import CREATING_VERBS, DELETING_VERBS, NAMING, UPDATING_VERBS, verb_of, word_set, words_of
from seatrial._calls.parameters import NAMING_ROLES, Parameter, Role
from seatrial._calls.permissions import is_read_only, surely_reads
from seatrial._calls.planner import Subject

_LISTING_VERBS = word_set("list search find browse query")
_RECORDS_OF_USE = word_set("history activity audit event log trash recent stat statistic usage metric health")
_OF_THE_SERVER = (("server", "info"), ("server", "status"), ("server", "state"))
_REPLACING_VERBS = word_set("write overwrite replace upsert")


class Action(IntEnum):
    """In the order in which to call them, so that there is something to work on until the end."""

    READ = auto()
    CREATE = auto()
    OTHER = auto()
    UPDATE = auto()
    DELETE = auto()


def action_of(subject: Subject) -> Action:
    if subject.kind != "tool" or is_read_only(subject.item) or surely_reads(subject.item):
        return Action.READ
    if words_of(subject.name)[:1] == ("recall",) and thing_of(subject) == "memory":
        return Action.READ
    verb = verb_of(subject.name)
    if replaces(subject):
        return Action.UPDATE
    verbs = {Action.CREATE: CREATING_VERBS, Action.UPDATE: UPDATING_VERBS, Action.DELETE: DELETING_VERBS}
    return next((action for action, own in verbs.items() if verb in own), Action.OTHER)


def calling_order(subject: Subject) -> tuple[int, int]:
    """Make a holder before what it holds, and delete it after."""
    action, depth = action_of(subject), len(names_needed(subject))
    is_late = action is Action.DELETE or verb_of(subject.name) in ("move", "rename")
    return (Action.DELETE, -depth) if is_late else (action, depth)


def gives_new_id(subject: Subject, result: Result) -> bool:
    """Whether a call named nothing that existed and was answered with an id, as by `start_session`."""
    origins = (result.case.origins.get(one.path) for one in names_needed(subject))
    has_id = any(words_of(key)[-1:] == ("id",) for row in result.rows[:1] for key in row.fields)
    return has_id and not any(origin and origin.is_learned and not origin.is_guess for origin in origins)


def names_needed(subject: Subject) -> list[Parameter]:
    return [one for one in subject.signature.having(*NAMING_ROLES) if one.is_always_required]


def thing_of(subject: Subject) -> str:
    """What a tool is about, in one word."""
    return "".join(subject.signature.entity[-1:])


def target_of(subject: Subject) -> Parameter | None:
    """The parameter that names the very thing that the tool is about, and not its holder."""
    if old_name := renamed_by(subject):
        return old_name
    thing, names = thing_of(subject), names_needed(subject)
    own = [one for one in names if "".join(one.entity[-1:]) == thing and "new" not in one.words]
    if any(thing in one.words for one in subject.signature.parameters):  # then a bare path names its holder
        own = [one for one in own if one.role is Role.NAME or thing in one.words]
    files = [one for one in names if one.role is Role.PATH and (len(names) == 1 or "filename" in one.words)]
    is_about_files = thing in word_set("file attachment document note page")
    # The domain may have a word of its own for the id, as in `get_item(sku)`.
    old = [one for one in names if "new" not in one.words]
    plural = rf"(?i){re.escape(thing[:-1])}(?:\w?|ie)s(?![a-z])"
    is_singular = thing.endswith("s") or not re.search(plural, subject.name)
    keys = [one for one in old if one.role is Role.NAME and NAMING.isdisjoint(one.words)]
    is_about_one = len(old) == 1 and is_singular and action_of(subject) in (Action.READ, Action.DELETE)
    found = [*(one for one in own if one.role is Role.NAME or len(names) == 1), *files * is_about_files]
    return next(iter(found or keys * is_about_one), None)


def replaces(subject: Subject) -> bool:
    """Whether its name says that it puts a whole thing in the place of any that is there."""
    return verb_of(subject.name) in _REPLACING_VERBS or words_of(subject.name)[:1] in (("remember",), ("memorize",))


def copies(subject: Subject) -> bool:
    return not {"copy", "duplicate", "clone"}.isdisjoint(words_of(subject.name))


def renamed_by(subject: Subject) -> Parameter | None:
    """The parameter whose value stops naming anything, as `sku` does beside `new_sku`."""
    names = names_needed(subject) if verb_of(subject.name) in ("rename", "move") else []
    new = {tuple(word for word in one.words if word != "new") for one in names if "new" in one.words}
    has_destination = any(
        "".join(one.words[:1]) in ("destination", "dest", "dst") for one in names if one.role is Role.PATH
    )
    for one in names:
        is_old = "new" not in one.words and tuple(word for word in one.words if word != "old") in new
        if is_old or (has_destination and "".join(one.words[:1]) in ("source", "src")):
            return one
    return None


def records_of_use(tools: Collection[str]) -> set[str]:
    """The tools that tell of what was done. Where a tool makes events, though, a list of events is data."""
    made = {word for name in tools if verb_of(name) in CREATING_VERBS | UPDATING_VERBS for word in words_of(name)}
    words = _RECORDS_OF_USE - made
    return {name for name in tools if not words.isdisjoint(words_of(name)) or words_of(name)[-2:] in _OF_THE_SERVER}


def gets_one(subject: Subject) -> bool:
    """Whether it reads one thing by its name."""
    is_reader = action_of(subject) is Action.READ and verb_of(subject.name) not in _LISTING_VERBS
    return is_reader and target_of(subject) is not None
