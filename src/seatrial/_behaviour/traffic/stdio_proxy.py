"""Standing between a host and a stdio server, so that neither can tell."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from seatrial._behaviour.traffic.recorder import Recorder, Side
from seatrial._transport.launch import Launch
from seatrial._transport.preparation import cannot_start
from seatrial._transport.processes import Popen, Process
from seatrial._transport.server import ResolvedServer

STDIN, STDOUT, STDERR = 0, 1, 2
_CHUNK = 65_536
_QUIET_WAIT = 0.5  # for more output after the server's exit, when a child of its own holds the pipe open
_NEXT_REQUEST_WAIT = 0.002
_PR_SET_PDEATHSIG = 1  # from Linux's prctl.h


def proxy_stdio(server: ResolvedServer, recorder: Recorder, signals: Iterable[int]) -> int:
    """Run the server on our stdin, stdout and stderr, and pass `signals` on to it.

    Returns its exit code, which is negative for a signal.
    """
    if not server.sandbox:
        process = _start(server)
        return _relay(process, process.wait, recorder, signals)
    with contextlib.closing(Launch(server)) as launch:
        log = threading.Thread(target=_copy_stderr, args=(launch.tree.process,), daemon=True)
        log.start()
        code = _relay(launch.tree.process, launch.tree.wait, recorder, signals)
    log.join(_QUIET_WAIT)
    return code


def _copy_stderr(process: Process) -> None:
    assert process.stderr
    with contextlib.suppress(OSError), process.stderr as pipe:
        while chunk := pipe.read(_CHUNK):
            write_all(STDERR, chunk)


def _relay(process: Process, wait: Callable[[], int], recorder: Recorder, signals: Iterable[int]) -> int:
    assert process.stdin
    assert process.stdout
    requests = _Pump("client", STDIN, os.dup(process.stdin.fileno()), recorder)
    replies = _Pump("server", os.dup(process.stdout.fileno()), STDOUT, recorder)
    process.stdin.close()
    process.stdout.close()
    with _passing_on(signals, process):
        requests.start()
        replies.start()
        code = wait()
    replies.finish()
    return code


def _start(server: ResolvedServer) -> subprocess.Popen[bytes]:
    """Start the server in our own process group, so that a host which ends the group ends it too."""
    env = _own_environment() | (server.prepared.variables if server.prepared else {}) | dict(server.env)
    cwd = None if server.cwd is None else os.fspath(server.cwd)
    argv = [server.command, *server.args]
    try:
        return Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=cwd, env=env, preexec_fn=_dying_with_us())
    except (OSError, ValueError) as error:
        raise cannot_start(server.command, cwd, error) from None


def _own_environment() -> dict[str, str]:
    """The environment as the host gave it. Python adds LC_CTYPE to one that names no locale."""
    env = dict(os.environ)
    with contextlib.suppress(OSError):
        if b"\0LC_CTYPE=" not in b"\0" + Path("/proc/self/environ").read_bytes():
            env.pop("LC_CTYPE", None)
    return env


def _dying_with_us() -> Callable[[], object] | None:
    """What makes a child get the one signal that we cannot pass on. On Windows, `Popen` sees to it."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, AttributeError):  # a Python without ctypes
            import ctypes

            prctl = ctypes.CDLL(None).prctl
            return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    return None


@contextlib.contextmanager
def _passing_on(signals: Iterable[int], process: Process) -> Iterator[None]:
    def pass_on(number: int, _frame: object) -> None:
        if sys.platform != "win32":  # where the console has told the server already
            process.send_signal(number)

    # One that we were started to ignore, the server ignores too.
    earlier = {one: signal.signal(one, pass_on) for one in signals if signal.getsignal(one) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _Pump(threading.Thread):
    """Copies one direction. When either end closes, it closes the other."""

    def __init__(self, sender: Side, source: int, sink: int, recorder: Recorder) -> None:
        super().__init__(daemon=True)
        self._sender, self._source, self._sink, self._recorder = sender, source, sink, recorder
        self._steps = 0  # odd while it has a chunk in hand

    def run(self) -> None:
        pass_on = self._pass_requests if self._sender == "client" else self._pass_replies
        with contextlib.suppress(OSError):
            while chunk := read_chunk(self._source):
                self._steps += 1
                pass_on(chunk)
                self._steps += 1
        # Replaced rather than closed, so that no file that is opened later becomes stdin or stdout.
        with open(os.devnull, "r+b") as nothing:
            for descriptor in (self._source, self._sink):
                os.dup2(nothing.fileno(), descriptor)

    def _pass_requests(self, chunk: bytes) -> None:
        self._recorder.note("client", chunk)
        write_all(self._sink, chunk)
        self._recorder.catch_up()

    def _pass_replies(self, chunk: bytes) -> None:
        # One at a time, so that a kill finds at most one that is passed on and not recorded.
        for piece in chunk.splitlines(keepends=True):
            self._recorder.catch_up()
            self._recorder.note("server", piece)
            write_all(self._sink, piece)
        # A request that follows at once should not wait for the recording, which can be done while the server works.
        if sys.platform == "win32" or not select.select([self._source], [], [], _NEXT_REQUEST_WAIT)[0]:
            self._recorder.catch_up()

    def finish(self) -> None:
        """Wait until all that was written has been passed on."""
        steps = -1
        while self.is_alive() and (steps != self._steps or steps % 2):
            steps = self._steps
            self.join(_QUIET_WAIT)


def read_chunk(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _CHUNK)
    except BlockingIOError:  # the host made it non-blocking
        os.set_blocking(descriptor, True)
        return os.read(descriptor, _CHUNK)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            os.set_blocking(descriptor, True)
