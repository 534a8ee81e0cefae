"""One cause gives one finding: a finding that another one explains is dropped.

A finding usually gets its `causes=` where it is raised. The causes here apply to whole families.
"""

from collections.abc import Iterable

from seatrial._core.findings import Finding, explained_by, one_per_cause
from seatrial._protocol.connection import Call

_LOST_REQUESTS = ("errors.", "wire.idle", "wire.notification", "wire.overlap", "wire.ping", "wire.request-")
_LOST_REQUEST_CAUSES = ("wire.limit", "http.shared-transport", "http.session-lost")


def without_effects(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that no other one explains."""
    return one_per_cause(
        explained_by(found, *_LOST_REQUEST_CAUSES) if found.id.startswith(_LOST_REQUESTS) else found
        for found in findings
    )


def causes_of(failed: Call) -> tuple[str, ...]:
    """The findings that would explain a failed call, judging by the way it ended."""
    if failed.outcome == "ended":  # a server that ends by itself does so at any moment
        return ("wire.idle", "errors.crash:repeated")
    refused_by_status = failed.outcome == "http" and failed.exchange is not None and failed.exchange.error is None
    return ("http.",) if refused_by_status else ()
