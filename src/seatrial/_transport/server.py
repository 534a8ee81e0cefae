"""How to reach a server."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, Self, TypeAlias, cast

from seatrial._core.errors import UsageError
from seatrial._core.secrets import Secrets, secrets_in
from seatrial._core.text import suggestion
from seatrial._transport.start_values import PORT, StartValues

TransportName = Literal["stdio", "streamable-http", "sse"]
TRANSPORTS = ("stdio", "streamable-http", "sse")
Commands: TypeAlias = str | Sequence[str | os.PathLike[str] | Sequence[str | os.PathLike[str]]]
_LONGEST_TIMEOUT = 86_400
WITHOUT_SANDBOX = (
    "If the server's data is throwaway, go without the sandbox: `seatrial fuzz` takes --disposable in its place."
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Server:
    """A command to start, a URL to connect to, or both: a command that serves the URL.

    `timeout` bounds each wait, in seconds. `${SEATRIAL_PORT}` and `${SEATRIAL_TMP}` stand for a free port and a fresh
    folder, for each start.
    """

    command: str = ""
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | os.PathLike[str] | None = None
    url: str = ""
    transport: TransportName | None = None  # detected when None
    headers: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 30.0
    protocol: str | None = None  # the newest that the server speaks when None
    capabilities: Sequence[str] | None = None  # the names of those that we declare; all when None
    roots: Sequence[str] = ()  # the folders that the server gets when it asks for them
    client_cert: str | os.PathLike[str] | None = None  # a PEM file, which may hold the key too
    client_key: str | os.PathLike[str] | None = None
    sandbox: bool = False  # run the command under bubblewrap, where it changes no real file and has no network
    writable: Sequence[str | os.PathLike[str]] = ()  # folders where its writes are real all the same
    setup: Commands = ()  # run before each start
    teardown: Commands = ()  # run after each start

    def __post_init__(self) -> None:
        self._check_way()
        if isinstance(self.args, str):
            raise UsageError("a server's args must be a list of words", hint="Split the string into its arguments.")
        if isinstance(self.roots, str | os.PathLike) or isinstance(self.capabilities, str):
            raise UsageError("a server's roots and capabilities must be lists", hint="Put the value in a list.")
        if self.client_key and not self.client_cert:
            raise UsageError("there is a client_key but no certificate", hint="Add --client-cert, or `client_cert`.")
        self._hold_paths_as_text()
        texts = (self.command, self.url, *self.args, *self.env.values(), *self.headers.values())
        if not all(isinstance(text, str) for text in texts):
            hint = "Give the command as one string and its arguments in `args`, and put numbers in quotes."
            raise UsageError("a server's command, url, args, env and headers must hold text", hint=hint)
        if self.transport is not None and self.transport not in TRANSPORTS:
            hint = suggestion(self.transport, TRANSPORTS, "transports")
            raise UsageError(f"unknown transport {self.transport!r}", hint=hint)
        if self.transport and (self.transport == "stdio") == bool(self.url):
            needs = "a command, and no URL" if self.transport == "stdio" else "a URL"
            raise UsageError(f"the {self.transport} transport needs {needs}", hint="Leave the transport out.")
        if not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise UsageError(
                f"the timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds", hint="The default is 30."
            )
        self._check_sandbox()
        if self.url:
            self._check_url()
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise UsageError("a header has no valid name", hint="Write it as 'Name: value'.")
            if re.search(r"[^\t\x20-\x7e]", value.strip()):
                raise UsageError(
                    f"the value of the header {name} holds a line break or a character outside ASCII",
                    hint="Check it for pasted quotes or a stray newline.",
                )

    def _check_way(self) -> None:
        if not (self.command or self.url):
            raise UsageError("a server needs either a command or a URL", hint="Give one of the two, or both.")

    def _check_url(self) -> None:
        if PORT in self.url and not self.command:
            hint = "Add the command that starts the server, or write the port on which it runs."
            raise UsageError(f"the URL has {PORT}, but there is no command to give that port to", hint=hint)
        if self.command and re.match(r"\w+://[^/]*:(/|$)", self.url):
            hint = f"A shell empties {PORT} unless it stands in single quotes."
            raise UsageError("the server's URL has nothing after its colon", hint=hint)
        check_url(self.url.replace(PORT, "1"), "the server's")

    def _check_sandbox(self) -> None:
        if isinstance(self.writable, str | os.PathLike):
            raise UsageError("a server's writable must be a list of folders", hint="Put the folder in a list.")
        if self.sandbox and self.url:
            hint = f"Give the command that serves it over stdio, if there is one.\n{WITHOUT_SANDBOX}"
            raise UsageError("the sandbox has no network, so it cannot hold a server at a URL", hint=hint)

    def _hold_paths_as_text(self) -> None:
        command, *args = (
            os.fspath(word) if isinstance(word, os.PathLike) else word for word in (self.command, *self.args)
        )
        object.__setattr__(self, "command", command)
        object.__setattr__(self, "args", tuple(args))
        object.__setattr__(self, "roots", tuple(map(os.fspath, self.roots)))
        for step in ("setup", "teardown"):
            object.__setattr__(self, step, commands_in(getattr(self, step), step))

    def __repr__(self) -> str:
        return f"<Server {label_of(self)}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class ResolvedServer(Server):
    """A server with what a run has found out about reaching it: how to sign in, and which values are secret."""

    auth: Any = None  # an httpx2.Auth for every request
    # Beside the values that look secret. The list grows during a run, as tokens are issued.
    known_secrets: list[str] = field(default_factory=list, compare=False)
    withheld: frozenset[str] = frozenset()  # the variables of ours that its process does not inherit
    overlay: Any = None  # an Overlay that the sandbox uses for every start; otherwise each has a fresh one
    service: Any = None  # the Service that starts it, if it is reached over HTTP
    prepared: StartValues | None = None  # the values that are filled in, once `setup` has run
    is_moved: bool = False  # its `cwd` is a trial's, and not the user's

    @classmethod
    def of(cls, server: Server) -> Self:
        return server if isinstance(server, cls) else cls(**vars(server))


@dataclass(frozen=True, kw_only=True, repr=False)
class ServerObject(ResolvedServer):
    """A server of the official Python SDK or FastMCP, to be run in this process."""

    instance: object

    def _check_way(self) -> None:
        pass


class Runnable(Protocol):
    """What the server objects of the Python SDK and FastMCP have in common."""

    def run(self, *args: Any, **kwargs: Any) -> Any: ...


ServerLike: TypeAlias = Server | str | Sequence[str | os.PathLike[str]] | Runnable


def low_level_server(instance: object) -> Any:
    """The SDK's own server within a server object, or None. No SDK or FastMCP release has a public name for it."""
    inner = getattr(instance, "_lowlevel_server", None) or getattr(instance, "_mcp_server", instance)
    return inner if hasattr(inner, "create_initialization_options") and not isinstance(inner, type) else None


