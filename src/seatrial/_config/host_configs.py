"""The server lists that people already have: whose file it is, and which servers that host would start."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from seatrial._config import host_variables as variables
from seatrial._config.host_entries import Host, HostEntry, read_env_file
from seatrial._config.registry_entries import ways_to_run
from seatrial._core.errors import FileError
from seatrial._core.files import json_from, read_text
from seatrial._core.json_values import Json, JsonObject, without_comments
from seatrial._core.text import count, listing, shorten

_LIST_KEYS = ("mcpServers", "servers", "mcp_servers", "mcp.servers", "context_servers")
_PROJECT_FOLDERS = (".vscode", ".cursor", ".codex", ".gemini", ".zed", ".opencode", ".claude-plugin")


class HostConfig(NamedTuple):
    entries: dict[str, HostEntry]  # each is loaded on its own, so that a bad one spoils no other
    notes: tuple[str, ...] = ()  # what the file holds beside them
    alternatives: Mapping[str, HostEntry] = {}  # other ways to run the same server, used only when asked for by name


def read_host_config(path: Path) -> HostConfig:
    """The servers that the file's host would start."""
    document = _document(path)
    server, section = _object(document.get("server")), _object(document.get("mcp"))
    if "mcp_config" in server or "entry_point" in server:
        return _bundle(path, document)
    if any(isinstance(owner.get(key), list) for owner in (document, server) for key in ("packages", "remotes")):
        return _registry_entry(path, server or document)
    if "context_servers" in document:
        return _zed(path, document)
    if "mcpServers" not in document and _is_opencodes(path, document):
        return _opencode(path, section)
    if _is_geminis(path, document):
        return _gemini(path, document)
    if path.name == ".claude.json" or any("mcpServers" in _object(one) for one in _projects(document).values()):
        return _claude_codes_own(path, document)
    return _plain_list(path, section if "servers" in section and "mcpServers" not in document else document)


def _document(path: Path) -> JsonObject:
    if path.suffix.lower() in (".mcpb", ".dxt"):
        raise FileError(f"{path} is a packed bundle", hint="Unzip it, and name its manifest.json.")
    text = read_text(path)
    if path.suffix.lower() == ".toml":
        import tomllib

        try:
            return tomllib.loads(text.rstrip("\x1a"))
        except (ValueError, RecursionError) as error:
            raise FileError(f"{path} is not valid TOML: {error}", hint="Fix the file.") from None
    return _object(json_from(without_comments(text), str(path), hint="Fix the file."))


def _plain_list(path: Path, document: JsonObject) -> HostConfig:
    """Claude Desktop, a Claude Code project or plugin, VS Code, Cursor, Codex, and files in their manner."""
    key, *others = [key for key in _LIST_KEYS if isinstance(document.get(key), dict)] or [""]
    # A Claude Code plugin's .mcp.json has no key around its servers.
    if not key and not (document and all(map(_says_how_to_run, document.values()))):
        raise _no_list(path, document)
    folder, disabled = path.absolute().parent, []
    declared = document["inputs"] if isinstance(document.get("inputs"), list) else []
    inputs = {str(_object(one).get("id")): _object(one) for one in declared}
    host = Host(path, variables.any_host, _workspace(path), inputs | _user_config(document, "userConfig"))
    if path.suffix.lower() == ".toml":
        host = host._replace(fill=variables.nothing, timeout=("startup_timeout_sec", 1))
    elif path.name == "claude_desktop_config.json":
        host = host._replace(fill=variables.nothing)
    elif folder.name in (".vscode", ".cursor"):
        host = host._replace(fill=variables.editor)
    elif (path.name == ".mcp.json" and key != "servers" and not inputs) or folder.name == ".claude-plugin":
        host = host._replace(fill=variables.claude_code)
        settings = (folder / ".claude" / name for name in ("settings.json", "settings.local.json"))
        disabled = [
            name for one in settings if one.is_file() for name in _names(_document(one), "disabledMcpjsonServers")
        ]
    notes = [f"Only {key} is read from {path}, not {other}." for other in others if document[other]]
    return _listed(host, document[key] if key else document, disabled=disabled, notes=notes)


