"""Which servers a run is about, from flags, seatrial.yaml or a host's config, and where each keeps its files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from seatrial._auth.settings import with_credentials
from seatrial._config.file import Config, expanded
from seatrial._config.settings import BaselineSettings, ServerSettings
from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json
from seatrial._core.secrets import Secrets
from seatrial._core.text import listing, suggestion
from seatrial._core.yaml_nodes import Node
from seatrial._protocol.connector import Connector
from seatrial._transport.server import ResolvedServer, TransportName, secrets_of
from seatrial._transport.transcript import Transcript

if TYPE_CHECKING:
    from seatrial._config.host_entries import HostEntry

STATE_FOLDER = ".seatrial"


class ServerFlags(NamedTuple):
    """What the command line says about the server."""

    words: tuple[str, ...] = ()
    url: str | None = None
    transport: TransportName | None = None
    headers: Mapping[str, str] = {}
    env: Mapping[str, str] = {}
    cwd: str | None = None
    timeout: float | None = None
    protocol: str | None = None
    mcp_config: Path | None = None
    name: str | None = None
    sandbox: bool = False
    writable: tuple[str, ...] = ()
    client_cert: Path | None = None
    client_key: Path | None = None

    @property
    def names_a_server(self) -> bool:
        return bool(self.words or self.url or self.mcp_config)

    @property
    def overrides_the_server(self) -> bool:
        """Whether the flags may give another catalog than the settings alone would."""
        return any((self.words, self.url, self.headers, self.env, self.cwd, self.protocol, self.client_cert))


class Target:
    """One server in its project. `name` is empty unless it is one of a list."""

    def __init__(
        self, config: Config, load: Callable[[], ResolvedServer], name: str = "", baseline: Path | None = None
    ) -> None:
        self.config = config.for_server(name)
        self.name = name
        self.transcript = Transcript()
        self.settings = self.config.section("baseline", BaselineSettings)
        self._unnamed_baseline = baseline or config.resolve(config.section("baseline", BaselineSettings).path)
        self.baseline_path = self.own(baseline) if baseline else self.path_of("baseline", "path", self.settings.path)
        self.baseline_is_named = baseline is not None
        self.state_folder = config.folder / STATE_FOLDER
        self.definition: Json = None  # the server's entry in the settings or in a host's config, as it is written
        self.is_overridden = False  # flags name the server, or change how it is run
        self.other_names: tuple[str, ...] = ()  # of the rest of its list
        self.notes: list[str] = []  # about its entry in a host's config; they come when the server is loaded
        self.list_notes: tuple[str, ...] = ()  # about the rest of that config
        self._load = load
        self._early: Connector | None = None

    @cached_property
    def server(self) -> ResolvedServer:
        """The server, loaded on first use so that a command which starts nothing needs none of its variables."""
        return self._load()

    @property
    def is_loaded(self) -> bool:
        return "server" in self.__dict__

    @property
    def secrets(self) -> Secrets:
        return secrets_of(self.server) if self.is_loaded else Secrets()

    def take_notes(self) -> tuple[str, ...]:
        """The notes about its entry that have not been shown yet."""
        notes = tuple(map(self.secrets.mask, dict.fromkeys(self.notes)))
        self.notes.clear()
        return notes

    def start_early(self) -> None:
        """Let a stdio server boot while the caller loads the rest of seatrial. The next `connector` takes it over."""
        self._early = self.connector()
        self._early.start_early()

    def connector(self) -> Connector:
        """A connector to the server, which the caller must close."""
        early, self._early = self._early, None
        return early or Connector(self.server, self.transcript)

    def other_baselines(self) -> list[Path]:
        """Those of the rest of its list."""
        named = self._unnamed_baseline if self.baseline_is_named else None
        return [Target(self.config.shared, self._load, name, named).baseline_path for name in self.other_names]

    def unlisted_baselines(self) -> dict[str, Path]:
        """The baselines beside this server's whose servers are not in its list, by the name of the server."""
        stem, dot, suffixes = self._unnamed_baseline.name.partition(".")
        pattern = re.compile(rf"{re.escape(stem)}\.([\w%-]+){re.escape(dot + suffixes)}")
        listed = {_in_file_name(name) for name in (self.name, *self.other_names)}
        found = ((pattern.fullmatch(path.name), path) for path in sorted(self._unnamed_baseline.parent.glob("*")))
        return {unquote(match[1]): path for match, path in found if match and match[1] not in listed}

    def path_of(self, section: str, key: str, value: str) -> Path:
        """Where a setting puts this server's file. A path that a list of servers shares gets the server's name."""
        path = self.config.resolve(value)
        return path if self.config.is_set_for(self.name, section, key) else self.own(path)

    def own(self, path: Path) -> Path:
        """This server's own copy of a file: seatrial-baseline.NAME.json when it is one of a list."""
        if not self.name:
            return path
        stem, dot, suffixes = path.name.partition(".")
        return path.with_name(f"{stem}.{_in_file_name(self.name)}{dot}{suffixes}")


