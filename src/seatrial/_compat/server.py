"""Bellwether's `server` section as seatrial's, and the secrets that must stay out of every converted file."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from seatrial._behaviour.requests import secret_in_argument
from seatrial._compat.bellwether import BellwetherConfig
from seatrial._config.initial import draft_config
from seatrial._core.errors import UsageError
from seatrial._core.files import relative_path
from seatrial._core.json_values import Json, JsonObject, parse_json
from seatrial._core.secrets import Secrets, secrets_in_setting
from seatrial._core.yaml_nodes import yaml_documents
from seatrial._transport.server import Server, TransportName, secrets_of, split_command


class SecretVariables:
    """The environment variables that replace the secrets in stored calls."""

    def __init__(self, known: Secrets, names: Mapping[str, str], variables: list[str]) -> None:
        self.known = known
        self.variables = variables  # those that the user has yet to set
        self._names = {**{value: name for name, value in os.environ.items() if value in known.values}, **names}

    def substitute(self, value: Json, form: str = "${{env:{}}}", key: str = "") -> Json:
        if isinstance(value, dict):
            return {name: self.substitute(child, form, name) for name, child in value.items()}
        if isinstance(value, list):
            return [self.substitute(child, form, key) for child in value]
        if not isinstance(value, str):
            return value
        secrets = [
            secret
            for secret in self.known.values
            if secret in value and Secrets([secret]).mask_contract(value) != value
        ]
        secrets += filter(None, [secret_in_argument(key, value)])
        for secret in sorted(secrets, key=len, reverse=True):
            if secret in value:
                value = value.replace(secret, form.format(self._name(secret, key)))
        return value

    def _name(self, secret: str, key: str) -> str:
        if secret not in self._names:
            name = "MCP_" + ("_".join(re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+", key)).upper() or "SECRET")
            while name in self._names.values() or name in self.variables:
                name += "_2"
            self._names[secret] = name
        if (name := self._names[secret]) not in self.variables and os.environ.get(name) != secret:
            self.variables.append(name)
        return name


def server_section(old: BellwetherConfig, given: Server | None) -> tuple[JsonObject, SecretVariables]:
    try:
        server = _server(old, given)
    except UsageError as error:
        raise old.root.mapping()["server"].error(error.message, hint=error.hint) from None
    if server is None:
        old.advice.append("The settings name no server: add a `server` section, or give each command one after --.")
        return {}, SecretVariables(secrets_of(Server(command="none")), {}, [])
    draft = draft_config(server, "default", old.destination)
    # The draft quotes as JSON does, where YAML reads an escaped surrogate pair as two characters.
    section = parse_json(json.dumps(yaml_documents(draft.text, "")[0].mapping()["server"].value))
    if (old.folder / ".env").exists():
        old.drop(".env", "seatrial does not read it, so export the variables that the server needs")
    section = {key: value for key, value in section.items() if (key, value) not in (("cwd", "."), ("args", []))}
    literal = Secrets(secret for secret in secrets_of(server).values if "${" not in secret)
    return section, SecretVariables(literal, _names_given(server, section, literal), draft.variables)


def _names_given(server: Server, section: JsonObject, secrets: Secrets) -> dict[str, str]:
    """The variable that the new section has in place of each secret."""
    before = (*server.args, *server.env.values(), *server.headers.values())
    after = (*section.get("args", ()), *section.get("env", {}).values(), *section.get("headers", {}).values())
    names: dict[str, str] = {}
    for plain, hidden in zip(before, after, strict=True):
        for variable in re.finditer(r"\$\{(\w+)\}", hidden):
            names |= {secret: variable[1] for secret in secrets.values if hidden.replace(variable[0], secret) == plain}
    return names


def _server(old: BellwetherConfig, given: Server | None) -> Server | None:
    line, args = old.take("server.command", str, ""), old.take("server.args", tuple[str, ...], ())
    url, transport = old.take("server.url", str, ""), old.take("server.transport", TransportName)
    env, headers = (
        {name: _without_secret_default(name, value) for name, value in old.take(key, Mapping[str, str], {}).items()}
        for key in ("server.env", "server.headers")
    )
    timeout = old.take("server.timeout", float, 30_000) / 1000
    if given is not None:
        given = replace(given, timeout=timeout) if given.timeout == Server.timeout else given
        if given.url:
            return replace(given, headers={**headers, **given.headers})
        return replace(given, env={**env, **given.env})
    is_remote = bool(url) and (transport != "stdio" if transport and line else not line)
    unused = {"command": line, "args": args, "env": env} if is_remote else {"url": url, "headers": headers}
    for key in (key for key, value in unused.items() if value):
        old.drop(f"server.{key}", f"it has no effect on a server that is {'remote' if is_remote else 'a command'}")
    if is_remote:
        server = Server(
            url="http://localhost" if "${" in url else url,
            transport=None if transport == "stdio" else transport,
            headers=headers,
            timeout=timeout,
        )
        # The URL is checked when it is used, once its variables are filled in.
        object.__setattr__(server, "url", _without_secret_default("", url))
        return server
    words = [*(split_command(line) if not args or not os.path.exists(old.folder / line) else [line]), *args]
    if not line.strip():
        return None
    is_here = old.folder.resolve() == old.destination.resolve() == Path.cwd()
    return Server(
        command=words[0],
        args=tuple(_without_secret_default("", word) for word in words[1:]),
        env=env,
        cwd=None if is_here else relative_path(old.folder),
        timeout=timeout,
    )


def _without_secret_default(name: str, text: str) -> str:
    """The text without secret defaults: `${TOKEN:-sk-123}` becomes `${TOKEN}`."""

    def cut(match: re.Match[str]) -> str:
        is_secret = any(secret for label in (name, match[1]) for secret in secrets_in_setting(label, match[2]))
        return f"${{{match[1]}}}" if is_secret else match[0]

    return re.sub(r"\$\{(\w+):-([^}]+)\}", cut, text)
