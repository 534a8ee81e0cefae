"""An HTTP server that seatrial starts itself, and starts again once it has gone."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
from dataclasses import replace
from urllib.parse import urlsplit

from seatrial._core.errors import UnreachableError
from seatrial._core.text import duration
from seatrial._transport.launch import Launch
from seatrial._transport.logs import ProcessLog, describe_exit, with_output
from seatrial._transport.preparation import prepare
from seatrial._transport.processes import Cleanup
from seatrial._transport.server import ResolvedServer, label_of
from seatrial._transport.start_values import PORT
from seatrial._transport.transcript import Channel, Transcript

_POLL_SECONDS = 0.02
_CONNECT_WAIT = 1.0
_HANG_UP_WAIT = 0.02  # Docker's port proxy accepts before the server in the container listens, and then hangs up
_EXIT_WAIT = 2.0  # for a server to exit after SIGTERM, or for a launcher to follow its server


class Service:
    """All connections of one run share its present process. Nothing starts until `running` is called.

    Without a command it is a server that runs already, and only `setup` and `teardown` are ours to run.
    """

    def __init__(self, server: ResolvedServer, transcript: Transcript) -> None:
        self.processes: list[ServiceProcess] = []  # all that have come to listen
        self._server, self._transcript = server, transcript
        self._closed = False
        self._lock = threading.RLock()
        self._present: tuple[ResolvedServer, ServiceProcess | None] | None = None
        self._cleanup: Cleanup | None = None

    def running(self) -> tuple[ResolvedServer, ServiceProcess | None]:
        """The server as it is to be reached now, and its process. Raises UnreachableError."""
        with self._lock:
            if self._present and (process := self._present[1]) and process.is_down:
                self.stop()
            if self._present is None:
                try:
                    self._present = self._start()
                except BaseException:
                    self.stop()
                    raise
            return self._present

    def stop(self) -> None:
        """End the present process, if there is one, so that the next connection meets a fresh one."""
        self._present = None
        if self._cleanup:
            self._cleanup.close()

    def close(self) -> None:
        self._closed = True
        self.stop()

    def _start(self) -> tuple[ResolvedServer, ServiceProcess | None]:
        self._cleanup = cleanup = Cleanup()
        if self._closed:
            raise UnreachableError("the run is over")
        server = prepare(self._server, cleanup)
        if server.auth is not None and server.url != self._server.url:
            server = replace(server, auth=server.auth.at(server.url))
        if not server.command:
            return server, None
        if _listens(server.url):
            hint = f"Stop it, or have seatrial choose a free port with {PORT}. To test it, leave out the command."
            raise UnreachableError(f"another program already listens at {label_of(server)}", hint=hint)
        process = ServiceProcess(server, self._transcript)
        cleanup.callback(process.close)
        process.await_listening(is_port_ours=PORT in self._server.url)
        self.processes.append(process)
        return server, process


class ServiceProcess:
    """One start of an HTTP server."""

    def __init__(self, server: ResolvedServer, transcript: Transcript) -> None:
        self.stopped_by_us = False
        self._server, self._transcript, self._number = server, transcript, transcript.new_connection()
        self._stopped_listening = self._outlived_its_port = False
        self._launch = Launch(server)
        self.tree = self._launch.tree
        self._record("event", b"process started")
        # Its stdin stays open, since some servers take the end of it as the order to stop.
        self.log, self._stdout = (
            ProcessLog(self.tree.process.stderr, self._record),
            ProcessLog(self.tree.process.stdout),
        )

    @property
    def is_down(self) -> bool:
        """Whether it has gone. A launcher that exits with 0 may have left the server running."""
        if self._stopped_listening or not self.tree.exited.is_set():
            return self._stopped_listening
        return bool(self.tree.process.returncode) or not self.tree.descendants()

    def check_after_lost_request(self) -> bool:
        """Whether it is down, now that a request got no whole response. Its exit is seen a moment after that."""
        self.tree.exited.wait(_POLL_SECONDS)
        if not self.is_down and not _listens(self._server.url):
            self._outlived_its_port = not self.tree.exited.wait(_EXIT_WAIT)
            self._stopped_listening = True
        return self.is_down

    @property
    def has_crashed(self) -> bool:
        return self.is_down and not self.stopped_by_us

    def describe_end(self) -> str:
        if self.stopped_by_us:
            return "was ended by seatrial"
        return "stopped listening" if self._outlived_its_port else describe_exit(self.tree.process.returncode)

    def await_listening(self, *, is_port_ours: bool) -> None:
        server, deadline = self._server, time.perf_counter() + self._server.timeout
        where = label_of(server)
        while not _listens(server.url):
            if self.is_down:
                code = self.tree.process.returncode
                message = f"the server {describe_exit(code)} before it listened at {where}"
                raise UnreachableError(self._with_output(message), hint="Run its command by hand to see why it stops.")
            if time.perf_counter() > deadline:
                message = f"the server did not listen at {where} within {duration(server.timeout)}"
                raise UnreachableError(self._with_output(message), hint=self._advice(is_port_ours))
            time.sleep(_POLL_SECONDS)
        self._record("event", b"process listens")

    def close(self) -> None:
        try:
            self.stopped_by_us = not self.is_down
            self.tree.terminate()
            self.tree.exited.wait(_EXIT_WAIT)
        finally:
            self._launch.close()
        assert self.tree.process.stdin
        self.tree.process.stdin.close()
        self.log.await_end(_EXIT_WAIT)
        self._record("event", f"process {self.describe_end()}".encode())

    def _advice(self, is_port_ours: bool) -> str:
        import psutil

        ports: set[int] = set()
        for pid in (self.tree.process.pid, *self.tree.descendants()):
            with contextlib.suppress(psutil.Error):
                ports |= {one.laddr.port for one in psutil.Process(pid).net_connections() if one.status == "LISTEN"}
        fix = f"Pass it {PORT} in its arguments or variables" if is_port_ours else "Check the URL's host and port"
        if ports:
            return f"It listens on port {min(ports)}. {fix}."
        return f"{fix}, or raise --timeout if it is only slow. If it speaks stdio, leave out the URL."

    def _with_output(self, message: str) -> str:
        return with_output(message, self.log, self._stdout)

    def _record(self, channel: Channel, data: bytes) -> None:
        self._transcript.record(self._number, channel, data)


def _listens(url: str) -> bool:
    """Whether the URL's port takes a connection and keeps it. Nothing is sent."""
    parts = urlsplit(url)
    address = parts.hostname, parts.port or (443 if parts.scheme.lower() == "https" else 80)
    try:
        with socket.create_connection(address, _CONNECT_WAIT) as connection:
            if connection.getsockname() == connection.getpeername():  # a free port can be connected to itself
                return False
            connection.settimeout(_HANG_UP_WAIT)
            with contextlib.suppress(TimeoutError):
                return bool(connection.recv(1))
            return True
    except OSError:
        return False
