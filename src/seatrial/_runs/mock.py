"""The mock run: a snapshot and recorded traffic in, a server out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from seatrial._behaviour.traffic import TrafficReader
from seatrial._core.errors import FileError, UsageError
from seatrial._core.text import count
from seatrial._mock.answers import Answers
from seatrial._mock.recorded import RecordedAnswers
from seatrial._mock.server import MockServer
from seatrial._protocol.revisions import REVISIONS
from seatrial._report.catalog import contents_line
from seatrial._snapshot.storage import load_snapshot


def load_mock(
    saved: str, traffic: Sequence[Path], *, recorded_only: bool, protocol: str | None, log: Callable[[str], None]
) -> tuple[MockServer, str]:
    """The server, and what it serves in words. Raises SeatrialError if a file cannot be used."""
    if recorded_only and not traffic:
        raise UsageError("--recorded-only would refuse every call", hint="Add --traffic FILE.")
    snapshot, recorded = load_snapshot(saved), RecordedAnswers()
    contents = contents_line(snapshot)
    if traffic:
        recorded.read(TrafficReader(traffic), snapshot)
        if not recorded:
            hint = "Record the calls without --no-results, or leave out --traffic."
            raise FileError("the traffic has calls to this server, but none of their answers", hint=hint)
        contents += f", with {count(len(recorded), 'recorded answer')}"
    for note in recorded.notes:
        log(note)
    answers = Answers(snapshot, recorded, log, recorded_only=recorded_only)
    return MockServer(snapshot, answers, [protocol] if protocol else REVISIONS, log), contents
