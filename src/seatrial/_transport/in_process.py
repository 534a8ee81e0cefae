"""A server object of the official Python SDK or FastMCP, run in this process on the SDK's own stdio transport."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import AsyncIterator
from typing import IO, Any, Self

from seatrial._transport.processes import open_pipe
from seatrial._transport.server import low_level_server

_CANCEL_WAIT = 2.0

_loop: asyncio.AbstractEventLoop | None = None
_loop_lock = threading.Lock()


class ServerTask:
    """One session of a server object, with as much of a ProcessTree and its Popen as a StdioTransport needs.

    It exits with 0 when its stdin ends, and with 1 and a traceback on stderr if it raises.
    """

    def __init__(self, instance: object) -> None:
        self.exited = threading.Event()
        self.exited_at = 0.0
        self.returncode: int | None = None
        self.pid = os.getpid()
        (self._input, self.stdin), (self.stdout, self._output), (self.stderr, self._log) = (open_pipe() for _ in "012")
        self._instance, self._loop = instance, _shared_loop()
        self._task = asyncio.run_coroutine_threadsafe(self._run(), self._loop)

    @property
    def process(self) -> Self:
        return self

    def descendants(self) -> list[int]:
        return []

    def seconds_starved(self) -> float:
        return 0.0

    def wait(self) -> int:
        self.exited.wait()
        return self.returncode or 0

    def send_signal(self, number: int) -> None:
        self._task.cancel()

    def terminate(self) -> None:
        self._task.cancel()

    def kill(self) -> None:
        """Cancel it. Code that blocks the event loop cannot be stopped, so later sessions get another loop."""
        global _loop
        self._task.cancel()
        if not self.exited.wait(_CANCEL_WAIT):
            with _loop_lock:
                _loop = None if _loop is self._loop else _loop
            self._exit(-signal.SIGTERM)

    async def _run(self) -> None:
        code = 0
        try:
            await self._serve()
        except asyncio.CancelledError:
            code = -signal.SIGTERM
        except BaseException as error:  # as a process would end on it
            code = 1
            with contextlib.suppress(OSError, ValueError):
                _write(self._log, "".join(traceback.format_exception(error)))
        self._exit(code)

    async def _serve(self) -> None:
        from mcp.server.stdio import stdio_server

        instance: Any = self._instance
        server = low_level_server(instance)
        async with contextlib.AsyncExitStack() as stack:
            # FastMCP keeps its lifespan outside the SDK's server, and tells tools which transport they are on.
            if set_transport := getattr(sys.modules.get("fastmcp.server.context"), "set_transport", None):
                set_transport("stdio")
            if hasattr(instance, "_lifespan_manager"):
                await stack.enter_async_context(instance._lifespan_manager())
            lines: asyncio.Queue[bytes] = asyncio.Queue()
            threading.Thread(target=self._read_input, args=(lines,), daemon=True).start()
            stdin: Any = _text_lines(lines)
            stdout: Any = _TextOutput(self._output)
            reading, writing = await stack.enter_async_context(stdio_server(stdin, stdout))
            await server.run(reading, writing, server.create_initialization_options())

    def _read_input(self, lines: asyncio.Queue[bytes]) -> None:
        with contextlib.suppress(OSError, ValueError), open(os.dup(self._input.fileno()), "rb") as pipe:
            for line in pipe:
                self._loop.call_soon_threadsafe(lines.put_nowait, line)
        self._loop.call_soon_threadsafe(lines.put_nowait, b"")

    def _exit(self, code: int) -> None:
        if not self.exited.is_set():
            self.returncode, self.exited_at = code, time.perf_counter()
            for pipe in (self._input, self._log, self._output):
                pipe.close()
            self.exited.set()


async def _text_lines(lines: asyncio.Queue[bytes]) -> AsyncIterator[str]:
    while line := await lines.get():
        yield line.decode("utf-8", "replace")


class _TextOutput:
    """The SDK's stdout. A write cannot block for long, since a thread of ours is always reading."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe

    async def write(self, text: str) -> None:
        _write(self._pipe, text)

    async def flush(self) -> None:
        pass


def _write(pipe: IO[bytes], text: str) -> None:
    data = text.encode("utf-8", "backslashreplace")
    while data:
        data = data[pipe.write(data) :]


def _shared_loop() -> asyncio.AbstractEventLoop:
    """One loop for every session, since a server's module-level locks and clients stay bound to their first."""
    global _loop
    with _loop_lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_run_forever, args=(_loop,), name="seatrial-server", daemon=True).start()
        return _loop


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio lets a tool's sys.exit() out of the loop. The task that called it has failed, which ends its session.
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
