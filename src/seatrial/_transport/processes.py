"""Starting a server, and making sure that neither it nor anything it starts outlives the run."""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Protocol, Self

from seatrial._core.errors import SeatrialError, UnreachableError

if sys.platform == "win32":
    from seatrial._transport.windows import JobProcess

    Popen = JobProcess
else:
    Popen = subprocess.Popen

# Inherited by every descendant, so that even a daemon that has left the tree can be recognised.
_MARKER = "SEATRIAL_PROCESS"
_HAS_PROC = sys.platform == "linux" and os.path.isdir("/proc/self")
_KILL_WAIT = 2.0  # a killed process is gone at once, unless the kernel holds it

_live: set[ProcessTree] = set()
_cleanups: list[Cleanup] = []
_stopping = threading.Event()


class Process(Protocol):
    """What is needed of Popen."""

    @property
    def pid(self) -> int: ...
    @property
    def returncode(self) -> int | None: ...
    @property
    def stdin(self) -> IO[bytes] | None: ...
    @property
    def stdout(self) -> IO[bytes] | None: ...
    @property
    def stderr(self) -> IO[bytes] | None: ...
    def wait(self) -> int: ...
    def send_signal(self, number: int, /) -> None: ...
    def terminate(self) -> None: ...


Spawn = Callable[[Sequence[str], Mapping[str, str], str | None], Process]


def spawn(argv: Sequence[str], env: Mapping[str, str], cwd: str | None) -> Process:
    """Start a process in a group of its own, with a pipe for each stream."""
    return Popen(
        argv,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        cwd=cwd,
        env=env,
        start_new_session=True,
    )


def guard(tree: ProcessTree, cleanup: Cleanup) -> None:
    """Have the tree's group ended even if we are killed, for a server that does not end with its stdin."""
    if sys.platform != "win32":  # where its job object sees to that
        script = 'read line; kill -TERM -"$0" && sleep 2 && kill -KILL -"$0"'
        quiet = subprocess.DEVNULL
        with contextlib.suppress(OSError):  # a system without a shell
            command = ["/bin/sh", "-c", script, str(tree.process.pid)]
            watcher = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            )
            cleanup.callback(watcher.communicate)
            cleanup.callback(watcher.kill)


def open_pipe() -> tuple[IO[bytes], IO[bytes]]:
    """The reading and the writing end, with no buffers."""
    reading, writing = os.pipe()
    return open(reading, "rb", buffering=0), open(writing, "wb", buffering=0)


class Cleanup:
    """Steps that run once, last first: on closing, or else when the run is stopped, whichever thread holds them."""

    def __init__(self) -> None:
        self._steps: list[Callable[[], object]] = []
        self._closing = threading.RLock()  # so that the end of the run waits for a thread that is half-way through
        self._closed = False
        _cleanups.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def callback(self, step: Callable[[], object]) -> None:
        self._steps.append(step)
        if self._closed:
            self.close()
            raise UnreachableError("the run was interrupted")

    def close(self) -> None:
        with self._closing, contextlib.ExitStack() as stack:
            self._closed = True
            stack.callback(self._forget)
            for step in self._steps:
                stack.callback(step)
            self._steps.clear()

    def _forget(self) -> None:
        with contextlib.suppress(ValueError):
            _cleanups.remove(self)