def commands_in(given: Commands, step: str) -> tuple[tuple[str, ...], ...]:
    """Each command's words, from a command line, one command's words, or a list of either."""
    items = [given] if isinstance(given, str) else [_as_text(item) for item in given]
    if len(items) > 1 and isinstance(items[0], str) and len(split_command(items[0])) == 1:
        if all(isinstance(item, str) and item.startswith("./") for item in items):
            hint = "Put each command in a list of its own, as in [[./first], [./second]] or [[./first, ./argument]]."
            raise UsageError(f"{step} could be one command or several", hint=hint)
        items = [items] if all(isinstance(item, str) for item in items) else items
    commands = [split_command(item) if isinstance(item, str) else item for item in items]
    if not all(
        isinstance(words, list) and words and all(isinstance(word, str) for word in words) for words in commands
    ):
        raise UsageError(f"{step} holds something that is no command", hint="Write a command line, or a list of them.")
    return tuple(map(tuple, commands))


def _as_text(item: Any) -> Any:
    if isinstance(item, list | tuple):
        return list(map(_as_text, item))
    return os.fspath(item) if isinstance(item, os.PathLike) else item


def check_url(url: str, whose: str) -> None:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        usable = False
    if not usable:
        raise UsageError(f"{whose} URL is not a valid HTTP URL", hint="Write it as http://HOST:PORT/PATH.")


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def split_command(line: str) -> list[str]:
    """A command line's words. A path that exists is one word, whatever spaces it holds."""
    if os.path.isfile(line) or (line and not any(char in line for char in " \t\n'\"")):
        return [line]
    import shlex

    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError:
        raise UsageError("the server's command line has an unclosed quote", hint="Close it.") from None


def as_server(server: ServerLike) -> Server:
    """A Server from itself, a URL, a command line, a list of words or a server object."""
    if isinstance(server, Server):
        return server
    if isinstance(server, str) and is_url(server):
        return Server(url=server)
    if low_level_server(server):
        return ServerObject(instance=server)
    if not isinstance(server, Sequence):
        hint = "Give a list of words, a command line, a URL, Server(**settings), or an MCPServer or FastMCP object."
        raise UsageError(f"a {type(server).__name__} does not name a server", hint=hint)
    words: list[Any] = split_command(server) if isinstance(server, str) else list(server)
    return Server(command=words[0] if words else "", args=tuple(words[1:]))


def steps_of(server: Server, step: Literal["setup", "teardown"]) -> tuple[tuple[str, ...], ...]:
    """The words of each of these commands."""
    return cast("tuple[tuple[str, ...], ...]", getattr(server, step))


def secrets_of(server: Server) -> Secrets:
    """All that must be masked in whatever this server's run writes."""
    return secrets_in(
        words=(
            server.command,
            *server.args,
            server.url,
            *itertools.chain(*steps_of(server, "setup"), *steps_of(server, "teardown")),
        ),
        env=server.env,
        headers=server.headers,
        inherited=os.environ,
        known=server.known_secrets if isinstance(server, ResolvedServer) else (),
    )


def label_of(server: Server) -> str:
    """The server in a message: its command line or its URL, with secrets masked."""
    if isinstance(server, ServerObject):
        return f"{type(server.instance).__name__} object"
    return secrets_of(server).mask(server.url or " ".join((server.command, *server.args)))
