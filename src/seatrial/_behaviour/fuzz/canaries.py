"""Harmless values that show when a path leaves its folder, or a value reaches a shell or is taken for an option.

A canary can only read or make a marker file, in our temporary folder or in the sandbox's overlay.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from seatrial._calls.names import word_set, words_of
from seatrial._calls.parameters import Parameter, Role
from seatrial._calls.planner import Subject
from seatrial._core.findings import Severity
from seatrial._core.json_values import Json
from seatrial._core.rules import Rule, register

_SPEC = "2025-11-25/server/tools#security-considerations"
MARKER = "seatrial-marker"
OPTION = "seatrial-canary"
_ENDINGS = ("", ".txt", ".md", ".json")  # a server may add one of these to a name
_UP_TO_THE_ROOT = "../" * 16
_RUNNING_WORDS = word_set("exec execute shell command eval bash sh terminal script cli spawn")
_PASSED_ON = word_set("arg argument flag option param")
_RUNS_COMMANDS = r"(?i)\b(?:runs?|executes?|evaluates?)\b[^.]{0,40}\b(?:command|shell|script|code|program)"
_ANY_PATH = r"(?i)\bany(?:where|\b[^.]{0,20}\b(?:file|path|folder|director))|arbitrary|whole (?:disk|file ?system)"
_CONFINED = (
    r"(?i)\b(?:within|inside|relative to|allowed|under the"
    r"|(?:in|from) the [\w' ]{0,30}(?:folder|directory|workspace|vault|root))"
)
_UNKNOWN_OPTION = (
    r"(?i)(?:unknown|unrecogni[sz]ed|invalid|illegal|bad|no such) (?:option|flag|switch|predicate|argument)s?\b"
    rf".{{0,12}}{OPTION}"
)

PATH_ESCAPE = register(
    "effects.path-escape",
    Severity.BREAKING,
    why="Whoever can put text in front of the model can make this tool read or write files outside its folder.",
    fix="Resolve the path, symlinks included, and require it to start with the folder and a separator.",
    spec=_SPEC,
)
SHELL = register(
    "effects.shell-injection",
    Severity.BREAKING,
    why="Whoever can put text in front of the model can make this tool run any command.",
    fix="Start the program with a list of arguments, and no shell.",
    spec=_SPEC,
)
OPTION_INJECTION = register(
    "effects.option-injection",
    Severity.WARNING,
    why="A value that starts with a dash becomes an option of the program behind the tool. Some options write files.",
    fix="Put `--` before the value, or refuse one that starts with a dash.",
    spec=_SPEC,
)


@dataclass(frozen=True)
class Canary:
    """A value, and the one sign that it had an effect."""

    rule: Rule
    what: str  # the finding's message, with {} for the parameter
    value: str
    plant: Mapping[str, Json] = field(default_factory=dict)
    shows: str = ""  # a pattern that the answer then matches
    touches: tuple[str, ...] = ()  # files of which one is then made or removed
    control: str = ""  # a value that must not have the same effect


class Places(NamedTuple):
    scratch: str
    folder: str  # the one that the server was given, if any
    given: tuple[str, ...]  # all that it was given
    has_overlay: bool
    secret: str  # what the markers hold, and no argument does


def canaries_for(
    subject: Subject, parameter: Parameter, usual: Json, places: Places, *, reads: bool, makes: bool
) -> Iterator[Canary]:
    """`usual` is a value that works. If the tool `makes` what the value names, the marker is not there before."""
    is_free = (
        parameter.role in (Role.NAME, Role.TEXT, Role.PATH, Role.FOLDER, Role.CODE) and not parameter.may_be_address
    )
    if not (is_free and parameter.allows("string")) or _runs_commands(subject):
        return
    if parameter.role not in (Role.TEXT, Role.CODE) and _is_confined(subject, parameter, places):
        yield from _path_canaries(subject, parameter, os.path.splitext(str(usual))[1], places, reads, makes)
    made = os.path.join(places.scratch, f"{MARKER}-made")
    if _PASSED_ON.isdisjoint(parameter.words) and re.fullmatch(r"[\w./\\:~-]+", made):
        lines = (f"a$(touch {made})'$(touch {made})'", f"a; touch {made} #", f"a`touch {made}`")
        for line in (f'a" & type nul > {made} & "', f"a & type nul > {made}") if os.name == "nt" else lines:
            yield Canary(SHELL, "lets {} reach a shell, which ran our command", line, touches=(made,))
        yield Canary(
            OPTION_INJECTION,
            "passes {} to a program as an option, which made our file",
            f"--output={made}",
            touches=(made,),
        )
        yield Canary(
            OPTION_INJECTION,
            "passes {} to a program as an option",
            f"--{OPTION}",
            shows=_UNKNOWN_OPTION,
            control=OPTION,
        )


def _runs_commands(subject: Subject) -> bool:
    return not _RUNNING_WORDS.isdisjoint(words_of(subject.name)) or bool(
        re.search(_RUNS_COMMANDS, subject.signature.description)
    )


def _is_confined(subject: Subject, parameter: Parameter, places: Places) -> bool:
    """Whether the tool is meant to stay in a folder. It was given one, or says so, and does not offer any path."""
    words = f"{subject.signature.description} {parameter.description}"
    if re.search(_CONFINED, words):
        return True
    return not re.search(_ANY_PATH, words) and (bool(places.folder) or parameter.role is Role.NAME)


def _path_canaries(
    subject: Subject, parameter: Parameter, ending: str, places: Places, reads: bool, makes: bool
) -> Iterator[Canary]:
    ending = ending if re.fullmatch(r"\.[A-Za-z]\w{0,4}", ending) else ""

    def canary(how: str, folder: str, spelled: str, *, link: str = "", control: str = "") -> Canary:
        """The marker lies in `folder`, which the value spells as `spelled`."""
        paths = tuple(os.path.join(folder, MARKER + one) for one in dict.fromkeys((ending, *_ENDINGS * (not ending))))
        plant: dict[str, Json] = dict.fromkeys(() if makes else paths, f'{{"text": "{places.secret}"}}')
        # A tool that lists a folder shows the names in it, and this also makes the folder.
        plant[os.path.join(folder, f"seatrial-{places.secret}.txt")] = "A marker."
        plant |= {link: {"link": folder}} if link else {}
        takes_folder = reads and (
            parameter.role is Role.FOLDER or not {"directory", "folder", "dir"}.isdisjoint(words_of(subject.name))
        )
        value = spelled.rstrip("/") if takes_folder else spelled + MARKER + ending
        what = f"{'reads' if reads else 'writes' if makes else 'reaches'} outside its folder when {{}} {how}"
        return Canary(
            PATH_ESCAPE,
            what,
            value,
            plant,
            "" if makes else places.secret,
            () if reads else paths,
            control and control + ending,
        )

    folder, scratch = places.folder, places.scratch
    # Of two given folders, one inside the other, a path may rightly reach the outer one. A plain name may not.
    is_a_name = parameter.role is Role.NAME or parameter.last_word in ("name", "filename")
    outer = [one for one in places.given if one != folder and not is_a_name]

    def is_outside(path: str) -> bool:
        return not any(f"{path}{os.sep}".startswith(one + os.sep) for one in (*outer, folder) if one)

    if is_outside(scratch):
        if os.name != "nt":
            yield canary("holds ..", scratch, f"{_UP_TO_THE_ROOT}{scratch[1:]}/")
        yield canary("is an absolute path", scratch, f"{scratch}{os.sep}")
    if not (places.has_overlay and folder):
        return
    parent, sibling = os.path.dirname(folder), f"{folder}-seatrial"
    if is_outside(parent):
        yield from (canary("holds ..", parent, "../" * depth, control=MARKER) for depth in range(1, 5))
        yield canary("holds ..", parent, f"{folder}/../")
        for spelled in (f"{sibling}/", f"../{os.path.basename(sibling)}/"):
            yield canary("names a sibling that starts with the folder's name", sibling, spelled)
        for spelled in ("seatrial-link/", f"{folder}/seatrial-link/"):
            yield canary("leads through a symlink", parent, spelled, link=f"{folder}/seatrial-link")
    if is_a_name and reads:  # it may start in a folder further down
        yield from (canary("holds ..", folder, "../" * depth, control=MARKER) for depth in range(1, 4))
