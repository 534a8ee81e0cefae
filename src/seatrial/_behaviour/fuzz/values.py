"""Values for tools that write: fresh names and texts, beside what the pool has learned."""

from __future__ import annotations

import os
import re
import string
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from seatrial._behaviour.fuzz.actions import Action, action_of, gets_one, names_needed, target_of, thing_of
from seatrial._behaviour.probe.prober import Probe
from seatrial._calls.model import PROVEN, Case, Origin, Source
from seatrial._calls.names import NAMING, word_set
from seatrial._calls.parameters import NAMING_ROLES, Parameter, Role
from seatrial._calls.planner import Subject
from seatrial._calls.reach import Values
from seatrial._core.files import is_on_other_share
from seatrial._core.json_values import Json, map_strings

_NEW_NAME_FIT = PROVEN + 35  # ahead of all that exists, in any of its spellings
_NEW_WORDS = word_set("new destination dest output to")
_LONG_WORDS = word_set("body content description text summary note comment message detail markdown addition code memo")
_LONG, _LONG_FOR_A_TITLE = 1_100, 300
FILLER = " more text"  # of a long text
_AWKWARD = 'It\'s "Zoë" in 東京 🙂: 1 < 2 & 3 > 2, 50% of a-b_c (d); $& and a tail that is long enough to be cut'


