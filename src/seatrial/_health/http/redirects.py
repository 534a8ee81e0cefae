"""Redirects: at the URL that was given, and at its spelling with or without a final slash."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import listing, shorten, visible
from seatrial._health.http.evidence import LEGACY_SPEC, quote_exchange
from seatrial._transport.addresses import origin_of, without_secrets
from seatrial._transport.refusals import redirect_target

if TYPE_CHECKING:
    from seatrial._transport.http import Exchange

REDIRECT = register(
    "http.redirect",
    Severity.BREAKING,
    why="The official clients follow only a 307 or 308 within the origin, and other clients follow none.",
    fix="Serve the endpoint with and without its final slash. Behind a proxy, trust its X-Forwarded headers.",
    spec=f"{LEGACY_SPEC}#streamable-http",
)


def other_spelling(url: str) -> str:
    """The URL with its final slash added or removed; empty for a URL with no path."""
    parts = urlsplit(url)
    if not parts.path.strip("/"):
        return ""
    return parts._replace(path=parts.path.rstrip("/") if parts.path.endswith("/") else parts.path + "/").geturl()


def followed_redirect(exchange: Exchange) -> Iterator[Finding]:
    if exchange.redirects:
        source, target = _shown(exchange.url), _shown(exchange.redirects[-1])
        yield REDIRECT.finding(
            f"{source} redirects to {target}, which costs each request a round trip and stops some clients",
            evidence=f"> {exchange.method} {source}\n< location: {target}",
            fix=f"Give clients {target}, or serve both addresses.",
            severity=Severity.WARNING,
        )


def unfollowed_redirect(exchange: Exchange, *, given: bool) -> Iterator[Finding]:
    """Judge a redirect that clients do not follow. `given` means at the user's URL, not its other spelling."""
    if not 300 <= exchange.status < 400:
        return
    target = redirect_target(exchange)
    before, after = origin_of(exchange.url), origin_of(target) if target else None
    severity = Severity.BREAKING if given else Severity.WARNING
    if before is None or after is None:
        trouble = "redirects to no valid address"
    elif before[1:] == (after[1], 80) and (before[0], after[0], after[2]) == ("http", "https", 443):
        trouble, severity = (
            f"redirects to {_shown(target)}, after the request has travelled in plain text",
            Severity.WARNING,
        )
    elif before != after:
        changed = [part for part, old, new in zip(("scheme", "host", "port"), before, after, strict=True) if old != new]
        trouble = f"redirects to {_shown(target)}: another {listing(changed)}, where clients do not follow"
    elif exchange.method == "POST" and exchange.status not in (307, 308):
        trouble = f"redirects to {_shown(target)} with {exchange.status}, which turns a POST into a GET"
    elif exchange.redirects:
        trouble = "redirects in a loop"
    else:
        return
    yield REDIRECT.finding(
        f"{_shown(exchange.url)} {trouble}",
        key="" if given else "other-spelling",
        evidence=f"{quote_exchange(exchange)}\n< location: {_shown(target)}",
        severity=severity,
    )


def _shown(url: str) -> str:
    return visible(shorten(without_secrets(url)))
