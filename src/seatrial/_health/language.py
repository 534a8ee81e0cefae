"""What a server is written in, so that a fix can name the call to make."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Literal

from seatrial._core.rules import Rule
from seatrial._transport.server import Server

Language = Literal["Python", "JavaScript", ".NET", "Java", "Go", "Rust", "Ruby", "PHP"]
Fixes = Mapping[Language, str]

_PROGRAMS: dict[Language, str] = {
    "Python": r"(python|pypy)[\d.]*w?|py|uvx?|pipx|poetry|fastmcp|.*\.pyz?",
    "JavaScript": r"node(js)?|p?npx|p?npm|yarn|bunx?|deno|tsx|ts-node|.*\.[cm]?[jt]s",
    ".NET": r"dotnet|dnx|.*\.(dll|csproj)",
    "Java": r"java|mvnw?|gradlew?|jbang|.*\.jar",
    "Go": r"go|.*\.go",
    "Rust": r"cargo",
    "Ruby": r"ruby|bundle|.*\.rb",
    "PHP": r"php[\d.]*|.*\.php",
}


def program_name(word: str) -> str:
    """`node` from `/usr/bin/node` or `node.exe`."""
    return re.sub(r"\.(exe|cmd|bat)$", "", os.path.basename(word).lower())


def language_of(server: Server) -> Language | None:
    """The server's language, told from the command, its #! line or its arguments."""
    if not server.command:
        return None
    for word in (server.command, *_shebang(server), *server.args):
        for language, pattern in _PROGRAMS.items():
            if re.fullmatch(pattern, program_name(word)):
                return language
    return None


def fix_for(rule: Rule, server: Server, fixes: Fixes) -> str:
    """The rule's fix, followed by how it is done in the server's language."""
    language = language_of(server)
    return f"{rule.fix} In {language}, {fixes[language]}." if language and language in fixes else rule.fix


def _shebang(server: Server) -> list[str]:
    import shutil

    path = shutil.which(server.command) or os.path.join(server.cwd or "", server.command)
    try:
        with open(path, "rb") as file:
            line = file.readline(500)
    except OSError:
        return []
    return line[2:].decode("utf-8", "replace").split() if line.startswith(b"#!") else []
