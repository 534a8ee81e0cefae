"""A server under bubblewrap: no network, no sockets of the host, and writes that land in an overlay."""

from __future__ import annotations

import contextlib
import functools
import itertools
import marshal
import os
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from seatrial._core.errors import UnreachableError
from seatrial._core.text import duration, shorten, visible
from seatrial._transport.preparation import prepare
from seatrial._transport.processes import Cleanup, open_pipe
from seatrial._transport.server import WITHOUT_SANDBOX, ResolvedServer, Server

if TYPE_CHECKING:
    from seatrial._transport.overlay import Overlay

_OLDEST = (0, 11)  # the first with overlays
_SETUP_WAIT = 30.0
_END_WAIT = 5.0
_MOUNT_TRIES = 5
_INSTALL = (
    "Install bubblewrap 0.11 or newer: `sudo apt install bubblewrap` from Debian 13 and Ubuntu 25.04 on, or anywhere "
    "`conda create -p ~/bubblewrap -c conda-forge bubblewrap` and then `export PATH=~/bubblewrap/bin:$PATH`."
)
# Each setting that refuses user namespaces: the value that does so, and one that allows them.
_NAMESPACE_SETTINGS = {
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
}
_REFUSED_NAMESPACE = r"namespace|uid map|gid map|RTM_NEW|make / slave|mount proc|pivot_root"
# With these, a launcher uses what it has installed or cached, and otherwise fails at once.
_OFFLINE = {"npm_config_offline": "true", "UV_OFFLINE": "1"}


class SandboxError(UnreachableError):
    """The sandbox cannot be set up, so the server was not started."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"cannot set up the sandbox: {cause}", hint=f"{fix}\n{WITHOUT_SANDBOX}")


@contextlib.contextmanager
def sharing_overlay(server: Server) -> Iterator[tuple[ResolvedServer, Overlay]]:
    """The server in a sandbox whose overlay lasts from one start to the next, and that overlay.

    Only one start may run at a time. They also share one `${SEATRIAL_TMP}`, and one run of `setup` and `teardown`.
    """
    with Cleanup() as cleanup:
        sandboxed = prepare(replace(ResolvedServer.of(server), sandbox=True), cleanup)
        overlay = new_overlay(sandboxed)
        cleanup.callback(overlay.close)
        yield replace(sandboxed, overlay=overlay), overlay


def new_overlay(server: Server) -> Overlay:
    """Raises SandboxError on a machine that plainly has no sandbox."""
    find_bubblewrap()
    from seatrial._transport.overlay import Overlay

    try:
        return Overlay(server)
    except OSError as error:
        raise SandboxError(f"{error.filename}: {error.strerror}", "Check that there is room in /dev/shm.") from None


def find_bubblewrap() -> str:
    if sys.platform != "linux":
        system = {"darwin": "macOS", "win32": "Windows"}.get(sys.platform, sys.platform)
        where = "WSL 2" if sys.platform == "win32" else "a Linux virtual machine"
        raise SandboxError(f"it needs Linux, and this is {system}", f"Run seatrial in {where}, or in CI on Linux.")
    if (program := shutil.which("bwrap")) is None:
        raise SandboxError("bubblewrap (bwrap) is not on PATH", _INSTALL)
    if not (version := _version_of(program)):
        raise SandboxError(f"{program} does not run, or is not bubblewrap", _INSTALL)
    if version < _OLDEST:
        raise SandboxError(f"{program} is version {'.'.join(map(str, version))}, which has no overlays", _INSTALL)
    return program


@functools.cache
def _version_of(program: str) -> tuple[int, ...]:
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_SETUP_WAIT
        )
        if number := re.search(rb"\d+(\.\d+)+", said.stdout):
            return tuple(map(int, number[0].split(b".")))
    return ()


def start_sandboxed(
    overlay: Overlay, cleanup: Cleanup, argv: Sequence[str], env: Mapping[str, str], cwd: str | None
) -> SandboxedProcess:
    """Raises SandboxError, or OSError if the server's program cannot be run. `cleanup` takes the sandbox down."""
    tries = itertools.count(1)
    while True:
        command, attempt = _command(overlay), Cleanup()
        cleanup.callback(attempt.close)
        overlay.in_use = True
        attempt.callback(lambda: setattr(overlay, "in_use", False))
        try:
            return SandboxedProcess(command, attempt, argv, {**_OFFLINE, **env}, os.path.realpath(cwd or "."))
        except SandboxError:
            attempt.close()
            # Another program may remove its temporary folder between our listing it and bubblewrap's mounting it.
            sources = (path for option, path in itertools.pairwise(command) if option == "--overlay-src")
            if next(tries) == _MOUNT_TRIES or all(map(os.path.isdir, sources)):
                raise


