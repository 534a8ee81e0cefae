"""How each host fills in the variables of its own file. Text that a host leaves alone stays as it is."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from seatrial._core.errors import FileError
from seatrial._core.files import read_text
from seatrial._core.json_values import Json, JsonObject

_BRACED = r"\$\{([^{}]+)\}"
_SHELLS = ("sh", "bash", "zsh", "dash", "fish", "pwsh", "powershell")
# Set for every program, so they are no answer to an input that happens to be called `path` or `user`.
_SYSTEM_VARIABLES = frozenset({"PATH", "HOME", "USER", "USERNAME", "LANG", "LANGUAGE", "SHELL", "PWD", "TERM", "TEMP"})


class Place(NamedTuple):
    """One text of one server's entry, with all that its variables can refer to."""

    key: str  # as in "args" or "env.TOKEN"
    entry: JsonObject
    folder: Path  # of the file
    workspace: Path
    inputs: Mapping[str, JsonObject]  # the values that the host would ask its user for, by id
    environment: Mapping[str, str]
    notes: list[str]
    secrets: list[str]


# A list is several arguments, and comes only from a text that is one variable.
Fill = Callable[[str, Place], str | list[str]]


def nothing(text: str, place: Place) -> str:
    """Claude Desktop, Zed and Codex."""
    return re.sub(_BRACED, lambda match: _left_alone(match[0], place), text)


def claude_code(text: str, place: Place) -> str:
    return re.sub(_BRACED, lambda match: _in_claude_code(match, place), text)


def editor(text: str, place: Place) -> str:
    """VS Code and Cursor."""

    def value_of(match: re.Match[str]) -> str:
        value = _in_editor(match, place)
        return _left_alone(match[0], place) if value is None else value

    return re.sub(_BRACED, value_of, text)


def any_host(text: str, place: Place) -> str:
    """For a file that does not show whose it is: the variables of the editors and those of Claude Code."""

    def value_of(match: re.Match[str]) -> str:
        value = _in_editor(match, place)
        return _in_claude_code(match, place) if value is None else value

    return re.sub(_BRACED, value_of, text)


def gemini(text: str, place: Place) -> str:
    def value_of(match: re.Match[str]) -> str:
        name, default = match["bare"] or match["name"] or match["windows"], match["default"]
        in_env = place.key.startswith("env.")
        if match["windows"] and not (in_env and os.name == "nt"):
            return match[0]
        if (value := place.environment.get(name, default)) is not None:
            return value
        return _empty(name, place) if in_env and name.isidentifier() else _left_alone(match[0], place)

    return re.sub(r"\$(?P<bare>\w+)|\$\{(?P<name>[^}]+?)(?::-(?P<default>[^}]*))?\}|%(?P<windows>\w+)%", value_of, text)


def gemini_extension(text: str, place: Place) -> str:
    known = {"extensionPath": place.folder, "workspacePath": place.workspace, "/": os.sep, "pathSeparator": os.sep}
    return gemini(re.sub(_BRACED, lambda match: str(known.get(match[1], match[0])), text), place)


def opencode(text: str, place: Place) -> str:
    def value_of(match: re.Match[str]) -> str:
        if match[1] == "env":
            return place.environment[match[2]] if match[2] in place.environment else _empty(match[2], place)
        content = read_text(place.folder / os.path.expanduser(match[2]), hint="Create it, or fix the entry.").strip()
        place.secrets.append(content)
        return content

    return re.sub(r"\{(env|file):([^}]+)\}", value_of, text)


def bundle(text: str, place: Place) -> str | list[str]:
    """An MCPB manifest."""
    known = {name.upper(): Path.home() / name for name in ("Desktop", "Documents", "Downloads")} | {
        "__dirname": place.folder,
        "HOME": Path.home(),
    }

    def built_in(text: str) -> str:
        return re.sub(
            _BRACED, lambda match: os.sep if _is_separator(match) else str(known.get(match[1], match[0])), text
        )

    def values_of(id: str) -> list[str]:
        return [built_in(value) for value in _input(id, place)]

    if place.key == "args" and (whole := re.fullmatch(r"\$\{user_config\.([^{}]+)\}", text)):
        return values_of(whole[1])
    return re.sub(r"\$\{user_config\.([^{}]+)\}", lambda match: ",".join(values_of(match[1])), built_in(text))