def _claude_codes_own(path: Path, document: JsonObject) -> HostConfig:
    """~/.claude.json: the user's servers, and those of the project that the working directory is in."""
    projects = {Path(folder): _object(project) for folder, project in _projects(document).items()}
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    project = projects.pop(root if root in projects else here, {})
    notes = []
    if others := [str(folder) for folder, other in projects.items() if other.get("mcpServers")]:
        notes.append(f"Left out: the servers of {count(len(others), 'other project')} ({listing(others, most=2)}).")
    servers = _object(document.get("mcpServers")) | _object(project.get("mcpServers"))
    host = Host(path, variables.claude_code, here)
    return _listed(host, servers, disabled=_names(project, "disabledMcpServers"), notes=notes)


def _is_geminis(path: Path, document: JsonObject) -> bool:
    folder = path.absolute().parent.name
    if path.name == "gemini-extension.json" or folder == ".gemini":
        return True
    servers = _object(document.get("mcpServers")).values()
    has_own_keys = isinstance(document.get("mcp"), dict) or any("httpUrl" in _object(one) for one in servers)
    return (
        bool(servers)
        and not folder.startswith((".claude", ".vscode", ".cursor"))
        and (has_own_keys or path.name == "settings.json")
    )


def _gemini(path: Path, document: JsonObject) -> HostConfig:
    folder, workspace, rules = path.absolute().parent, _workspace(path), _object(document.get("mcp"))
    is_extension = path.name == "gemini-extension.json"
    env_files = [folder / ".env", *([] if is_extension else [workspace / ".env"])]
    stored = next((read_env_file(one) for one in env_files if one.is_file()), {})
    fill = variables.gemini_extension if is_extension else variables.gemini
    servers = _object(document.get("mcpServers"))
    if is_extension and stored:  # the settings that the user gave at its installation
        servers = {name: _with_env(one, stored) for name, one in servers.items()}
    if rules.get("serverCommand"):
        servers = {**servers, "mcp": {"command": rules["serverCommand"]}}
    allowed = _names(rules, "allowed") or servers
    disabled = [*_names(rules, "excluded"), *(name for name in servers if name not in allowed)]
    return _listed(
        Host(path, fill, workspace, variables=stored, timeout=("timeout", 0.001)), servers, disabled=disabled
    )


def _with_env(entry: Json, env: Mapping[str, str]) -> Json:
    return {**entry, "env": {**env, **_object(entry.get("env"))}} if "command" in _object(entry) else entry


def _zed(path: Path, document: JsonObject) -> HostConfig:
    servers = dict(_object(document["context_servers"]))
    for name, entry in servers.items():
        if nested := _object(_object(entry).get("command")):  # as Zed wrote it until mid-2025
            servers[name] = {**entry, **nested, "command": nested.get("path"), "path": None}
    return _listed(Host(path, variables.nothing, _workspace(path)), servers, elsewhere="a Zed extension starts them")


def _is_opencodes(path: Path, document: JsonObject) -> bool:
    entries = map(_object, _object(document.get("mcp")).values())
    is_named = path.stem == "opencode" or "opencode.ai" in str(document.get("$schema"))
    return is_named or any(entry.get("type") in ("local", "remote") for entry in entries)


def _opencode(path: Path, section: JsonObject) -> HostConfig:
    host = Host(path, variables.opencode, _workspace(path), timeout=("timeout", 0.001))
    is_nested = "servers" in section and not _says_how_to_run(section["servers"])
    return _listed(host, _object(section["servers"]) if is_nested else section, elsewhere="another file defines them")


