"""The core sections of seatrial.yaml. A field's name, type and default here are its definition."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self, TypeVar

from seatrial._auth.settings import OAuthSettings
from seatrial._core.errors import UsageError
from seatrial._core.findings import Severity
from seatrial._core.yaml_nodes import Node
from seatrial._protocol.capabilities import checked_names
from seatrial._protocol.revisions import check_revision
from seatrial._transport.server import ResolvedServer, TransportName, commands_in, split_command

BASELINE_NAME = "seatrial-baseline.json"

Settings = TypeVar("Settings", bound=NamedTuple)
FailOn = Literal["info", "safe", "warning", "breaking", "never"]
Policy = Literal["default", "strict"]
Allowance = Literal["accepted", "bumped", "deprecated", "unused"]


class CommandList(tuple[tuple[str, ...], ...]):
    """`setup` or `teardown`: the words of each command."""

    @classmethod
    def from_node(cls, node: Node) -> Self:
        def words(one: Node) -> Any:
            return list(map(words, one.items())) if isinstance(one.content, list) else one.text(lenient=True)

        try:
            return cls(() if node.is_null else commands_in(words(node), node.name))
        except UsageError as error:
            raise node.error(error.message, hint=error.hint) from None


class ServerSettings(NamedTuple):
    command: str | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    cwd: str | None = None
    transport: TransportName | None = None
    url: str | None = None
    headers: Mapping[str, str] = {}
    timeout: float | None = None
    protocol: str | None = None
    oauth: OAuthSettings | None = None
    sandbox: bool = False
    writable: tuple[str, ...] = ()
    setup: CommandList = CommandList()
    teardown: CommandList = CommandList()
    capabilities: tuple[str, ...] | None = None
    roots: tuple[str, ...] = ()
    client_cert: str | None = None
    client_key: str | None = None

    def validate(self) -> None:
        checked_names(self.capabilities or ())
        if self.protocol is not None:
            check_revision(self.protocol)
        if self.command or self.url:
            self.as_server()

    def as_server(self) -> ResolvedServer:
        # With separate args, the command is one word, even if it is a path with spaces that is not there yet.
        is_path = self.command is not None and bool(self.args) and self.command.startswith(("/", "."))
        command, *args = ([self.command] if is_path else split_command(self.command or "")) or [""]
        return ResolvedServer(
            command=command or "",
            args=(*args, *self.args),
            env=self.env,
            cwd=self.cwd,
            transport=self.transport,
            url=self.url or "",
            headers=self.headers,
            timeout=ResolvedServer.timeout if self.timeout is None else self.timeout,
            protocol=self.protocol,
            sandbox=self.sandbox,
        )


class NamedServers(dict[str, ServerSettings]):
    @classmethod
    def from_node(cls, node: Node) -> Self:
        return cls(node.read(Mapping[str, ServerSettings]))


class BaselineSettings(NamedTuple):
    path: str = BASELINE_NAME
    resources: bool = True  # off for a server that lists live data as resources
    settle_seconds: float = 3.0  # how long a server may take to fill its lists

    def validate(self) -> None:
        if not 0 <= self.settle_seconds <= 3600:
            raise UsageError("settle_seconds must be from 0 to 3600", hint="The default is 3.")


class CheckSettings(NamedTuple):
    fail_on: FailOn = "info"
    fail_on_drift: bool = False
    fail_on_low_confidence: bool = False
    min_severity: Severity = Severity.INFO
    policy: Policy = "default"
    allow: tuple[Allowance, ...] = ()
    traffic: tuple[str, ...] = ()  # files or folders of recorded calls
    strict: bool = False
    probe: bool = False
    goldens: bool = False


class DocsSettings(NamedTuple):
    path: str = "CONTRACT.md"
    on_check: bool = True  # with the section present, `check` keeps the page current


class VetSettings(NamedTuple):
    strict: bool = False
    no_calls: bool = False
    probe: bool = False
    clients: tuple[str, ...] = ()
    idle: float | None = None


def overridden(settings: Settings, **flags: Any) -> Settings:
    """A config section with the flags that were given laid over it."""
    return settings._replace(**{name: value for name, value in flags.items() if value not in (None, ())})
