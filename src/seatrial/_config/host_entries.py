"""One server's entry in a host's config, and the server that it stands for."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from seatrial._auth.settings import OAuthSettings
from seatrial._config.host_variables import Fill, Place, as_text
from seatrial._core.errors import FileError, SeatrialError
from seatrial._core.files import read_text
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.text import listing, shorten
from seatrial._transport.server import ResolvedServer, TransportName, split_command

_TRANSPORTS: dict[str, TransportName | None] = {
    **dict.fromkeys(("", "stdio", "local")),
    **dict.fromkeys(("http", "remote")),  # hosts fall back to HTTP+SSE from these, as detection does
    "streamablehttp": "streamable-http",
    "sse": "sse",
}
_URL_KEYS = ("httpUrl", "url", "serverUrl")
_OAUTH_KEYS = {
    "client_id": ("clientId", "client_id", "CLIENT_ID"),
    "client_secret": ("clientSecret", "client_secret", "CLIENT_SECRET"),
    "scope": ("scopes", "scope"),
    "redirect_uri": ("redirectUri",),
}
# Keys that change neither how a server is reached nor what it lists.
_FOR_THE_HOST_ALONE = frozenset(
    {
        *("enabled", "disabled", "required", "source", "gallery", "dev", "oauth.enabled"),
        *("name", "title", "description", "icon", "version", "comment", "_comment", "$comment"),
        *("trust", "alwaysAllow", "autoApprove", "alwaysLoad", "timeout", "tool_timeout_sec"),
    }
)
_FILTERS = frozenset({"includeTools", "excludeTools", "enabled_tools", "disabled_tools", "disabledTools", "tools"})


class Host(NamedTuple):
    """How the entries of one file are read."""

    path: Path
    fill: Fill
    workspace: Path  # where servers start
    inputs: Mapping[str, JsonObject] = {}
    variables: Mapping[str, str] = {}  # from a .env file that the host reads; the environment wins
    timeout: tuple[str, float] | None = None  # the key that lengthens the wait for a start, and its seconds per unit


class HostEntry:
    """One server's settings, with their types checked and their variables filled in as they are read."""

    def __init__(self, host: Host, name: str, values: Json) -> None:
        self.host, self.name = host, name
        self.values: JsonObject = values if isinstance(values, dict) else {}
        self.notes: list[str] = []  # what `load` did not use, or could not fill in
        self._secrets: list[str] = []
        self._read: set[str] = set()
        self._overridden: set[str] = set()
        self._environment: Mapping[str, str] = {}

    def load(
        self, env: Mapping[str, str] = {}, headers: Mapping[str, str] = {}
    ) -> tuple[ResolvedServer, OAuthSettings | None]:
        """The server and its login. `env` and `headers` are those of the flags, which replace the entry's own."""
        self._overridden = {name.lower() for name in (*env, *headers)}
        self._environment = {**self.host.variables, **os.environ, **env}
        try:
            server = self._server()
            oauth = self._oauth() if server.url else None
        except SeatrialError as error:
            raise FileError(f"{self.host.path}: server {self.name!r}: {error.message}", hint=error.hint) from None
        self._note_unused()
        return server, oauth

    def _server(self) -> ResolvedServer:
        kind = self._text("type", "transport")
        transport = re.sub(r"[-_]", "", kind.lower())
        if transport not in _TRANSPORTS:
            raise FileError(f"the transport {kind!r} is not one of MCP's", hint="Use stdio, http or sse.")
        has_url, has_command = any(map(self.values.get, _URL_KEYS)), bool(self.values.get("command"))
        if not has_url and not has_command:
            raise FileError("it has neither a command nor a url", hint="Add one of the two.")
        common: JsonObject = {"timeout": self._timeout(), "known_secrets": self._secrets}
        if has_url and (not has_command or transport not in ("", "stdio", "local")):
            url = self._text(*_URL_KEYS)
            return ResolvedServer(url=url, transport=_TRANSPORTS[transport], headers=self._headers(), **common)
        program, *args = self._command()
        env = self._env_file() | self._table("env") | self._table("environment")
        # Codex passes on only the variables that are named here, and we pass on all.
        env |= {name: os.environ[name] for name in self._names("env_vars") if name in os.environ}
        cwd = self.host.workspace / os.path.expanduser(self._text("cwd"))
        return ResolvedServer(command=program, args=tuple(args), env=env, cwd=cwd, **common)

    def _command(self) -> list[str]:
        args = self._words("args")
        if isinstance(self.values["command"], list):
            return [*self._words("command"), *args] or [""]
        command = self._text("command")
        # Hosts differ on whether a command may be a whole command line.
        is_file = os.path.isfile(self.host.workspace / command)
        is_one_word = is_file or (bool(args) and os.path.isabs(command))
        return [*([command] if is_one_word else split_command(command) or [""]), *args]

    def _timeout(self) -> float:
        """The default timeout, or the host's own for a start if that is longer."""
        key, unit = self.host.timeout or ("", 0)
        value = self._get(key)
        seconds = min(value, 86_400 / unit) * unit if key and isinstance(value, int | float) else 0
        return max(seconds, ResolvedServer.timeout)

    def _headers(self) -> dict[str, str]:
        headers = self._table("headers") | self._table("http_headers")
        named = self._table("env_http_headers")
        headers |= {header: os.environ[name] for header, name in named.items() if name in os.environ}
        if (name := self._text("bearer_token_env_var")) and "authorization" not in self._overridden:
            if name not in os.environ:
                raise FileError(f"the environment variable {name} is not set", hint="Set it, and run again.")
            headers["Authorization"] = f"Bearer {os.environ[name]}"
        return headers

    def _oauth(self) -> OAuthSettings | None:
        within = "auth" if "auth" in self.values else "oauth"  # Cursor's word for it
        if not isinstance(self.values.get(within), dict):
            self._read.add("oauth")
            return None
        values: JsonObject = {
            field: " ".join(self._words(key)) if isinstance(self._get(key), list) else self._text(key)
            for field, keys in _OAUTH_KEYS.items()
            for key in (f"{within}.{key}" for key in keys)
            if self._get(key)
        }
        if port := self._text(f"{within}.callbackPort"):
            values.setdefault("redirect_uri", f"http://localhost:{port}/callback")
        # Hosts sign their user in through a browser, whether or not the client has a secret.
        settings = OAuthSettings(grant="authorization_code", **{key: value for key, value in values.items() if value})
        settings.validate()
        return settings if any(values.values()) else None

    def _env_file(self) -> dict[str, str]:
        name = self._text("envFile")
        return read_env_file(self.host.workspace / name, hint="It is the server's envFile.") if name else {}

    def _note_unused(self) -> None:
        keys = [
            inner
            for key, value in self.values.items()
            if value not in (None, False, "", [], {}, ["*"])
            for inner in ([f"{key}.{name}" for name in value] if _is_login(key, value) else [key])
        ]
        unused = [key for key in keys if key not in self._read and key not in _FOR_THE_HOST_ALONE]
        if "headersHelper" in unused:
            unused.remove("headersHelper")
            self.notes.append("Its headersHelper command was not run. Give the headers that it prints with -H.")
        if filters := [key for key in unused if key in _FILTERS]:
            self.notes.append(f"Every tool is covered, also those that the host hides by {listing(filters)}.")
        if others := [shorten(key, 60) for key in unused if key not in _FILTERS]:
            self.notes.append(f"Not used from its entry: {listing(others, most=10)}.")

    def _get(self, key: str) -> Json:
        """The value at a key, or at `outer.inner`."""
        self._read.add(key)
        outer, _, inner = key.partition(".")
        return self.values[outer].get(inner) if inner else self.values.get(key)

    def _typed(self, key: str, kind: type, wanted: str) -> Json:
        value = self._get(key)
        if value is not None and not isinstance(value, kind):
            raise FileError(f"{key} must be {wanted}", hint="Fix the entry.")
        return value or kind()

    def _text(self, *keys: str) -> str:
        key = next((key for key in keys if self._get(key) not in (None, "")), None)
        return "" if key is None else "".join(self._filled(self._get(key), key))

    def _words(self, key: str) -> list[str]:
        return [word for value in self._typed(key, list, "a list") for word in self._filled(value, key)]

    def _names(self, key: str) -> list[str]:
        return [str(one.get("name") if isinstance(one, dict) else one) for one in self._typed(key, list, "a list")]

    def _table(self, key: str) -> dict[str, str]:
        return {
            name: "".join(self._filled(value, f"{key}.{name}"))
            for name, value in self._typed(key, dict, "an object").items()
            if value is not None and name.lower() not in self._overridden
        }

    def _filled(self, value: Json, key: str) -> list[str]:
        if not isinstance(value, str | int | float):
            raise FileError(f"{key} must hold text", hint="Fix the entry.")
        host = self.host
        folder = host.path.absolute().parent
        place = Place(
            key, self.values, folder, host.workspace, host.inputs, self._environment, self.notes, self._secrets
        )
        filled = host.fill(as_text(value), place)
        return [filled] if isinstance(filled, str) else filled


def _is_login(key: str, value: Json) -> bool:
    return key in ("oauth", "auth") and isinstance(value, dict)


def read_env_file(path: Path, *, hint: str = "") -> dict[str, str]:
    line = r"""^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*))"""
    return {
        key: double or single or bare.partition(" #")[0].strip()
        for key, double, single, bare in re.findall(line, read_text(path, hint=hint), re.MULTILINE)
    }
