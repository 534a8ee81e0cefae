"""Does a server survive contact with a real client?"""

from __future__ import annotations

from collections.abc import Callable

from seatrial._findings import Report
from seatrial._health.options import VetOptions as VetOptions
from seatrial._health.passive import passive_health
from seatrial._protocol.dialer import Dialer
from seatrial._snapshot.capture import list_everything, snapshot_of
from seatrial._snapshot.model import Snapshot, identity_of
from seatrial._wire.server import Server
from seatrial._wire.transcript import Transcript

_DEFAULTS = VetOptions()


def run_vet(
    server: Server,
    options: VetOptions = _DEFAULTS,
    *,
    transcript: Transcript | None = None,
    progress: Callable[[str], None] | None = None,
) -> Report:
    with Dialer(server, transcript) as dialer:
        session = dialer.connect()
        listings = list_everything(session)
    snapshot = snapshot_of(session, listings)
    findings, checks = passive_health(dialer.connections, session, listings, snapshot)
    return Report(
        findings=tuple(findings), checks=tuple(checks), server=identity_of(snapshot), _command="vet", _after=snapshot
    )


def vet_snapshot(snapshot: Snapshot, options: VetOptions = _DEFAULTS) -> Report:
    return Report(server=identity_of(snapshot), _command="vet", _after=snapshot)