def _in_file_name(name: str) -> str:
    return re.sub(r"[^\w-]", lambda match: f"%{ord(match[0]):02X}", name)


def targets_for(config: Config, flags: ServerFlags, baseline: Path | None = None) -> list[Target]:
    if flags.mcp_config and (flags.words or flags.url):
        raise UsageError("the server is given twice", hint="Use --mcp-config, or else a command after -- and --url.")
    hosted: dict[str, HostEntry] = {}
    list_notes: tuple[str, ...] = ()
    if flags.mcp_config:
        from seatrial._config.host_configs import read_host_config

        hosted, list_notes, alternatives = read_host_config(flags.mcp_config)
        if flags.name and flags.name in alternatives:
            hosted = {flags.name: alternatives[flags.name]}
        loaders = {name: partial(_from_host, entry, flags) for name, entry in hosted.items()}
        definitions: dict[str, Json] = {name: entry.values for name, entry in hosted.items()}
    elif config.has("servers") and (flags.name or not flags.names_a_server):
        nodes = config.nodes["servers"].mapping()
        loaders = {name: partial(_from_config, config, node, flags) for name, node in nodes.items()}
        definitions = {name: node.value for name, node in nodes.items()}
    elif flags.name:
        raise UsageError("--server picks from a list of servers, and there is none", hint="Add --mcp-config FILE.")
    else:
        node = config.nodes.get("server")
        loaders, definitions = {"": partial(_from_config, config, node, flags)}, {"": node.value if node else None}
    if not loaders:
        hint = " ".join((*list_notes, "Add one, or name another file."))
        raise UsageError(f"{flags.mcp_config or config.path} lists no servers", hint=hint)
    if flags.name and flags.name not in loaders:
        raise UsageError(f"there is no enabled server {flags.name!r}", hint=suggestion(flags.name, loaders, "servers"))
    targets = [Target(config, load, name, baseline) for name, load in loaders.items() if flags.name in (None, "", name)]
    for target in targets:
        target.definition, target.is_overridden = definitions[target.name], flags.overrides_the_server
        target.other_names = tuple(name for name in loaders if name != target.name)
        target.notes = hosted[target.name].notes if hosted else []
        target.list_notes = () if flags.name else list_notes
    if baseline and len(targets) == 1:
        targets[0].baseline_path = baseline
    return targets


def one_target(config: Config, flags: ServerFlags, baseline: Path | None = None) -> Target:
    first, *others = targets = targets_for(config, flags, baseline)
    if others:
        names = listing((target.name for target in targets), most=10, last="or")
        raise UsageError("this command takes one server", hint=f"Pick one with --server: {names}.")
    return first


def credentials_meant_elsewhere(config: Config, url: str) -> int | None:
    """The line of the headers or login that the settings hold for a URL in another origin than this one."""
    from seatrial._transport.addresses import origin_of

    entries = config.nodes["server"].mapping() if config.has("server") else {}
    held = entries.get("headers") or entries.get("oauth") or entries.get("client_cert")
    configured = origin_of(entries["url"].text(lenient=True)) if "url" in entries else None
    return held.line if held and configured and configured[1] and configured != origin_of(url) else None