def _bundle(path: Path, manifest: JsonObject) -> HostConfig:
    """An MCPB manifest, which has one server."""
    server, folder = manifest["server"], path.absolute().parent
    entry = dict(_object(server.get("mcp_config")))
    if not entry and server.get("type") == "uv":
        entry = {"command": "uv", "args": ["run", "--directory", "${__dirname}", server.get("entry_point")]}
    override = _object(_object(entry.pop("platform_overrides", None)).get(sys.platform))
    entry |= override | {"env": _object(entry.get("env")) | _object(override.get("env"))}
    host = Host(path, variables.bundle, folder, _user_config(manifest, "user_config"))
    return _listed(host, {str(manifest.get("name") or folder.name): entry})


def _registry_entry(path: Path, server: JsonObject) -> HostConfig:
    """The registry's server.json. A host installs one of its ways to run the server, and we take the first."""
    inputs: dict[str, JsonObject] = {}

    def placeholder(label: str, declared: JsonObject) -> str:
        inputs[label] = {"isSecret": declared.get("isSecret")}
        return f"${{input:{label}}}"

    host = Host(path, variables.inputs_only, Path.cwd(), inputs)
    name = str(server.get("name") or "server").rpartition("/")[2]
    ways, skipped, notes = dict[str, HostEntry](), [], []
    for kind, entry in ways_to_run(server, placeholder):
        own = f"{name}-{kind}" if ways else name
        own = f"{own}-{len(ways)}" if own in ways else own
        if entry:
            ways[own] = HostEntry(host, own, entry)
        else:
            skipped.append(shorten(kind, 40))
    if skipped:
        notes.append(
            f"Left out: its {listing(skipped)} package. Only npm, pypi, oci and nuget ones on stdio can be run."
        )
    first = {name: ways.pop(name)} if ways else {}
    if ways:
        notes.append(f"{path} has other ways to run the server. Pick one with --server: {listing(ways, last='or')}.")
    return HostConfig(first, tuple(notes), ways)


def _listed(
    host: Host, servers: JsonObject, *, disabled: Collection[str] = (), notes: Iterable[str] = (), elsewhere: str = ""
) -> HostConfig:
    """The servers that are switched on. `elsewhere` says why this host has entries without a command or a URL."""
    entries, left_out = {}, dict[str, list[str]]()
    for name, entry in servers.items():
        if name in disabled or _object(entry).get("disabled") is True or _object(entry).get("enabled") is False:
            left_out.setdefault("they are disabled", []).append(name)
        elif elsewhere and isinstance(entry, dict) and not _says_how_to_run(entry):
            left_out.setdefault(elsewhere, []).append(name)
        else:
            entries[name] = HostEntry(host, name, entry)
    reasons = (f"Servers left out, since {why}: {listing(names, most=20)}." for why, names in left_out.items())
    return HostConfig(entries, (*notes, *reasons))


def _workspace(path: Path) -> Path:
    """The project that a file belongs to; for a user's own file, the working directory."""
    folder = path.absolute().parent
    if folder.name in _PROJECT_FOLDERS:
        return Path.cwd() if folder.parent == Path.home() else folder.parent
    is_in_root = path.name == ".mcp.json" or (path.stem == "opencode" and folder.parent.name != ".config")
    return folder if is_in_root else Path.cwd()


def _no_list(path: Path, document: JsonObject) -> FileError:
    hint = "Name a host config, such as .mcp.json, an MCPB manifest.json or a registry's server.json."
    if isinstance(other := document.get("mcpServers"), str):
        hint = f"Its servers are in {shorten(other)}: name that file."
    return FileError(f"{path} holds no list of servers", hint=hint)


def _user_config(document: JsonObject, key: str) -> dict[str, JsonObject]:
    return {id: {"required": False, **_object(one)} for id, one in _object(document.get(key)).items()}


def _projects(document: JsonObject) -> JsonObject:
    return _object(document.get("projects"))


def _says_how_to_run(entry: Json) -> bool:
    return isinstance(entry, dict) and ("command" in entry or "url" in entry)


def _names(owner: JsonObject, key: str) -> list[str]:
    return [name for name in owner[key] if isinstance(name, str)] if isinstance(owner.get(key), list) else []


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}
