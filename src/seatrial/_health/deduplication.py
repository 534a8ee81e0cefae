"""One cause gives one finding: those that only echo another are dropped."""

from collections.abc import Sequence
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity


class _Echo(NamedTuple):
    effects: tuple[str, ...]  # the starts of finding ids
    causes: tuple[str, ...]
    pattern: str = ""  # only where the effect's message or evidence holds this


_HTTP_LOSSES = (
    "http.body",
    "http.content-type",
    "http.event-framing",
    "http.no-reply",
    "http.server-error",
    "http.session-lost",
    "http.shared-transport",
)
_LOST_REQUESTS = ("errors.", "wire.idle", "wire.notification", "wire.overlap", "wire.ping", "wire.request-")
_ECHOES = (
    _Echo(
        ("wire.locale-encoding",),
        ("wire.encoding", "stdout.not-utf8", "stdout.bom", "wire.request-id", "wire.id-changed", "wire.idle"),
    ),
    _Echo(("wire.encoding",), ("stdout.not-utf8", "wire.invalid-json:not-utf8")),
    _Echo(("startup.slow", "catalog.unannounced-change"), ("catalog.endless",)),
    _Echo(("startup.slow",), ("http.notification-not-202:hangs",)),
    _Echo(("wire.unasked-reply",), ("wire.split-request", "wire.large-request"), "a reply to nothing"),
    _Echo(("wire.unasked-reply",), ("wire.second-reply",), "answers notifications/cancelled"),
    _Echo(("errors.unknown-tool-accepted",), ("wire.result-shape:tools/call",)),
    _Echo(("handshake.capability-unmet:resources/",), ("handshake.capability-unmet:resources/list",), "templates"),
    _Echo(("poisoning.invisible",), ("wire.lone-surrogate", "catalog.lone-surrogate"), "<U+D8"),
    _Echo(("shutdown.broken-pipe",), ("shutdown.lingers",)),
    _Echo(("catalog.list-failed", "wire.locale-encoding", "http.untested", *_LOST_REQUESTS), ("wire.limit",)),
    _Echo(("catalog.list-failed", "handshake.no-legacy", "handshake.version-refused"), ("http.",), "HTTP "),
    _Echo(("catalog.list-failed",), (*_HTTP_LOSSES, "wire.child-shares-stdin", "handshake.unknown-version")),
    _Echo((*_LOST_REQUESTS, "http.session-lost", "http.server-error"), ("http.shared-transport",)),
    _Echo((*_LOST_REQUESTS, "http.server-error"), ("http.session-lost",)),
    _Echo(("http.",), ("errors.crash", "wire.notification", "wire.request-"), "a dropped connection"),
    _Echo(("results.shape",), ("catalog.list-shape", "handshake.malformed"), "resultType is "),
    # A bare NaN is read as null, which the server never sent.
    _Echo(("catalog.", "results.", "client."), ("stdout.non-finite", "wire.invalid-json"), " null"),
)


def without_effects(findings: Sequence[Finding]) -> list[Finding]:
    fatal = {found.id for found in findings if found.severity is Severity.BREAKING}
    present = [echo for echo in _ECHOES if any(cause.startswith(echo.causes) for cause in fatal)]
    return [
        found
        for found in findings
        if not any(
            found.id.startswith(echo.effects) and echo.pattern in found.message + found.evidence for echo in present
        )
    ]
