"""Whether a server's command fetches a package, and leaves its version open."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from seatrial._transport.server import Server


class Unpinned(NamedTuple):
    package: str  # as the command names it
    pinned: str  # how to write it instead


class _Runner(NamedTuple):
    commands: tuple[str, ...]
    exact: str  # a pattern for a package with one version
    joint: str  # between a name and its version
    package_options: tuple[str, ...]  # these name the package, and the first word is then a program in it
    takes_value: str  # a pattern for the other options that are followed by a value


_RUNNERS = (
    _Runner(
        ("npx", "bunx", "pnpx", "npm exec", "pnpm dlx", "yarn dlx", "bun x"),
        r".@v?\d+\.\d+\.\d+([-+][\w.+-]+)?$|#(v?\d[\w.-]*|[0-9a-f]{7,})$|\.tgz$",
        "@",
        ("-p", "--package"),
        r"--(registry|cache|prefix|userconfig|node-options|loglevel|workspace)|-[wc]",
    ),
    _Runner(
        ("uvx", "uv tool run", "pipx run"),
        r"(==|@)v?\d[\w.!+-]*$|@[0-9a-f]{7,}(#.*)?$|\.(whl|tar\.gz)$",
        "==",
        ("--from", "--spec"),
        r"--(with(-\w+)?|python|(default-|extra-)?index(-\w+)?|find-links|directory|project|env-file|constraints?"
        r"|overrides?|prerelease|exclude-newer|cache-dir|(refresh|upgrade|reinstall)-package|pip-args)|-[pwifcP]",
    ),
    _Runner(
        ("docker run", "podman run", "docker container run"),
        r"@sha256:|:[^/:]*\d[^/:]*$",
        ":",
        (),
        r"--(?!(rm|init|interactive|tty|detach|privileged|read-only|quiet|publish-all)$)[\w-]+|-[a-z]*[evpuwlmh]",
    ),
)


def unpinned_package(server: Server) -> Unpinned | None:
    """The package that the server is started from, if each start may fetch another version of it."""
    words = [server.command, *server.args]
    if _program(words[0]) == "cmd" and [word.lower() for word in words[1:2]] == ["/c"]:
        words = words[2:] or [""]
    words[0] = _program(words[0])
    for runner in _RUNNERS:
        for command in map(str.split, runner.commands):
            if words[: len(command)] == command:
                package = _package(runner, words[len(command) :])
                if not package or re.search(runner.exact, package) or _is_local(package, server, words):
                    return None
                name = re.sub(r"(?<=.)(@[^/]*|[<>=~!].*|:[^/]*)$", "", package)
                return Unpinned(package, f"{name}@COMMIT" if "://" in name else f"{name}{runner.joint}VERSION")
    return None


def _program(command: str) -> str:
    return PureWindowsPath(command).stem.lower()  # which knows both kinds of slash


def _package(runner: _Runner, arguments: Sequence[str]) -> str:
    words = iter(arguments)
    for word in words:
        option, has_value, value = word.partition("=")
        if option in runner.package_options:
            return value if has_value else next(words, "")
        if not word.startswith("-"):
            return word
        if re.fullmatch(runner.takes_value, word):
            next(words, None)
    return ""


def _is_local(package: str, server: Server, words: Sequence[str]) -> bool:
    """Whether it is a path, or is installed in the project, whose lock file then decides its version."""
    if re.match(r"[./~]|[A-Za-z]:[\\/]|file:", package) or {"--no-install", "--offline"} & set(words):
        return True
    folder = Path(server.cwd or ".").absolute()
    places = (one / "node_modules" / within / package for one in (folder, *folder.parents) for within in ("", ".bin"))
    return words[0] in ("npx", "npm", "bunx", "bun") and any(map(os.path.exists, places))
