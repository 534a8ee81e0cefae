"""Waiting out an HTTP rate limit during a handshake or a list."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from seatrial._core import limits
from seatrial._protocol.connection import Call
from seatrial._transport.frames import Exchange

T = TypeVar("T")

_FIRST_PAUSE = 0.5  # doubled each time, for a server that names no wait


def is_throttled(exchange: Exchange | None) -> bool:
    """Whether a response says to come back later: 429, or 503 with Retry-After."""
    if exchange is None:
        return False
    return exchange.status == 429 or (exchange.status == 503 and "retry-after" in exchange.headers)


def retry_after(exchange: Exchange) -> float | None:
    """The seconds that Retry-After asks for, as a number or a date; None if it is absent or unreadable."""
    import email.utils

    asked = exchange.headers.get("retry-after", "").strip()
    if asked.replace(".", "", 1).isdecimal():
        return float(asked)
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, email.utils.parsedate_to_datetime(asked).timestamp() - time.time())
    return None


def retried(attempt: Callable[[], T], exchange_of: Callable[[T], Exchange | None], timeout: float) -> T:
    """Repeat an attempt while it is throttled. A wait that would pass the timeout or the limit is not begun."""
    deadline = time.perf_counter() + min(timeout, limits.RETRY_SECONDS)
    result = attempt()
    for number in range(limits.RETRIES):
        if (exchange := exchange_of(result)) is None or not is_throttled(exchange):
            break
        pause = asked if (asked := retry_after(exchange)) is not None else _FIRST_PAUSE * 2**number
        if time.perf_counter() + pause > deadline:
            break
        time.sleep(pause)
        result = attempt()
    return result


def retried_call(request: Callable[[], Call], timeout: float) -> Call:
    """The last attempt at a request. The throttled ones before it are set aside, as they show no fault."""
    attempts: list[Call] = []

    def attempt() -> Call:
        if attempts:
            attempts[-1].aside = True
        attempts.append(request())
        return attempts[-1]

    return retried(attempt, lambda call: call.exchange, timeout)
