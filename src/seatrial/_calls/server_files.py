"""What a server's own command line, variables and working directory offer as values: names, folders and files."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import PureWindowsPath

from seatrial._calls.model import Origin, Source
from seatrial._calls.names import word_set, words_of
from seatrial._calls.parameters import Parameter, Role
from seatrial._calls.rows import Row
from seatrial._transport.server import Server
from seatrial._transport.transport import Transport

_MOST_ENTRIES = 300  # looked at in one folder and those below it
_MOST_FILES = 8
_DEEPEST = 3
_LARGEST_FILE = 100_000
_LARGEST_TEXT = 20_000  # a reader of text must not be blamed for the size of a file that we chose
_GIVEN_FIT, _WORKING_FIT = 76, 45
_NOT_DATA = (
    r"(?i)^[._]|^node_modules$|^venv$|^seatrial|^CONTRACT\.md$|\.(?:log|lock|pem|key|p12|pfx|kdbx|env)$"
    r"|^id_(?:rsa|dsa|ecdsa|ed25519)|secret|credential|passw|token"
)
_PROGRAMS = (".py", ".js", ".mjs", ".cjs", ".ts", ".jar", ".sh", ".exe", ".cmd", ".bat", ".ps1")
_NO_DATA_VARIABLES = ("PATH", "HOME", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "TMPDIR")
_LAUNCHERS = ("uv", "uvx", "npm", "npx", "pnpm", "poetry", "dotnet", "java", "go", "cargo", "make")
_PROGRAM_FLAGS = ("--project", "--prefix", "--from", "--with", "--with-editable", "-C", "-cp", "--directory")
_PACKED = (".xlsx", ".xlsm", ".docx", ".pptx", ".pdf", ".db", ".sqlite", ".sqlite3", ".png", ".jpg", ".jpeg", ".zip")
_FOLDER_WORDS = word_set("dir directory folder tree repo repository project workspace")


class ServerFiles:
    """The folders that a server was given, and a few small files in them. Hidden files and keys are never offered."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.working = os.path.realpath(server.cwd or ".") if server.command else ""
        words = (word.partition("=")[2] if word.startswith("-") else word for word in server.args)
        values = [
            part
            for name, value in server.env.items()
            if name not in _NO_DATA_VARIABLES
            for part in value.split(os.pathsep)[:1]
            if "/" in value or "\\" in value
        ]
        paths = (
            os.path.realpath(os.path.join(self.working, os.path.expanduser(w)))
            for w in (*words, *values)
            if w and "\0" not in w
        )
        self._named = [path for path in dict.fromkeys(paths) if self.working and os.path.exists(path)]
        self.given = [path for path in self._named if os.path.isdir(path)]

    @classmethod
    def of(cls, transport: Transport) -> ServerFiles:
        """For one start, with the folder that `${SEATRIAL_TMP}` stands for in it."""
        server, fill = transport.server, transport.values.fill
        return cls(
            replace(server, args=[*map(fill, server.args)], env={name: fill(one) for name, one in server.env.items()})
        )

    @property
    def holding_folders(self) -> list[str]:
        """The given folders, and those that hold a given file other than a program."""
        files = (path for path in self._named if path not in self.given and not path.endswith(_PROGRAMS))
        return [*self.given, *map(os.path.dirname, files)]

    @property
    def data_folders(self) -> list[str]:
        """The given folders that are not the program's own, each before any that holds it."""
        words, is_launched = self._server.args, PureWindowsPath(self._server.command).stem.lower() in _LAUNCHERS
        own = {
            os.path.realpath(os.path.join(self.working, word))
            for flag, word in itertools.pairwise(words)
            if flag in _PROGRAM_FLAGS and is_launched
        }
        folders = [folder for folder in self.given if folder not in own and folder != os.path.dirname(folder)]
        return sorted(folders, key=lambda folder: any(other.startswith(folder + os.sep) for other in folders))

    def settings_row(self) -> Row:
        """The values of the server's flags and variables, by their names."""
        words = self._server.args
        fields = {flag: word for flag, word in itertools.pairwise(words) if flag[:2] == "--" and word[:1] != "-"}
        fields |= dict(word.split("=", 1) for word in words if word.startswith("--") and "=" in word)
        return Row({**self._server.env, **fields}, ())

    def candidates(self, parameter: Parameter) -> Iterator[Origin]:
        """Paths for a parameter, absolute ones before relative ones."""
        mentioned = {*words_of(parameter.description), *words_of(parameter.purpose[:300])}
        takes_folder = parameter.role is Role.FOLDER or not _FOLDER_WORDS.isdisjoint(
            (*parameter.owner, *parameter.words)
        )
        for path in self._named if parameter.role is Role.PATH else ():
            if (
                os.path.isfile(path)
                and not path.endswith(_PROGRAMS)
                and not re.search(_NOT_DATA, os.path.basename(path))
            ):
                yield Origin(path, Source.FILES, 50, "named")
        for folder, files in self._listings.items():
            fit = _GIVEN_FIT if folder in self.given else _WORKING_FIT
            yield Origin(folder, Source.FILES, fit + (30 if takes_folder else -3), folder)
            for path in files if parameter.role is Role.PATH else ():
                extension = os.path.splitext(path)[1]
                own = fit + 6 * (extension[1:].lower() in mentioned) - 20 * takes_folder
                yield Origin(path, Source.FILES, own, f"{folder} {extension}")
                yield Origin(os.path.relpath(path, folder), Source.FILES, own - 8, f"{folder} relative {extension}")

    @cached_property
    def _listings(self) -> dict[str, list[str]]:
        folders = dict.fromkeys(filter(None, (*self.given, self.working)))
        return {folder: _one_of_each_kind(folder) for folder in folders}


def _one_of_each_kind(folder: str) -> list[str]:
    """A few files of a folder, the shallowest first, and one of each extension before a second."""
    by_extension: dict[str, list[str]] = {}
    for path in itertools.islice(_files_in(folder), _MOST_ENTRIES):
        by_extension.setdefault(os.path.splitext(path)[1].lower(), []).append(path)
    kinds = sorted(by_extension.values(), key=lambda paths: paths[0].endswith(_PROGRAMS))
    return [path for rank in itertools.zip_longest(*kinds) for path in rank if path][:_MOST_FILES]


def _files_in(folder: str) -> Iterator[str]:
    level = [folder]
    for _ in range(_DEEPEST):
        below = []
        for one in level[: _MOST_FILES * 4]:
            with contextlib.suppress(OSError), os.scandir(one) as scan:
                for entry in sorted(itertools.islice(scan, _MOST_ENTRIES * 10), key=lambda entry: entry.name):
                    if entry.is_symlink() or re.search(_NOT_DATA, entry.name):
                        continue
                    if entry.is_dir():
                        below.append(entry.path)
                    elif entry.is_file() and 0 < entry.stat().st_size <= _largest(entry.name):
                        yield entry.path
        level = below


def _largest(name: str) -> int:
    return _LARGEST_FILE if name.lower().endswith(_PACKED) else _LARGEST_TEXT