def _from_config(config: Config, node: Node | None, flags: ServerFlags) -> ResolvedServer:
    settings = ServerSettings()
    if node is not None:
        settings = expanded(_without_overridden(node, flags)).read(ServerSettings)
    if flags.words or flags.url:
        command, *args = flags.words or ("",)
        server = ResolvedServer(
            command=command,
            args=args,
            env=settings.env,
            url=flags.url or "",
            headers=settings.headers,
            transport=settings.transport,
        )
    elif settings.command or settings.url:
        server = settings.as_server()
    else:
        where = f"{config.path} names no server" if config.path else "no server was given"
        hint = "Name it after --, as in `-- node server.js`, or with --url; `seatrial init` writes it to seatrial.yaml."
        raise UsageError(where, hint=hint)
    cwd = config.resolve(settings.cwd or ".") if settings.cwd or not flags.words else Path()
    server = replace(
        server,
        cwd=None if cwd == Path() else cwd,
        timeout=server.timeout if settings.timeout is None else settings.timeout,
        protocol=settings.protocol,
        sandbox=settings.sandbox,
        setup=settings.setup,
        teardown=settings.teardown,
        writable=tuple(map(config.resolve, settings.writable)),
        capabilities=settings.capabilities,
        roots=tuple(root if root.startswith("file://") else str(config.resolve(root)) for root in settings.roots),
        client_cert=config.resolve(settings.client_cert) if settings.client_cert else None,
        client_key=config.resolve(settings.client_key) if settings.client_key else None,
    )
    return with_credentials(_with_flags(server, flags), settings.oauth)


def _without_overridden(node: Node, flags: ServerFlags) -> Node:
    """A server's settings without those that flags replace, whose variables then need not be set."""
    entries = dict(node.mapping())
    dropped = ["command", "args", "url"] if flags.names_a_server else []
    dropped += ["transport", "headers", "oauth"] if flags.words and not flags.url else []
    if flags.url and not flags.words:  # the server runs already
        dropped += ["env", *(("setup", "teardown") if "command" in entries else ())]
    dropped += ["transport"] if flags.url and "url" not in entries else []
    dropped += [name for name in ("transport", "cwd", "timeout", "protocol") if getattr(flags, name) is not None]
    dropped += ["client_cert", "client_key"] if flags.client_cert or (flags.words and not flags.url) else []
    for name, given in (("env", set(flags.env)), ("headers", {name.lower() for name in flags.headers})):
        if name in entries and given:
            kept = {
                key: value
                for key, value in entries[name].mapping().items()
                if (key if name == "env" else key.lower()) not in given
            }
            entries[name] = node.holding(kept)
    return node.holding({name: value for name, value in entries.items() if name not in dropped})


def _from_host(entry: HostEntry, flags: ServerFlags) -> ResolvedServer:
    server, oauth = entry.load(flags.env, flags.headers)
    return with_credentials(_with_flags(server, flags), oauth)


def _with_flags(server: ResolvedServer, flags: ServerFlags) -> ResolvedServer:
    if flags.writable and not (flags.sandbox or server.sandbox):
        raise UsageError("--writable is for the sandbox, which is off", hint="Add --sandbox, or leave it out.")
    replaced = {name.lower() for name in flags.headers}
    kept = {name: value for name, value in server.headers.items() if name.lower() not in replaced}
    return replace(
        server,
        env={**server.env, **flags.env},
        headers={**kept, **flags.headers},
        cwd=os.path.expanduser(flags.cwd) if flags.cwd else server.cwd,
        transport=flags.transport or server.transport,
        timeout=server.timeout if flags.timeout is None else flags.timeout,
        protocol=flags.protocol or server.protocol,
        client_cert=flags.client_cert or server.client_cert,
        client_key=flags.client_key or server.client_key,
        sandbox=flags.sandbox or server.sandbox,
        writable=(*server.writable, *map(os.path.expanduser, flags.writable)),
    )
