"""How to reach a server."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

from seatrial._core.errors import UsageError
from seatrial._core.secrets import Secrets, secrets_in
from seatrial._core.text import suggestion

TransportName = Literal["stdio", "streamable-http", "sse"]
TRANSPORTS = ("stdio", "streamable-http", "sse")
_LONGEST_TIMEOUT = 86_400
WITHOUT_SANDBOX = (
    "If the server's data is throwaway, go without the sandbox: `seatrial fuzz` takes --disposable in its place."
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Server:
    """A command to start, or a URL to connect to. `timeout` bounds each wait, in seconds."""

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

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise UsageError("a server needs either a command or a URL", hint="Give exactly one of the two.")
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
        if self.transport and (self.transport == "stdio") != bool(self.command):
            needs = "a command" if self.transport == "stdio" else "a URL"
            raise UsageError(f"the {self.transport} transport needs {needs}", hint="Leave the transport out.")
        if not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise UsageError(
                f"the timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds", hint="The default is 30."
            )
        self._check_sandbox()
        if self.url:
            check_url(self.url, "the server's")
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise UsageError("a header has no valid name", hint="Write it as 'Name: value'.")
            if re.search(r"[^\t\x20-\x7e]", value.strip()):
                raise UsageError(
                    f"the value of the header {name} holds a line break or a character outside ASCII",
                    hint="Check it for pasted quotes or a stray newline.",
                )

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

    @classmethod
    def of(cls, server: Server) -> Self:
        return server if isinstance(server, cls) else cls(**vars(server))


ServerLike: TypeAlias = Server | str | Sequence[str | os.PathLike[str]]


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
    """A Server from itself, a URL, a command line or a list of words."""
    if isinstance(server, Server):
        return server
    if isinstance(server, str) and is_url(server):
        return Server(url=server)
    if not isinstance(server, Sequence):
        hint = "Give a list of words, a command line, a URL, or Server(**settings)."
        raise UsageError(f"a {type(server).__name__} does not name a server", hint=hint)
    words: list[Any] = split_command(server) if isinstance(server, str) else list(server)
    return Server(command=words[0] if words else "", args=tuple(words[1:]))


def secrets_of(server: Server) -> Secrets:
    """All that must be masked in whatever this server's run writes."""
    return secrets_in(
        words=(server.command, *server.args, server.url),
        env=server.env,
        headers=server.headers,
        inherited=os.environ,
        known=server.known_secrets if isinstance(server, ResolvedServer) else (),
    )


def label_of(server: Server) -> str:
    """The server in a message: its command line or its URL, with secrets masked."""
    return secrets_of(server).mask(server.url or " ".join((server.command, *server.args)))
