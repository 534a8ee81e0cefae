"""One start of a server's command, with all that it needs."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, cast

from seatrial._transport.preparation import cannot_start, environment_of, prepare
from seatrial._transport.processes import Cleanup, ProcessTree, guard, spawn
from seatrial._transport.server import ResolvedServer, ServerObject
from seatrial._transport.start_values import StartValues

if TYPE_CHECKING:
    from seatrial._transport.overlay import Overlay
    from seatrial._transport.processes import Spawn


class Launch:
    """Starts the command, or raises UnreachableError. Closing it ends the processes, and cleans up after them."""

    def __init__(self, server: ResolvedServer) -> None:
        self.overlay: Overlay | None = server.overlay
        self._cleanup = Cleanup()
        try:
            if server.sandbox:
                from seatrial._transport.sandbox import find_bubblewrap

                find_bubblewrap()  # so that no setup runs for a start that is refused
            self.server = prepare(server, self._cleanup)
            self.values = self.server.prepared or StartValues()
            self.tree = self._start()
            if server.url:
                guard(self.tree, self._cleanup)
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
        if isinstance(server, ServerObject):
            from seatrial._transport.in_process import ServerTask

            return cast("ProcessTree", ServerTask(server.instance))
        env = environment_of(server)
        cwd = None if server.cwd is None else os.fspath(server.cwd)
        start = self._in_sandbox() if server.sandbox else spawn
        try:
            return ProcessTree([server.command, *server.args], env, cwd, start)
        except (OSError, ValueError) as error:
            raise cannot_start(server.command, cwd, error) from None

    def _in_sandbox(self) -> Spawn:
        from seatrial._transport.sandbox import new_overlay, start_sandboxed

        if self.overlay is None:
            self.overlay = new_overlay(self.server)
            self._cleanup.callback(self.overlay.close)
        return partial(start_sandboxed, self.overlay, self._cleanup)