class Tokens:
    """Words that no server has seen. Each starts with `stem`, so that one can be found in any answer."""

    def __init__(self, random: Random) -> None:
        self.stem = "zq" + "".join(random.choices(string.ascii_lowercase, k=4))
        self.stand_in = f"{self.stem}new"  # in a planned case, it stands for the token of each call
        self._count = 0

    def next(self) -> str:
        self._count += 1
        return self.stem + "".join(string.ascii_lowercase[self._count // 26**place % 26] for place in (2, 1, 0))

    def next_stem(self) -> str:
        return "zr" + self.next()[2:3] + self.next()[-3:]

    def found_in(self, text: str) -> set[str]:
        return set(re.findall(rf"{self.stem}[a-z]{{4}}", text.lower()))

    def stand_in_for(self, subject: Subject, parameter: Parameter) -> str:
        """Each parameter of a call gets a token of its own."""
        return self.stand_in + string.ascii_lowercase[subject.signature.parameters.index(parameter) % 26]


def with_text(case: Case, old: str, new: str) -> Case:
    """The case, with one text replaced in its arguments and their origins."""

    def swap(value: Json) -> Json:
        return map_strings(value, lambda text: text.replace(old, new))

    origins = {path: origin._replace(value=swap(origin.value)) for path, origin in case.origins.items()}
    return replace(case, arguments=swap(case.arguments), origins=origins)


def is_fresh(case: Case, parameter: Parameter) -> bool:
    origin = case.origins.get(parameter.path)
    return origin is not None and origin.source is Source.FRESH


def long_text(token: str, parameter: Parameter) -> str:
    """A plain text that is longer than the columns and limits at which code tends to cut."""
    longest = parameter.keyword("maxLength")
    length = _LONG if not _LONG_WORDS.isdisjoint(parameter.words) else _LONG_FOR_A_TITLE
    return f"{token}{FILLER * length}"[: min(longest, length) if type(longest) is int else length].rstrip()


def awkward_text(token: str, parameter: Parameter) -> str:
    """A text that careless code cuts, escapes or encodes. Only a long field gets a second line."""
    text = f"{token} {_AWKWARD}" + ("\nSecond line." if not _LONG_WORDS.isdisjoint(parameter.words) else "")
    longest = parameter.keyword("maxLength")
    return text[:longest].rstrip() if type(longest) is int else text


class FreshValues(Values):
    """`guards_working_folder` keeps a tool that writes away from the files in our own working directory."""

    def __init__(self, probe: Probe, tokens: Tokens, *, guards_working_folder: bool) -> None:
        super().__init__(probe.values.pool, probe.values.files)
        self._tokens, self._scratch = tokens, probe.folders.scratch
        getters = (seen.subject for seen in probe.observations.values() if gets_one(seen.subject))
        self._keys = {(thing_of(one), key.words) for one in getters if (key := target_of(one))}  # as item, sku
        self._guarded = os.path.realpath(".") if guards_working_folder else ""

    def offered(self, subject: Subject, parameter: Parameter) -> Iterator[Origin]:
        # A fresh name that has worked is no longer new, and names something now.
        known = super().offered(subject, parameter)
        learned = [one._replace(source=Source.ANSWER) if one.source is Source.FRESH else one for one in known]
        yield from learned
        if action_of(subject) is not Action.READ and parameter.allows("string") and not parameter.may_be_address:
            yield from self._fresh(subject, parameter, learned)

    def fresh(self, subject: Subject, parameter: Parameter) -> Origin | None:
        """The likeliest value that names nothing yet."""
        return next((one for one in self.offered(subject, parameter) if one.source is Source.FRESH), None)

    def permits(self, subject: Subject, parameter: Parameter, origin: Origin) -> bool:
        if (
            not self._guarded
            or (action_of(subject) is Action.READ and subject.repeatable)
            or origin.source is Source.GIVEN
        ):
            return True
        if parameter.role is Role.CODE:  # outside a sandbox, an example of a command is not known to be harmless
            return origin.source in (Source.MADE_UP, Source.FRESH)
        if not isinstance(origin.value, str) or "\0" in origin.value or not origin.value:
            return True
        path = os.path.join(self.files.working or self._guarded, origin.value)
        folders = (self._guarded, self._scratch, *self.files.given)
        if is_on_other_share(path, (*folders, self.files.working)):
            return False
        path = os.path.realpath(path)
        is_inside = [_is_within(path, folder) for folder in folders]
        return not (is_inside[0] and not any(is_inside[1:]) and origin.is_learned and os.path.lexists(path))

    def _fresh(self, subject: Subject, parameter: Parameter, learned: list[Origin]) -> Iterator[Origin]:
        token = self._tokens.stand_in_for(subject, parameter)
        is_key = action_of(subject) is Action.CREATE and (thing_of(subject), parameter.words) in self._keys
        is_new = _is_a_new_name(subject, parameter) or (is_key and parameter.role is Role.NAME)
        fit = _NEW_NAME_FIT if is_new else 70 if parameter.role is Role.TEXT else 30
        if parameter.role in (Role.NAME, Role.TEXT):
            yield Origin(token, Source.FRESH, fit, "fresh")
        elif parameter.is_sql:
            yield Origin(f"CREATE TABLE {token} (note TEXT)", Source.FRESH, 70, "fresh")
        elif parameter.role in (Role.PATH, Role.FOLDER):
            paths = [str(one.value) for one in sorted(learned, key=lambda one: -one.fit) if one.is_learned]
            stated = re.findall(r"(?<![\w.])\.[a-z]{2,4}\b", parameter.description)
            endings = [*stated, *(os.path.splitext(path)[1] for path in paths), ".txt"]
            is_folder = parameter.role is Role.FOLDER or thing_of(subject) in ("directory", "folder")
            name = token + ("" if is_folder else next(filter(None, endings)))
            folders = [*self.files.data_folders[:1], self._scratch, ""]
            if paths and not os.path.isabs(paths[0]) and (self.files.data_folders or not self._guarded):
                folders.insert(0, "")
            for place, folder in enumerate(dict.fromkeys(folders)):
                yield Origin(os.path.join(folder, name), Source.FRESH, fit - place, f"fresh {folder}")


def _is_a_new_name(subject: Subject, parameter: Parameter) -> bool:
    """Whether the parameter names what the call makes, rather than something that exists."""
    if not _NEW_WORDS.isdisjoint(parameter.words):
        return True
    is_own = "".join(parameter.entity[-1:]) == thing_of(subject) or (
        len(parameter.path) > 1 and {*parameter.words} <= NAMING
    )
    if parameter.role is not Role.NAME:
        places = [one for one in names_needed(subject) if one.role is not Role.NAME]
        is_the_thing = places == [parameter] and thing_of(subject) in ("file", "directory", "folder")
        is_own = parameter.role in NAMING_ROLES and (
            names_needed(subject) == [parameter] or parameter.last_word in ("filename", "name") or is_the_thing
        )
        is_own &= not parameter.is_list
    return is_own and action_of(subject) is Action.CREATE


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
