"""Probing within a project. Reading seatrial.yaml loads this module, so the work is imported only when it is done."""

from __future__ import annotations

from typing import TYPE_CHECKING

from seatrial._behaviour.latency.settings import LatencySettings
from seatrial._behaviour.probe.settings import ProbeSettings

if TYPE_CHECKING:
    from seatrial._findings import Report
    from seatrial._project.check import CheckOptions
    from seatrial._project.targets import Target
    from seatrial._protocol.dialer import Dialer
    from seatrial._protocol.session import Session
    from seatrial._snapshot.model import Snapshot

__all__ = [
    "LatencySettings",
    "ProbeSettings",
    "probe_for_baseline",
    "probe_for_check",
    "probe_for_docs",
    "probe_for_vet",
]


def probe_for_check(
    target: Target, options: CheckOptions, dialer: Dialer, session: Session, snapshot: Snapshot, before: Snapshot | None
) -> tuple[Snapshot, Report]:
    """The snapshot with its answers' shapes, and the `response` and `latency` part of the report."""
    from seatrial._project import probe_runs

    return probe_runs.for_check(target, options, dialer, session, snapshot, before)


def probe_for_baseline(
    target: Target, snapshot: Snapshot, *, call: tuple[str, ...], rate: float | None
) -> tuple[Snapshot, list[str]]:
    """The snapshot with its answers' shapes, and notes. It writes the timings beside the baseline."""
    from seatrial._project import probe_runs

    return probe_runs.for_baseline(target, snapshot, call, rate)


def probe_for_docs(target: Target, *, call: tuple[str, ...], rate: float | None) -> tuple[Snapshot, Report]:
    """Capture and probe the server, with nothing compared or timed."""
    from seatrial._project import probe_runs

    return probe_runs.for_docs(target, call, rate)


def probe_for_vet(target: Target, vetted: Report, *, call: tuple[str, ...]) -> Report:
    """Vet's report, with the `response` part added."""
    from seatrial._project import probe_runs

    return probe_runs.for_vet(target, vetted, call)
