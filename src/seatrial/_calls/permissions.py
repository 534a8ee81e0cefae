"""Which tools may be called."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from seatrial._calls.forms import Answers, Unanswered, responses_for
from seatrial._calls.names import DELETING_VERBS, READING_VERBS, verb_of, word_set, words_of
from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.answers import Responses
from seatrial._protocol.tasks import runs_only_as_task

_READING_VERBS = frozenset({"get", "list", "search"})
_PLAINLY_WRITING = word_set("create update replace write overwrite edit rename move insert append send")
_WRITING_WORDS = """
    ack acquire activate add allocate and append apply approve archive assign ban book build buy cancel change charge
    checkout claim clean clear clone close commit consume copy create deactivate decrement del delete deploy dequeue
    destroy disable download drain drop edit enable erase exec execute flush generate grant import increment init insert
    install invite kill launch lock make mark merge migrate mint modify move new notify or overwrite patch pay pop post
    provision prune publish purchase purge push put reboot refresh refund register reject remove rename renew replace
    reserve reset restart restore revoke rm rotate run save send set shutdown start stop store submit subscribe sync
    terminate then toggle transfer trigger truncate uninstall unlock unset update upgrade upload upsert wipe write
"""


class Refusal(StrEnum):
    """Why a tool is not called. Each reads on from the tool's name."""

    DESTRUCTIVE = "is marked destructive"
    WRITES = "is marked as writing"
    UNMARKED = "is not marked read-only"
    SKIPPED = "is in probe.skip"
    TASK_ONLY = "runs only as a task"
    MAY_WRITE = "may write, and so gets no learned value"
    NO_CALLS_LEFT = "came after the last call that --max-calls allows"
    UNLISTED = "is no longer listed"


LIFTED_BY_NAMING = (Refusal.DESTRUCTIVE, Refusal.WRITES, Refusal.UNMARKED)


class Leave(NamedTuple):
    """What a run may call, beside the tools that are marked read-only."""

    named: tuple[str, ...] = ()  # globs of the tools that the user allows
    skip: tuple[str, ...] = ()  # globs of the tools that get no call; they win over `named`
    invalid_to_readers: bool = False  # invalid arguments may also go to an unmarked tool whose name plainly reads
    every_tool: bool = False  # the server's state is throwaway, so any tool may get any value, and a yes to its forms
    answers: Mapping[str, Answers] = {}  # the user's, by tool
    values: Mapping[str, Json] = {}  # the user's, for the fields of a form that is accepted

    def refusal(self, tool: JsonObject, *, invalid: bool = False) -> Refusal | None:
        """Why the tool may not get valid arguments, or with `invalid` invalid ones. None if it may."""
        if is_named(tool, self.skip):
            return Refusal.SKIPPED
        is_reader = is_read_only(tool) or (invalid and self.invalid_to_readers and plainly_reads(tool))
        if not (is_reader or self.every_tool or is_named(tool, self.named)):
            if hints_of(tool).get("destructiveHint") is True:
                return Refusal.DESTRUCTIVE
            return Refusal.WRITES if hints_of(tool).get("readOnlyHint") is False else Refusal.UNMARKED
        return None

    def gives_learned_values(self, tool: JsonObject) -> bool:
        """Whether a tool that may be called may also get the user's real ids and paths, and variations on them."""
        return self.every_tool or surely_reads(tool)

    def responses(self, tool: JsonObject | None, answers: Answers | None = None, *, is_made_up: bool) -> Responses:
        """How to respond to the server during a call to `tool`, which is None for a prompt or a resource.

        A form may be a tool's last question before it writes, so it is declined unless the user said otherwise.
        """
        may_accept = tool is None or self.every_tool or is_read_only(tool)
        answers = answers or self.answers.get(str(tool.get("name")) if tool else "", Answers())
        if self.every_tool and answers.form is None:
            answers = answers._replace(form="accept")
        unanswered = Unanswered.FILL if may_accept else Unanswered.DECLINE
        return responses_for(answers, unanswered, values=self.values, is_made_up=is_made_up)

    def tools_for_invalid_arguments(self, tools: Iterable[JsonObject]) -> list[JsonObject]:
        """The tools that may get invalid arguments, safest first. Unmarked ones only if there is no other."""
        listed = [tool for tool in tools if not runs_only_as_task(tool)]
        chosen = [tool for tool in listed if not self.refusal(tool)]
        chosen = chosen or [tool for tool in listed if not self.refusal(tool, invalid=True)]
        return sorted(chosen, key=lambda one: (not is_read_only(one), hints_of(one).get("openWorldHint") is not False))


def is_named(tool: JsonObject, globs: Iterable[str]) -> bool:
    name = tool.get("name")
    return isinstance(name, str) and any(name == glob or fnmatchcase(name, glob) for glob in globs)


def hints_of(tool: JsonObject) -> JsonObject:
    annotations = tool.get("annotations")
    return annotations if isinstance(annotations, dict) else {}


def is_read_only(tool: JsonObject) -> bool:
    """Whether the tool is marked read-only. One that also claims to be destructive gets no benefit of the doubt."""
    hints = hints_of(tool)
    return hints.get("readOnlyHint") is True and hints.get("destructiveHint") is not True


def plainly_reads(tool: JsonObject) -> bool:
    """Whether the tool has no hints, and a name that starts with a reading verb and holds no writing one."""
    hints = hints_of(tool)
    if "readOnlyHint" in hints or "destructiveHint" in hints:
        return False
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(tool.get("name")))]
    return len(words) > 1 and words[0] in _READING_VERBS and set(_WRITING_WORDS.split()).isdisjoint(words)


def surely_reads(tool: JsonObject) -> bool:
    """Whether hints and name agree that the tool only reads. A hint is not believed of `delete_row`."""
    name = str(tool.get("name"))
    if is_read_only(tool):
        return "".join(words_of(name)[:1]) not in DELETING_VERBS | _PLAINLY_WRITING
    return verb_of(name) in READING_VERBS and plainly_reads({**tool, "name": f"get_{name}"})


def is_repeatable(tool: JsonObject) -> bool:
    """Whether a tool that may be called may be called again and again: nothing about it says that it writes."""
    return is_read_only(tool) or plainly_reads({**tool, "name": f"get_{tool.get('name')}"})
