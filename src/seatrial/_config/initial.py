"""The seatrial.yaml that `init` writes: short, commented, and with no secret in it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from seatrial._config.file import CONFIG_VERSION
from seatrial._core.escapes import quoted_yaml
from seatrial._core.files import relative_path
from seatrial._core.secrets import secrets_in_header, secrets_in_setting, secrets_in_words
from seatrial._transport.server import Server

_HEAD = f"""\
# Settings for seatrial. ${{VAR}} and ${{VAR:-default}} come from the environment.
version: {CONFIG_VERSION}
"""
_NO_SERVER = """\
# server:
#   command: node server.js   # or url: http://localhost:8000/mcp
"""
_CHECK = {
    "default": """\
check:
  fail_on: info         # the least severity that fails a check: info, warning, breaking or never
  fail_on_drift: false  # true makes a missing baseline an error, as it always is when CI is set
""",
    "ci": """\
check:
  fail_on: warning      # the least severity that fails a check: info, warning, breaking or never
  fail_on_drift: true   # a missing baseline is an error
""",
}
_DOCS = """\
docs:
  path: CONTRACT.md     # `check` keeps this page current, except under CI
"""
_EXPLORE = """\
explore:
  provider: ollama      # a local model, at OLLAMA_BASE_URL or http://localhost:11434
"""
_IGNORE = """\
# To live with a known finding (`seatrial rules` lists the rules):
# ignore:
#   - rule: tool.description
#     name: search
#     reason: The text holds today's date.
"""


class Draft(NamedTuple):
    text: str
    variables: list[str]  # those that stand in for secrets, and that the user has yet to set


def draft_config(server: Server | Mapping[str, Server] | None, preset: str, folder: Path = Path()) -> Draft:
    """The text of a file in `folder` for one server, or for several by name."""
    variables = _Variables()

    def entry(key: str, one: Server, indent: str = "") -> str:
        lines = _server_lines(_seen_from(folder, one), variables)
        return f"{indent}{key}:\n" + "".join(f"{indent}  {line}\n" for line in lines)

    if isinstance(server, Mapping):
        servers = "servers:\n" + "".join(entry(_scalar(name), one, "  ") for name, one in server.items())
    else:
        servers = entry("server", server) if server else _NO_SERVER
    sections = [
        _HEAD,
        servers,
        _CHECK.get(preset, _CHECK["default"]),
        _DOCS,
        *([_EXPLORE] if preset == "local" else []),
        _IGNORE,
    ]
    return Draft("\n".join(sections), variables.unset())


def _seen_from(folder: Path, server: Server) -> Server:
    """The server with such paths that it starts from a file in `folder` where it would from here."""
    if server.command and folder.resolve() != Path.cwd() and not os.path.isabs(server.cwd or "."):
        server = replace(server, cwd=relative_path(server.cwd or ".", folder))
    elif server.cwd and Path(server.cwd).resolve().is_relative_to(folder.resolve()):
        server = replace(server, cwd=relative_path(server.cwd, folder).removesuffix(os.curdir))
    writable = [path if os.path.isabs(path) else relative_path(path, folder) for path in server.writable]
    return replace(server, writable=writable) if writable else server


def _server_lines(server: Server, variables: _Variables) -> list[str]:
    lines = []
    if server.url:
        lines.append(f"url: {variables.hide(server.url, list(secrets_in_words([server.url])), 'MCP_TOKEN')}")
    if server.command:
        import shlex

        # A command with spaces is quoted again inside the YAML, or it would be read as a whole command line.
        lines.append(f"command: {_scalar(shlex.quote(server.command) if ' ' in server.command else server.command)}")
        secrets = list(secrets_in_words(server.args))
        pairs = zip(("", *server.args), server.args, strict=False)
        words = [variables.hide(word, secrets, _label(previous, word)) for previous, word in pairs]
        lines.append(f"args: [{', '.join(words)}]")
    env = {name: variables.hide(text, list(secrets_in_setting(name, text)), name) for name, text in server.env.items()}
    headers = {
        name: variables.hide(text, list(secrets_in_header(name, text)), "MCP_TOKEN" if " " in text else name)
        for name, text in server.headers.items()
    }
    for title, entries in (("env", env), ("headers", headers)):
        if entries:
            lines += [f"{title}:", *(f"  {_scalar(name)}: {value}" for name, value in entries.items())]
    optional = {"cwd": server.cwd and os.fspath(server.cwd), "transport": server.transport, "protocol": server.protocol}
    lines += [f"{name}: {_scalar(str(value))}" for name, value in optional.items() if value]
    if server.sandbox:
        lines.append("sandbox: true")
    if server.writable:
        lines.append(f"writable: [{', '.join(_scalar(os.fspath(path)) for path in server.writable)}]")
    return [*lines, f"{f'timeout: {server.timeout:g}':<22}# seconds, for each wait"]


def _label(previous: str, word: str) -> str:
    """The flag or variable that an argument is the value of."""
    named = re.match(r"(-+[\w-]+|[A-Z_]+)=[^=]", word) or re.fullmatch(r"(--[\w-]+)", previous)
    return named[1] if named else ""


def _label_at(secret: re.Match[str]) -> str:
    """What a URL calls the secret inside it."""
    before, after = secret.string[: secret.start()], secret.string[secret.end() :]
    if named := re.search(r"[?&]([A-Za-z][\w-]*)=$", before):
        return named[1]
    return "URL_PASSWORD" if "://" in before and after.startswith("@") else ""


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_/][\w./-]*", text, re.ASCII) and text.lower() not in ("true", "false", "null")
    return text if is_plain else quoted_yaml(text)


class _Variables:
    """Names for the secrets that must not be written."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def hide(self, text: str, secrets: list[str], label: str) -> str:
        """`text` as a YAML scalar, with a variable for each secret. One that the user typed is kept."""
        pieces = re.split(r"(\$\{[A-Za-z_]\w*(?::-[^}]*)?\})", text)
        literal = sorted({secret for secret in secrets if secret and "${" not in secret}, key=len, reverse=True)
        for index in range(0, len(pieces), 2):
            piece = pieces[index].replace("${", "$${")
            if literal:
                pattern = "|".join(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])" for secret in literal)
                piece = re.sub(pattern, lambda match: f"${{{self._name(match[0], _label_at(match) or label)}}}", piece)
            pieces[index] = piece
        return _scalar("".join(pieces))

    def _name(self, secret: str, label: str) -> str:
        if secret not in self._names:
            is_name = re.fullmatch(r"-*[A-Za-z_][\w-]*", label, re.ASCII) and secret not in label
            wanted = label.strip("-").replace("-", "_").upper() if is_name else "MCP_SECRET"
            exported = [name for name, value in os.environ.items() if value == secret and name.isidentifier()]
            name = wanted if wanted in exported or not exported or len(secret) < 8 else exported[0]
            choices = (name, *(f"{name}_{number}" for number in range(2, len(self._names) + 2)))
            self._names[secret] = next(choice for choice in choices if choice not in self._names.values())
        return self._names[secret]

    def unset(self) -> list[str]:
        return [name for secret, name in self._names.items() if os.environ.get(name) != secret]
