"""What surrounds one run of a workflow: its placeholders, and the files that it plants and watches."""

from __future__ import annotations

import contextlib
import hashlib
import os
import secrets
import string
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from seatrial._behaviour.requests import NoAnswerError
from seatrial._behaviour.scenarios.file import Link
from seatrial._calls.folders import scratch_folder
from seatrial._calls.runner import Runner
from seatrial._calls.server_files import ServerFiles
from seatrial._core.json_values import Json, map_strings
from seatrial._transport.stdio import StdioTransport

FOLDER = "${SEATRIAL_FOLDER}"  # the one that the server was given
SCRATCH = "${SEATRIAL_SCRATCH}"  # a temporary one of ours, with a few small files


class Workspace(contextlib.ExitStack):
    """Fills in the placeholders, and removes what it made when its `with` block ends.

    `unique` is a text to replace with `fresh`, or else with random letters. Without `scratch`, one is made on demand.
    """

    def __init__(self, runner: Runner, unique: str = "", *, fresh: str = "", scratch: str = "") -> None:
        super().__init__()
        self._runner, self._unique, self._given_scratch = runner, unique, scratch
        self._fresh = fresh or "".join(secrets.choice(string.ascii_lowercase) for _ in unique)

    def filled(self, value: Json) -> Json:
        return map_strings(value, self._filled)

    def _filled(self, text: str) -> str:
        text = text.replace(self._unique, self._fresh) if self._unique else text
        text = text.replace(SCRATCH, self._scratch) if SCRATCH in text else text
        if FOLDER not in text:
            return text
        if not (folders := ServerFiles.of(self._runner.session.connection.transport).data_folders):
            raise NoAnswerError(f"{FOLDER} stands for the server's folder, and its command names none")
        return text.replace(FOLDER, folders[0])

    @cached_property
    def _scratch(self) -> str:
        return self._given_scratch or self.enter_context(scratch_folder())

    def plant(self, files: Mapping[str, str | Link]) -> None:
        """Make files and symlinks. Nothing that exists is replaced."""
        for name, content in files.items():
            path = self._as_the_server_sees(name)
            try:
                if not path.parent.exists() and "seatrial" in path.parent.name:
                    path.parent.mkdir()
                    self.callback(_remove, path.parent)
                if isinstance(content, Link):
                    path.symlink_to(self._filled(content.link))
                else:
                    with path.open("x", encoding="utf-8") as file:
                        file.write(self._filled(content))
            except OSError as error:
                message = f"{self._filled(name)} cannot be planted: {error.strerror}"
                raise NoAnswerError(
                    message, hint="Remove it if it is there, and let the folder be written to."
                ) from None
            self.callback(_remove, path)

    @contextlib.contextmanager
    def watching(self, names: tuple[str, ...]) -> Iterator[list[str]]:
        """Gives a list that, after the block, holds those of the files that were made, changed or removed in it."""
        paths = {name: self._as_the_server_sees(name) for name in names}
        before, touched = {name: _digest(path) for name, path in paths.items()}, list[str]()
        for name, path in paths.items():
            if before[name] is None and "seatrial" in path.name:
                self.callback(_remove, path)
        yield touched
        touched += (name for name, path in paths.items() if _digest(path) != before[name])

    def _as_the_server_sees(self, name: str) -> Path:
        path, transport = os.path.abspath(self._filled(name)), self._runner.session.connection.transport
        if transport.server.sandbox and isinstance(transport, StdioTransport):
            return Path(f"/proc/{transport.tree.process.pid}/root{path}")
        return Path(path)


def _digest(path: Path) -> bytes | None:
    try:
        return b"folder" if path.is_dir() else hashlib.sha256(path.read_bytes()).digest()
    except OSError:
        return None


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
