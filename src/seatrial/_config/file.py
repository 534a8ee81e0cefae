"""seatrial.yaml: finding it, expanding its variables, and handing out its sections."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
from pathlib import Path
from typing import Any, TypeVar

from seatrial._core.errors import FileError
from seatrial._core.yaml_nodes import Node, read_yaml
from seatrial._transport import start_values

T = TypeVar("T")

CONFIG_NAMES = ("seatrial.yaml", "seatrial.yml")
CONFIG_VERSION = 1

# Each section's module in this package, and its type. The module is loaded only when a file has the section.
SECTIONS = {
    "server": "settings:ServerSettings",
    "servers": "settings:NamedServers",
    "baseline": "settings:BaselineSettings",
    "check": "settings:CheckSettings",
    "vet": "settings:VetSettings",
    "rules": "grading:Grades",
    "ignore": "grading:Ignores",
    "probe": "behaviour:ProbeSettings",
    "latency": "behaviour:LatencySettings",
    "golden": "behaviour:GoldenSettings",
    "contract": "behaviour:ContractSettings",
    "scenarios": "behaviour:ScenarioSettings",
    "docs": "settings:DocsSettings",
    "watch": "integrations:WatchSettings",
    "webhook": "integrations:WebhookSettings",
    "explore": "explore:ExploreSettings",
    "registry": "integrations:RegistrySettings",
}


class UnsetVariableError(FileError):
    """The settings use an environment variable that is not set."""


class Config:
    """A settings file, or the defaults if there is none. Paths in it are relative to `folder`."""

    def __init__(self, path: Path | None = None, nodes: dict[str, Node] | None = None, folder: Path = Path()) -> None:
        self.path = path
        self.folder = path.parent if path else folder
        self.nodes = nodes or {}  # by section, with variables not yet expanded
        self.own_nodes: dict[str, dict[str, Node]] = {}  # by server, the sections that are set for it alone
        self.shared = self  # the settings as they are without any one server's
        self._sections: dict[str, Any] = {}

    def for_server(self, name: str) -> Config:
        """The settings with one server's own sections laid over the shared ones."""
        if not (own := self.own_nodes.get(name)):
            return self
        laid = {section: _laid_over(self.nodes.get(section), node, section) for section, node in own.items()}
        config = Config(self.path, self.nodes | laid, self.folder)
        config.own_nodes, config.shared = {name: own}, self
        return config

    def is_set_for(self, server: str, section: str, key: str) -> bool:
        node = self.own_nodes.get(server, {}).get(section)
        return node is not None and key in node.mapping()

    def has(self, name: str) -> bool:
        return name in self.nodes

    def section(self, name: str, kind: type[T]) -> T:
        if name not in self._sections:
            self._sections[name] = expanded(self.nodes[name]).read(kind) if name in self.nodes else kind()
        section: T = self._sections[name]
        return section

    def resolve(self, path: str) -> Path:
        return Path(path) if path.startswith(start_values.FOLDER) else self.folder / os.path.expanduser(path)

    def validate(self, *, unset_is_fine: bool = False) -> None:
        """Read every section. A variable need only be set for the commands that use its section."""
        for name in self.nodes if self.shared is self else next(iter(self.own_nodes.values())):
            module, _, kind = SECTIONS[name].partition(":")
            with contextlib.suppress(UnsetVariableError) if unset_is_fine else contextlib.nullcontext():
                self.section(name, getattr(importlib.import_module(f"seatrial._config.{module}"), kind))
        for server in self.own_nodes if self.shared is self else ():
            self.for_server(server).validate(unset_is_fine=unset_is_fine)


def find_config(folder: Path = Path()) -> Path | None:
    return next((folder / name for name in CONFIG_NAMES if (folder / name).exists()), None)


def load_config(path: Path | None = None) -> Config:
    """Load the named file, or else the working directory's, or else the defaults."""
    path = path or find_config()
    if path is None:
        return Config()
    root = read_yaml(path, hint="Check the path, or write one with `seatrial init -- COMMAND`.")
    version = root.mapping().get("version")
    if version is not None and (number := version.text(lenient=True)) != str(CONFIG_VERSION):
        hint = f"Upgrade seatrial if a newer one wrote this file; otherwise write `version: {CONFIG_VERSION}`."
        raise version.error(f"this release does not read settings of version {number}", hint=hint)
    if "mcpServers" in root.mapping():
        raise root.error("this is a host's list of servers, not seatrial's settings", hint="Name it with --mcp-config.")
    nodes = {name: node for name, node in root.mapping(("version", *SECTIONS)).items() if name != "version"}
    if "server" in nodes and "servers" in nodes:
        raise nodes["servers"].error("both `server` and `servers` are set", hint="Move `server` in with the others.")
    config = Config(path, nodes)
    if "servers" in nodes:
        nodes["servers"], config.own_nodes = _without_own_sections(nodes["servers"])
    config.validate(unset_is_fine=True)
    return config


def _without_own_sections(servers: Node) -> tuple[Node, dict[str, dict[str, Node]]]:
    """The list of servers with only the keys that define each, and the sections that were beside those keys."""
    from seatrial._config.settings import ServerSettings

    sections = [name for name in SECTIONS if name not in ("server", "servers", *ServerSettings._fields)]
    definitions, own = {}, {}
    for name, server in servers.mapping().items():
        entries = server.mapping((*ServerSettings._fields, *sections))
        definitions[name] = server.holding({key: node for key, node in entries.items() if key not in sections})
        if found := {key: node for key, node in entries.items() if key in sections}:
            own[name] = found
    return servers.holding(definitions), own


def _laid_over(shared: Node | None, own: Node, section: str = "") -> Node:
    """Mappings merge key by key, and `ignore` entries add up. Any other value takes the place of the shared one."""
    if shared is None:
        return own
    if section == "ignore":
        return own.holding([*own.items(), *shared.items()])
    if section == "scenarios":  # whose short form is its path
        shared, own = (
            one if one.is_null or type(one.content) is dict else one.holding({"path": one}) for one in (shared, own)
        )
    if not isinstance(shared.content, dict) or not (isinstance(own.content, dict) or (section and own.is_null)):
        return own
    laid = {key: _laid_over(shared.content.get(key), node) for key, node in own.mapping().items()}
    return own.holding(shared.content | laid)


def expanded(node: Node) -> Node:
    """Fill in `${VAR}` and `${VAR:-default}` from the environment. `$${` stands for `${` itself."""
    return node.map_scalars(_expand)


def _expand(node: Node) -> str:
    def value_of(match: re.Match[str]) -> str:
        name, default = match[1], match[2]
        if match[0] == "$${":
            return "${"
        if name is None:
            hint = "Write ${NAME} or ${NAME:-default}, or $${ for the two characters themselves."
            raise node.error(f"{node.name} has a malformed variable", hint=hint)
        if name in start_values.NAMES:  # filled in for each start
            return f"${{{name}}}"
        if default is not None:
            return os.environ.get(name) or default
        if name not in os.environ:
            message = f"{node.source}:{node.line}: the environment variable {name} is not set"
            raise UnsetVariableError(message, hint=f"Set it, or give it a default: ${{{name}:-value}}.")
        return os.environ[name]

    text = node.text(lenient=True)
    return re.sub(r"\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-([^}]*))?\})?", value_of, text) if "${" in text else text


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")
