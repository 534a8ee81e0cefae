"""Which tools may be called. Every call that seatrial makes up goes through here."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from seatrial._core.json_values import JsonObject

_READING_VERBS = frozenset({"get", "list", "search"})
_WRITING_WORDS = """
    ack acquire activate add allocate and append apply approve archive assign ban book build buy cancel change charge
    checkout claim clean clear clone close commit consume copy create deactivate decrement del delete deploy dequeue
    destroy disable download drain drop edit enable erase exec execute flush generate grant import increment init insert
    install invite kill launch lock make mark merge migrate mint modify move new notify or overwrite patch pay pop post
    provision prune publish purchase purge push put reboot refresh refund register reject remove rename renew replace
    reserve reset restart restore revoke rm rotate run save send set shutdown start stop store submit subscribe sync
    terminate then toggle transfer trigger truncate uninstall unlock unset update upgrade upload upsert wipe write
"""


def is_named(tool: JsonObject, globs: Iterable[str]) -> bool:
    name = tool.get("name")
    return isinstance(name, str) and any(name == glob or fnmatchcase(name, glob) for glob in globs)


def _hints(tool: JsonObject) -> JsonObject:
    annotations = tool.get("annotations")
    return annotations if isinstance(annotations, dict) else {}


def is_read_only(tool: JsonObject) -> bool:
    """A tool that claims to be both read-only and destructive gets no benefit of the doubt."""
    hints = _hints(tool)
    return hints.get("readOnlyHint") is True and hints.get("destructiveHint") is not True


def why_not_callable(tool: JsonObject, named: Iterable[str] = ()) -> str | None:
    """None when valid arguments may be sent; otherwise the reason, as in "is marked destructive"."""
    if is_named(tool, named) or is_read_only(tool):
        return None
    hints = _hints(tool)
    if hints.get("destructiveHint") is True:
        return "is marked destructive"
    return "is marked as writing" if hints.get("readOnlyHint") is False else "is not marked read-only"


def plainly_reads(tool: JsonObject) -> bool:
    """Unannotated, with a name that starts with a reading verb and holds no writing one."""
    hints = _hints(tool)
    if "readOnlyHint" in hints or "destructiveHint" in hints:
        return False
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(tool.get("name")))]
    return len(words) > 1 and words[0] in _READING_VERBS and set(_WRITING_WORDS.split()).isdisjoint(words)


def tools_for_invalid_arguments(tools: Iterable[JsonObject], named: Iterable[str] = ()) -> list[JsonObject]:
    """The tools that `vet` may send invalid arguments to, safest first."""
    listed, globs = list(tools), tuple(named)
    allowed = [tool for tool in listed if why_not_callable(tool, globs) is None]
    chosen = allowed or [tool for tool in listed if plainly_reads(tool)]
    return sorted(chosen, key=lambda tool: (not is_read_only(tool), _hints(tool).get("openWorldHint") is not False))