def inputs_only(text: str, place: Place) -> str:
    """The entries made from a registry's `server.json`, whose other text is never a variable."""
    return re.sub(r"\$\{input:([^{}]+)\}", lambda match: ",".join(_input(match[1], place)), text)


def _is_separator(match: re.Match[str]) -> bool:
    return match[1] in ("/", "pathSeparator")


def _in_claude_code(match: re.Match[str], place: Place) -> str:
    name, has_default, default = match[1].partition(":-")
    if name in ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"):  # which Claude Code sets itself
        return place.environment.get(name) or str(place.workspace)
    if name.startswith("user_config."):
        return ",".join(_input(name.removeprefix("user_config."), place))
    if not name.isidentifier():
        return _left_alone(match[0], place)
    if has_default:
        return place.environment.get(name) or default
    return match[0] if name not in place.environment and _is_filled_later(match[0], place) else _variable(name, place)


def _in_editor(match: re.Match[str], place: Place) -> str | None:
    """None for what is no variable of an editor."""
    known = {
        "workspaceFolder": place.workspace,
        "workspaceRoot": place.workspace,
        "workspaceFolderBasename": place.workspace.name,
        "cwd": Path.cwd(),
        "userHome": Path.home(),
    }
    kind, _, name = match[1].partition(":")
    if _is_separator(match) or match[1] in known:
        return str(known.get(match[1], os.sep))
    if kind == "input":
        return ",".join(_input(name, place))
    if kind == "env":
        name, has_default, default = name.partition(":-")
        return (place.environment.get(name) or default) if has_default else _variable(name, place)
    if kind in ("command", "config", "workspaceFolder") and not name.startswith("-"):
        raise FileError(f"only the editor can fill in {match[0]}", hint="Replace it with ${env:NAME} or a value.")
    return None


def _is_filled_later(reference: str, place: Place) -> bool:
    """Whether the program fills it in itself: a shell does, and so does a proxy such as mcp-remote from its `env`."""
    command, env = place.entry.get("command"), place.entry.get("env")
    own = env.get(reference.strip("${}")) if isinstance(env, dict) else None
    is_script = place.key == "args" and isinstance(command, str) and Path(command).stem.lower() in _SHELLS
    return is_script or (isinstance(own, str) and reference not in own)


def _variable(name: str, place: Place) -> str:
    if name not in place.environment:
        raise FileError(f"the environment variable {name} is not set", hint="Set it, and run again.")
    return place.environment[name]


def _empty(name: str, place: Place) -> str:
    place.notes.append(f"The variable {name} is not set, so it is empty in {place.key}, as it would be in the host.")
    return ""


def _left_alone(reference: str, place: Place) -> str:
    if not _is_filled_later(reference, place) and re.fullmatch(r"\$\{[\w:.-]+\}", reference):
        place.notes.append(f"{reference} in {place.key} is passed on as written, since the host does not fill it in.")
    return reference


def _input(id: str, place: Place) -> list[str]:
    """The values of an input that the host would ask for: from a variable named after it, or else its default."""
    name = re.sub(r"\W", "_", id).upper()
    name = f"INPUT_{name}" if name in _SYSTEM_VARIABLES else name
    declared = place.inputs.get(id, {})
    value = place.environment.get(name, declared.get("default"))
    if value is None and declared.get("required", True):
        raise FileError(f"the input {id!r} needs a value", hint=f"Set the environment variable {name}.")
    if value is None:
        place.notes.append(f"The optional input {id!r} is left empty. To give it a value, set the variable {name}.")
        return []
    if declared.get("multiple") and isinstance(value, str):
        value = value.split(os.pathsep)
    values = [as_text(one) for one in (value if isinstance(value, list) else [value])]
    if any(declared.get(key) for key in ("password", "sensitive", "isSecret")):
        place.secrets.extend(values)
    return values


def as_text(value: Json) -> str:
    """A value as JavaScript, in which hosts are written, would spell it."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)
