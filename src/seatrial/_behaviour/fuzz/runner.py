"""A Runner that remembers its calls, sees what they do to files, and can go back to a fresh state."""

from __future__ import annotations

import gc
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from seatrial._behaviour.fuzz.files import FileChanges, FileWatch
from seatrial._calls.model import Case, Purpose, Result
from seatrial._calls.permissions import Leave, surely_reads
from seatrial._calls.runner import Pace, Runner
from seatrial._calls.server_files import ServerFiles
from seatrial._protocol.connector import Connector
from seatrial._protocol.session import Session
from seatrial._transport.transcript import Transcript

if TYPE_CHECKING:
    from seatrial._transport.overlay import Overlay


class ResettingRunner(Runner):
    """Without an overlay, a fresh state is a new start of the server, and what it has stored stays."""

    def __init__(
        self,
        connector: Connector,
        session: Session,
        leave: Leave,
        pace: Pace,
        overlay: Overlay | None,
        on_call: Callable[[Result], None],
        *,
        keeps_transcript: bool,
    ) -> None:
        super().__init__(connector, session, leave, pace)
        self.overlay, self._on_call, self._keeps_transcript = overlay, on_call, keeps_transcript
        files = ServerFiles.of(session.connection.transport)
        self.watch = overlay and FileWatch(overlay, [*files.holding_folders, files.working])
        self.log: list[Result] = []  # since the last fresh state
        self.touched: dict[Result, FileChanges] = {}  # by calls that should only read, while `watches_readers`
        self.own_files: set[str] = set()  # made by a call that only reads, and so the server's own
        self.watches_readers = False
        self.is_fresh = True
        self.views: dict[tuple[str, str], Result] = {}  # answers that no write has followed, by tool and arguments

    def run(self, case: Case, timeout: float | None = None) -> Result:
        if case.purpose is Purpose.WRITTEN:  # by us, so it needs the same leave as the call that it repeats
            case = replace(case, purpose=Purpose.FOLLOW_UP)
        result = super().run(case, timeout)
        if result.sent is None:
            return result
        self.log.append(result)
        if case.kind == "tool" and not surely_reads(self.session.connection.tools.get(case.name, {})):
            self.is_fresh = False
            self.views.clear()
        if self.watch and self.watches_readers and (changes := self.watch.changes()):
            self.touched[result], self.is_fresh = changes, False
        self._on_call(result)
        return result

    def reset(self) -> None:
        """Start the server again on the state that it began with, and let go of all that was kept of its calls."""
        self.await_late_crash()
        self.session.connection.close()
        self.connector.stop_server()
        if self.overlay and self.watch:
            self.overlay.reset()
            self.watch.forget()
        self.connector.connections.clear()
        if not self._keeps_transcript:
            self.connector.transcript = Transcript()
        self.log, self.touched, self.is_fresh = [], {}, True
        self.late_crashes.clear()
        self.views.clear()
        self.restart()
        gc.collect()  # a connection and its calls refer to each other
