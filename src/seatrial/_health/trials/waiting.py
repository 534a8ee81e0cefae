"""Waits that a loaded machine cannot turn against a healthy server."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from seatrial._protocol.connection import Call, Connection
from seatrial._transport.stdio import StdioTransport

_TICK = 0.1
_Result = TypeVar("_Result")


def wait_fairly(connection: Connection, wait: Callable[[float], object], seconds: float) -> bool:
    """Repeat `wait` until it succeeds, counting only the time in which both the server and we could run."""
    if wait(min(_TICK, max(seconds, 0))):
        return True
    deadline = time.perf_counter() + max(connection.timeout, 3 * seconds)
    spent, starved = _TICK, seconds_starved(connection)
    while spent < seconds and time.perf_counter() < deadline:
        began = time.perf_counter()
        if wait(_TICK):
            return True
        now_starved = seconds_starved(connection)
        spent += min(time.perf_counter() - began, 2 * _TICK) - max(0.0, now_starved - starved)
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
    """Run a job in a daemon thread, which does not hold up Ctrl-C as a pool's thread would."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def await_reply(call: Call, seconds: float) -> Call:
    """Wait fairly for a call, and give it its outcome. Each reply to a call ahead of it starts the clock again."""
    connection = call.connection
    ahead = [other for other in connection.calls if not other.answered and other is not call]
    while wait_for(connection, lambda: connection.is_over(call) or any(other.answered for other in ahead), seconds):
        if connection.is_over(call):
            break
        ahead[:] = [other for other in ahead if not other.answered]
    connection.wait(call, 0)
    call.waited = seconds
    return call


def await_replies(calls: list[Call], seconds: float) -> list[Call]:
    """Wait for calls that are under way together. A wait in which none of them got a reply counts for all."""
    left = seconds
    for call in calls:
        if await_reply(call, left).outcome == "timeout":
            left = 0.0
        call.waited = seconds
    return calls


def stdio_of(connection: Connection) -> StdioTransport:
    assert isinstance(connection.transport, StdioTransport)
    return connection.transport


def wait_for_exit(connection: Connection, seconds: float) -> None:
    """Give a server that is about to crash `seconds` of its own to do so."""
    if seconds > 0:
        wait_for(connection, lambda: False, seconds)
