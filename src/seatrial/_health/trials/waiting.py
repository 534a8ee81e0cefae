"""Waits that a loaded machine cannot turn against a healthy server."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from seatrial._protocol.connection import Connection
from seatrial._transport.stdio import StdioTransport

_TICK = 0.1
_Result = TypeVar("_Result")


def wait_fairly(connection: Connection, wait: Callable[[float], object], seconds: float) -> bool:
    """Repeat `wait` until it succeeds, counting only the time in which both the server and we could run."""
    if wait(min(_TICK, max(seconds, 0))):
        return True
    deadline = time.monotonic() + max(connection.timeout, 3 * seconds)
    spent, starved = _TICK, seconds_starved(connection)
    while spent < seconds and time.monotonic() < deadline:
        began = time.monotonic()
        if wait(_TICK):
            return True
        now_starved = seconds_starved(connection)
        spent += min(time.monotonic() - began, 2 * _TICK) - max(0.0, now_starved - starved)
        starved = now_starved
    return False


def wait_for(connection: Connection, condition: Callable[[], object], seconds: float) -> bool:
    """Whether the condition comes to hold before the time is up or the connection is over."""
    wait_fairly(connection, lambda tick: connection.wait_until(condition, tick) or connection.transport.ended, seconds)
    return bool(condition())


def pause(connection: Connection, seconds: float) -> None:
    connection.wait_until(lambda: False, seconds)


def seconds_starved(connection: Connection) -> float:
    transport = connection.transport
    return transport.tree.seconds_starved() if isinstance(transport, StdioTransport) else 0.0


def in_background(job: Callable[[], _Result]) -> Future[_Result]:
    """A daemon thread, unlike a pool's, does not hold up Ctrl-C."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
