"""The server lists that people already have: Claude Desktop, Claude Code, Cursor, VS Code and Codex."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from seatrial._core.errors import FileError, SeatrialError
from seatrial._core.files import json_from, read_text
from seatrial._core.json_values import Json, JsonObject, without_comments
from seatrial._transport.server import ResolvedServer, TransportName, split_command

_LIST_KEYS = ("mcpServers", "servers", "mcp_servers", "mcp.servers")
_PROJECT_FOLDERS = (".vscode", ".cursor", ".codex")
_CLAUDE_FOLDERS = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT")  # variables that Claude Code sets itself
_TRANSPORTS: dict[str, TransportName | None] = {
    "": None,
    "stdio": None,
    "http": None,  # hosts fall back to HTTP+SSE from this one, as detection does
    "streamablehttp": "streamable-http",
    "sse": "sse",
}


def read_host_config(path: Path, overridden: Collection[str] = ()) -> dict[str, HostEntry]:
    """The entry of each enabled server. Each is loaded on its own, so that a bad one spoils no other.

    `overridden` names the variables and headers, in lower case, that flags replace.
    """
    document = _document(path)
    section = document["mcp"] if isinstance(document.get("mcp"), dict) else document  # VS Code's settings.json
    entries = next((section[key] for key in _LIST_KEYS if isinstance(section.get(key), dict)), None)
    # Claude Code's own file also has a list for each project, which is where `claude mcp add` writes.
    project = document["projects"].get(str(Path.cwd())) if isinstance(document.get("projects"), dict) else None
    if isinstance(project, dict) and isinstance(project.get("mcpServers"), dict):
        entries = {**(entries or {}), **project["mcpServers"]}
    if entries is None and document and all(map(_is_entry, document.values())):
        entries = document  # a Claude Code plugin's .mcp.json has no key around its servers
    if entries is None:
        raise FileError(f"{path} holds no list of servers", hint="It should have mcpServers, servers or mcp_servers.")
    return {
        name: HostEntry(path, name, entry, section.get("inputs"), overridden)
        for name, entry in entries.items()
        if not (isinstance(entry, dict) and (entry.get("disabled") is True or entry.get("enabled") is False))
    }


def _is_entry(value: Json) -> bool:
    return isinstance(value, dict) and ("command" in value or "url" in value)


def _document(path: Path) -> JsonObject:
    text = read_text(path)
    if path.suffix.lower() == ".toml":
        import tomllib

        try:
            return tomllib.loads(text.rstrip("\x1a"))
        except (ValueError, RecursionError) as error:
            raise FileError(f"{path} is not valid TOML: {error}", hint="Fix the file.") from None
    document = json_from(without_comments(text), str(path), hint="Fix the file.")
    return document if isinstance(document, dict) else {}


class HostEntry:
    """One server's settings, with their types checked and their variables filled in as they are read."""

    def __init__(self, path: Path, name: str, values: Json, inputs: Json, overridden: Collection[str]) -> None:
        self.path, self.name, self.overridden = path, name, overridden
        self.values: JsonObject = values if isinstance(values, dict) else {}
        self.secrets: list[str] = []
        self._inputs = [item for item in inputs if isinstance(item, dict)] if isinstance(inputs, list) else []
        folder = path.absolute().parent
        is_in_project = folder.name in _PROJECT_FOLDERS and folder.parent != Path.home()
        self.workspace = folder.parent if is_in_project else folder if path.name == ".mcp.json" else Path.cwd()

    def load(self) -> ResolvedServer:
        return _load(self)

    def error(self, message: str, hint: str) -> FileError:
        return FileError(f"{self.path}: server {self.name!r}: {message}", hint=hint)

    def text(self, *keys: str) -> str:
        key = next((key for key in keys if self.values.get(key) is not None), None)
        return "" if key is None else self._expanded(self.values[key], key)

    def words(self, key: str) -> list[str]:
        return [self._expanded(word, key) for word in self._typed(key, list, "a list")]

    def table(self, key: str) -> dict[str, str]:
        return {
            name: self._expanded(value, f"{key}.{name}")
            for name, value in self._typed(key, dict, "an object").items()
            if value is not None and name.lower() not in self.overridden
        }

    def variable(self, name: str) -> str:
        if name not in os.environ:
            raise self.error(f"the environment variable {name} is not set", "Set it, and run again.")
        return os.environ[name]

    def _typed(self, key: str, kind: type, wanted: str) -> Json:
        value = self.values.get(key)
        if value is not None and not isinstance(value, kind):
            raise self.error(f"{key} must be {wanted}", "Fix the entry.")
        return value or kind()

    def _expanded(self, value: Json, key: str) -> str:
        if not isinstance(value, str | int | float):
            raise self.error(f"{key} must hold text", "Fix the entry.")
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return text if self.path.suffix.lower() == ".toml" else re.sub(r"\$\{([^{}]+)\}", self._value_of, text)

    def _value_of(self, match: re.Match[str]) -> str:
        reference = match[1]
        built_in = {
            "workspaceFolder": str(self.workspace),
            "workspaceRoot": str(self.workspace),
            "workspaceFolderBasename": self.workspace.name,
            "cwd": str(Path.cwd()),
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if reference in built_in:
            return built_in[reference]
        if reference.startswith("input:"):
            return self._input(reference.removeprefix("input:"))
        name, has_default, default = reference.removeprefix("env:").partition(":-")
        if name in _CLAUDE_FOLDERS:
            return os.environ.get(name) or str(self.workspace)
        if not name.isidentifier():
            raise self.error(f"only the editor can fill in {match[0]}", "Replace it with ${env:NAME} or a value.")
        if has_default:
            return os.environ.get(name) or default
        # A proxy such as mcp-remote fills these in itself, from the entry's own variables.
        own = self._typed("env", dict, "an object").get(name)
        return match[0] if isinstance(own, str) and "${" not in own and name not in os.environ else self.variable(name)

    def _input(self, id: str) -> str:
        """The value of an input that VS Code would ask for, from a variable named after it."""
        name = re.sub(r"\W", "_", id).upper()
        declared = next((item for item in self._inputs if item.get("id") == id), {})
        value = os.environ.get(name, declared.get("default"))
        if not isinstance(value, str):
            raise self.error(f"${{input:{id}}} needs a value", f"Set the environment variable {name}.")
        if declared.get("password"):
            self.secrets.append(value)
        return value


def _load(entry: HostEntry) -> ResolvedServer:
    kind = entry.text("type", "transport")
    transport = re.sub(r"[-_]", "", kind.lower())
    if transport not in _TRANSPORTS:
        raise entry.error(f"the transport {kind!r} is not one of MCP's", "Use stdio, http or sse.")
    url, command = entry.text("url", "serverUrl", "httpUrl"), entry.text("command")
    if not url and not command:
        raise entry.error("it has neither a command nor a url", "Add one of the two.")
    common: JsonObject = {"timeout": _timeout(entry), "known_secrets": entry.secrets}
    try:
        if url and (not command or transport not in ("", "stdio")):
            return ResolvedServer(url=url, transport=_TRANSPORTS[transport], headers=_headers(entry), **common)
        args = entry.words("args")
        # Hosts differ on whether a command may be a whole command line.
        is_one_word = bool(args) and (os.path.isabs(command) or (entry.workspace / command).exists())
        program, *rest = [command] if is_one_word else split_command(command) or [""]
        cwd = entry.workspace / os.path.expanduser(entry.text("cwd"))
        env = _env_file(entry) | entry.table("env")
        return ResolvedServer(command=program, args=(*rest, *args), env=env, cwd=cwd, **common)
    except FileError:
        raise
    except SeatrialError as error:
        raise entry.error(error.message, error.hint) from None


def _timeout(entry: HostEntry) -> float:
    """The default timeout, or Codex's `startup_timeout_sec` if that is longer."""
    seconds = entry.values.get("startup_timeout_sec")
    return max(seconds, ResolvedServer.timeout) if isinstance(seconds, int | float) else ResolvedServer.timeout


def _headers(entry: HostEntry) -> dict[str, str]:
    headers = entry.table("headers") | entry.table("http_headers")
    headers |= {
        header: os.environ[name] for header, name in entry.table("env_http_headers").items() if name in os.environ
    }
    if (name := entry.text("bearer_token_env_var")) and "authorization" not in entry.overridden:
        headers["Authorization"] = f"Bearer {entry.variable(name)}"
    return headers


def _env_file(entry: HostEntry) -> dict[str, str]:
    if not (name := entry.text("envFile")):
        return {}
    text = read_text(entry.workspace / name, hint=f"It is the envFile of {entry.name!r} in {entry.path}.")
    line = r"""^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*))"""
    return {
        key: double or single or bare.partition(" #")[0].strip()
        for key, double, single, bare in re.findall(line, text, re.MULTILINE)
    }
