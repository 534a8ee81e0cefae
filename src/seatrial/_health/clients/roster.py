"""The clients that are judged, and the names that `--client` takes for them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from seatrial._core.errors import UsageError
from seatrial._core.text import suggestion


class Client(NamedTuple):
    name: str
    also: tuple[str, ...] = ()  # other names for it, and its vendor's
    opt_in: bool = False  # a mode that most healthy servers fail, judged only when asked for by its own name


CLIENTS = {
    "claude-api": Client("Claude API", ("claude", "anthropic", "anthropic-api")),
    "claude-code": Client("Claude Code", ("claude", "anthropic")),
    "claude-desktop": Client("Claude Desktop", ("claude", "anthropic")),
    "openai-api": Client("OpenAI API", ("openai",)),
    "openai-strict": Client("OpenAI API in strict mode", opt_in=True),
    "codex": Client("Codex", ("openai", "openai-codex", "codex-cli")),
    "gemini-api": Client("Gemini API", ("gemini", "google")),
    "gemini-openapi": Client("Gemini API with OpenAPI schemas", opt_in=True),
    "gemini-cli": Client("Gemini CLI", ("gemini", "google")),
    "vscode": Client("VS Code", ("vs-code", "copilot", "vscode-copilot", "vs-code-copilot", "github-copilot")),
    "cursor": Client("Cursor"),
    "bedrock": Client("Amazon Bedrock", ("aws", "amazon", "amazon-bedrock", "aws-bedrock")),
    "typescript-sdk-1": Client("TypeScript SDK 1", ("typescript-sdk", "typescript", "sdk", "sdks")),
    "typescript-sdk-2": Client("TypeScript SDK 2", ("typescript-sdk", "typescript", "sdk", "sdks")),
    "python-sdk": Client("Python SDK", ("python", "sdk", "sdks")),
}


def clients_named(names: Iterable[str]) -> set[str]:
    """The ids that some names stand for. A vendor's name covers its clients, and `all` covers every vendor's."""
    known: dict[str, list[str]] = {"all": [key for key, client in CLIENTS.items() if not client.opt_in]}
    for key, client in CLIENTS.items():
        for name in (key, *client.also):
            known.setdefault(name, []).append(key)
    chosen: set[str] = set()
    for name in (part for text in names for part in text.split(",")):
        spelling = "-".join(name.lower().replace("_", " ").split())
        if spelling not in known:
            hint = suggestion(spelling, known, "clients")
            if not hint.startswith("Did you mean"):
                hint = f"The clients are: {', '.join(CLIENTS)}. A vendor's name, such as claude, covers its clients."
            raise UsageError(f"unknown client {name!r}", hint=hint)
        chosen.update(known[spelling])
    return chosen