class SandboxedProcess:
    """The server's own process inside a sandbox, with as much of Popen as a ProcessTree needs."""

    def __init__(
        self, command: list[str], cleanup: Cleanup, argv: Sequence[str], env: Mapping[str, str], cwd: str
    ) -> None:
        assert sys.platform == "linux"
        self.returncode: int | None = None
        self._reading = threading.Lock()
        self._reports, reporter = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._reports.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        cleanup.callback(self._close_reports)
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as on_failure:
            theirs.enter_context(reporter)
            (stdin, self.stdin), (self.stdout, stdout), (self.stderr, stderr) = (open_pipe() for _ in "012")
            streams = [theirs.enter_context(end).fileno() for end in (stdin, stdout, stderr)]
            for end in (self.stdin, self.stdout, self.stderr):
                on_failure.enter_context(end)
            self._bwrap = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=(*streams, reporter.fileno()),
                start_new_session=True,
            )
            self._lifeline = cast("IO[bytes]", self._bwrap.stdin)  # the sandbox ends when this is closed
            self._complaints = cast("IO[bytes]", self._bwrap.stderr)
            cleanup.callback(self._take_down)
            request = marshal.dumps((list(argv), dict(env), cwd, streams, reporter.fileno()))
            theirs.close()
            self.pid = self._await_start(request)
            on_failure.pop_all()

    def wait(self) -> int:
        with self._reading:
            report = b"" if self._reports.fileno() < 0 else self._reports.recv(16)
        self.returncode = int(report or -signal.SIGKILL)  # no report comes if the whole sandbox was ended
        return self.returncode

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def send_signal(self, number: int) -> None:
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def _await_start(self, request: bytes) -> int:
        """The id that the server's process has outside the sandbox."""
        with contextlib.suppress(BrokenPipeError):
            self._lifeline.write(request)
            self._lifeline.flush()
        waiting = select.poll()
        waiting.register(self._reports, select.POLLIN)
        if not waiting.poll(_SETUP_WAIT * 1000):
            fix = "Look for a network drive that does not answer."
            raise SandboxError(f"bubblewrap was not ready within {duration(_SETUP_WAIT)}", fix)
        with self._reading:
            started, credentials, *_ = self._reports.recvmsg(16, socket.CMSG_SPACE(struct.calcsize("3i")))
            if not started:
                self._close_lifeline()
                raise _failure(self._complaints.read().decode(errors="replace"))
            if number := int(self._reports.recv(16) or 0):
                raise OSError(number, os.strerror(number))
        return int(struct.unpack("3i", credentials[0][2])[0])

    def _close_lifeline(self) -> None:
        with contextlib.suppress(OSError):
            self._lifeline.close()

    def _take_down(self) -> None:
        """End all that runs in the sandbox, and wait until its mounts are gone."""
        with contextlib.suppress(OSError, ValueError):  # a byte, since a fork of ours may hold the pipe open too
            self._lifeline.write(b"\n")
        self._close_lifeline()
        # Its stderr ends when it does. Popen.wait with a timeout would poll.
        waiting = select.poll()
        waiting.register(self._complaints, select.POLLHUP)
        if not waiting.poll(_END_WAIT * 1000):
            os.killpg(self._bwrap.pid, signal.SIGKILL)
        self._bwrap.wait()
        self._complaints.close()

    def _close_reports(self) -> None:
        with self._reading:
            self._reports.close()


def _command(overlay: Overlay) -> list[str]:
    assert sys.platform == "linux"
    try:
        mounts = overlay.mount_arguments()
    except OSError as error:
        raise SandboxError(f"{error.filename}: {error.strerror}", "Check that there is room in /dev/shm.") from None
    # Root keeps its way past file modes, as it has outside. No capability that it keeps can undo a mount.
    rights = ["--cap-drop", "ALL", *(["--cap-add", "CAP_DAC_OVERRIDE"] if os.getuid() == 0 else [])]
    init = [os.path.realpath(sys.executable), "-I", "-S", str(Path(__file__).with_name("sandbox_init.py"))]
    return [find_bubblewrap(), "--unshare-all", "--unshare-user", *rights, *mounts, "--chdir", "/", "--as-pid-1", *init]


def _failure(stderr: str) -> SandboxError:
    """What bubblewrap's complaint means."""
    said = visible(shorten(stderr.strip().rpartition("\n")[2], 400)) or "bwrap ended without a word"
    if re.search(_REFUSED_NAMESPACE, said):
        return SandboxError(f"this system refuses user namespaces ({said})", _how_to_allow_namespaces())
    if "setuid" in said:
        return SandboxError(f"a setuid bubblewrap has no overlays ({said})", _INSTALL)
    return SandboxError(said, "It needs Linux 5.11 or newer, and file systems that overlayfs can read.")


def _how_to_allow_namespaces() -> str:
    for name, (refusing, allowing) in _NAMESPACE_SETTINGS.items():
        with contextlib.suppress(OSError):
            if Path("/proc/sys", *name.split(".")).read_text().strip() == refusing:
                return f"Allow them with: sudo sysctl -w {name}={allowing}"
    return (
        "On Ubuntu, allow them with `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. Start a Docker "
        "container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
        "systempaths=unconfined`."
    )
