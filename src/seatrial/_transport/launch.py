"""One start of a server's command, with all that it needs."""

from __future__ import annotations

import errno
import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from seatrial._core.errors import UnreachableError
from seatrial._core.secrets import PROVIDER_KEYS
from seatrial._transport.processes import Cleanup, ProcessTree, spawn
from seatrial._transport.server import ResolvedServer, Server

if TYPE_CHECKING:
    from seatrial._transport.overlay import Overlay
    from seatrial._transport.processes import Spawn


class Launch:
    """Starts the command, or raises UnreachableError. Closing it ends the processes, and cleans up after them."""

    def __init__(self, server: ResolvedServer) -> None:
        self.server = server
        self.overlay: Overlay | None = server.overlay
        self._cleanup = Cleanup()
        try:
            self.tree = self._start()
        except BaseException:
            self._cleanup.close()
            raise

    def close(self) -> None:
        try:
            self.tree.kill()
        finally:
            self._cleanup.close()

    def _start(self) -> ProcessTree:
        server = self.server
        withheld = server.withheld.union(PROVIDER_KEYS)
        env = {name: value for name, value in os.environ.items() if name not in withheld} | dict(server.env)
        cwd = None if server.cwd is None else os.fspath(server.cwd)
        start = self._in_sandbox() if server.sandbox else spawn
        try:
            return ProcessTree([resolve_command(server.command, env), *server.args], env, cwd, start)
        except (OSError, ValueError) as error:
            raise cannot_start(server, cwd, error) from None

    def _in_sandbox(self) -> Spawn:
        from seatrial._transport.sandbox import new_overlay, start_sandboxed

        if self.overlay is None:
            self.overlay = new_overlay(self.server)
            self._cleanup.callback(self.overlay.close)
        return partial(start_sandboxed, self.overlay, self._cleanup)


def resolve_command(command: str, env: Mapping[str, str]) -> str:
    """The program to start. Windows finds only .exe files by itself, and npx is npx.cmd."""
    if os.name != "nt":
        return command
    import shutil

    return shutil.which(command, path=env.get("PATH")) or command


def cannot_start(server: Server, cwd: str | None, error: OSError | ValueError) -> UnreachableError:
    command = server.command
    if cwd is not None and not os.path.isdir(cwd):
        return UnreachableError(
            f"cannot start {command}: its working directory {cwd} does not exist", hint="Check --cwd or server.cwd."
        )
    is_file = os.path.isfile(os.path.join(cwd or "", command))
    code = error.errno if isinstance(error, OSError) else None
    interpreter = {".py": "python", ".js": "node", ".mjs": "node", ".sh": "sh"}.get(os.path.splitext(command)[1])
    by_interpreter = f"Name its interpreter, as in: {interpreter or 'python'} {command}"
    if code == errno.ENOENT and not is_file:
        cause, hint = "command not found", "Check its spelling, and that it is installed and on PATH."
    elif code == errno.ENOENT and os.path.dirname(command):
        cause, hint = "the interpreter on its #! line was not found", by_interpreter
    elif code in (errno.ENOENT, errno.EACCES, errno.ENOEXEC) and is_file:
        cause, hint = (
            "it is not an executable on PATH" if code == errno.ENOENT else "it is not executable",
            by_interpreter,
        )
    else:
        cause, hint = str(getattr(error, "strerror", error)), "Check the command, its arguments and its environment."
    return UnreachableError(f"cannot start {command}: {cause}", hint=hint)