class ProcessTree:
    """A process in a group of its own, and its descendants."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: str | None,
        start: Spawn = spawn,
        *,
        is_cleanup: bool = False,
    ) -> None:
        """With `is_cleanup` it is started, and left to finish, even while the run is being stopped."""
        self.exited = threading.Event()
        self.exited_at = 0.0
        self.is_cleanup = is_cleanup
        self._marker = os.urandom(8).hex()
        self._unrelated = set(os.listdir("/proc")) if _HAS_PROC else set()  # not looked at again
        self._known: dict[int, object] = {}  # descendants by id, with their start times, since ids are reused
        self._pid = 0
        # Registered first: an interrupt that lands inside Popen still finds the process by its marker.
        _live.add(self)
        try:
            if _stopping.is_set() and not is_cleanup:
                raise UnreachableError("the run was interrupted")
            self.process = start(argv, {**env, _MARKER: self._marker}, cwd)
        except Exception:
            _live.discard(self)
            raise
        self._pid = self.process.pid
        threading.Thread(target=self._reap, daemon=True).start()
        if _stopping.is_set() and not is_cleanup:
            self.kill()

    def _reap(self) -> None:
        self.process.wait()
        self.exited_at = time.perf_counter()
        self.exited.set()

    def wait(self) -> int:
        """The first process's exit code, once it has one."""
        self.exited.wait()
        return self.process.returncode or 0

    def descendants(self) -> list[int]:
        """The living processes that the server started. On macOS, ask once before it exits, or they are lost."""
        if sys.platform == "win32":
            return sorted(self.process.descendants()) if self._pid and isinstance(self.process, Popen) else []
        found = self._descendants_in_proc() if _HAS_PROC else self._descendants_by_psutil()
        self._known.update(found)
        return sorted(found)

    def _descendants_in_proc(self) -> dict[int, object]:
        found: dict[int, object] = {}
        present = set(os.listdir("/proc"))
        self._unrelated &= present  # an id that has gone may be used again
        for pid in sorted(int(name) for name in present - self._unrelated if name.isdigit()):
            with contextlib.suppress(OSError, ValueError, IndexError):
                fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
                state, parent, session, started = fields[0], int(fields[1]), int(fields[3]), fields[19]
                if pid == self._pid or state in b"ZX":
                    continue
                related = self._pid and (self._pid in (parent, session) or parent in found)
                is_ours = related or self._known.get(pid) == started
                if is_ours or self._marker.encode() in (environment := _read(f"/proc/{pid}/environ")):
                    found[pid] = started
                elif environment and self._pid:  # it reads as empty in the middle of an exec
                    self._unrelated.add(str(pid))
        return found

    def _descendants_by_psutil(self) -> dict[int, object]:
        import psutil

        found: dict[int, object] = {}
        roots = [*self._known, *([self._pid] if self._pid and not self.exited.is_set() else [])]
        for pid in roots:
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(pid)
                if pid == self._pid or root.create_time() == self._known[pid]:
                    for process in (root, *root.children(recursive=True)):
                        if process.pid != self._pid and process.status() != psutil.STATUS_ZOMBIE:
                            found[process.pid] = process.create_time()
        return found

    def seconds_starved(self) -> float:
        """How long the tree's threads have waited for a processor, in all. Only Linux can tell."""
        nanoseconds = 0
        for pid in (self._pid, *self.descendants()) if _HAS_PROC else ():
            with contextlib.suppress(OSError, ValueError, IndexError):
                for thread in os.listdir(f"/proc/{pid}/task"):
                    nanoseconds += int(_read(f"/proc/{pid}/task/{thread}/schedstat").split()[1])
        return nanoseconds / 1e9

    def terminate(self) -> None:
        """Ask the whole tree to stop."""
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        """End the whole tree, and wait until it is gone."""
        if self not in _live:
            return
        deadline = time.perf_counter() + _KILL_WAIT
        while self._signal(getattr(signal, "SIGKILL", signal.SIGTERM)) and time.perf_counter() < deadline:
            time.sleep(0.002)
        if self._pid:
            self.exited.wait(_KILL_WAIT)
        _live.discard(self)

    def _signal(self, number: int) -> bool:
        descendants = self.descendants()
        if self._pid:
            with contextlib.suppress(OSError):
                if sys.platform == "win32":
                    self.process.terminate()
                else:
                    os.killpg(self._pid, number)
        for pid in descendants:
            with contextlib.suppress(OSError):
                os.kill(pid, number)
        return bool(descendants)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


@atexit.register
def stop_everything() -> None:
    """End every server of this process, and let no thread start another."""
    _stopping.set()
    trees = [tree for tree in list(_live) if not tree.is_cleanup]
    # A moment's notice lets a launcher such as docker pass the signal on.
    for tree in trees:
        tree.terminate()
    deadline = time.perf_counter() + 0.5
    for tree in trees:
        tree.exited.wait(max(0.0, deadline - time.perf_counter()))
        tree.kill()
    for cleanup in _cleanups[::-1]:
        with contextlib.suppress(SeatrialError):
            cleanup.close()
