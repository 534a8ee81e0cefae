"""The command line: each command parses its options, calls one function, prints and exits."""

import _thread
import contextlib
import gc
import os
import signal
import sys
import time
from typing import NoReturn

_M_ARENA_MAX = -8  # from glibc's malloc.h
# Those that end a process by default, and that a handler can outlive. Python ignores SIGPIPE and SIGXFSZ itself.
_ENDING_SIGNALS = "INT TERM HUP QUIT BREAK ABRT ALRM USR1 USR2 XCPU VTALRM PROF POLL PWR STKFLT"
_RESEND_SECONDS = 0.05  # for a finalizer to end


class _Stopped(KeyboardInterrupt):
    """A signal asked us to end. It unwinds as Ctrl-C does, so that every server is ended too."""

    def __init__(self, number: int) -> None:
        self.number = number


def _stop(number: int, _frame: object) -> NoReturn:
    raise _Stopped(number)


def _on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    """Send a signal again if it arrived during a finalizer, where Python drops the exception and carries on."""
    if not isinstance(stop := unraisable.exc_value, _Stopped):
        sys.__unraisablehook__(unraisable)
        return

    def send(thread: int) -> None:
        time.sleep(_RESEND_SECONDS)
        if sys.platform == "win32":
            signal.raise_signal(stop.number)
        else:
            signal.pthread_kill(thread, stop.number)

    _thread.start_new_thread(send, (_thread.get_ident(),))  # `threading` takes locks, which the finalizer may hold


def ending_signals() -> list[int]:
    named = [getattr(signal, f"SIG{name}", 0) for name in _ENDING_SIGNALS.split()]
    real_time = range(getattr(signal, "SIGRTMIN", 1), getattr(signal, "SIGRTMAX", 0) + 1)
    return [number for number in (*named, *real_time) if number]


def _limit_heap_arenas() -> None:
    """Under `ulimit -v`, make threads share one heap. glibc reserves 64 MB for each, which uses up the limit."""
    if sys.platform != "linux":
        return
    import resource

    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        with contextlib.suppress(ImportError, AttributeError):  # a Python without ctypes, or another C library
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _end_servers_at_a_signal() -> None:
    """On Windows, a signal's handler does not run while the main thread waits. Ending the servers ends the wait."""
    if sys.platform != "win32":
        return
    import socket

    def await_signal(reading: socket.socket) -> None:
        reading.recv(1)
        _stop_servers()

    with contextlib.suppress(OSError):
        reading, writing = socket.socketpair()
        writing.setblocking(False)
        signal.set_wakeup_fd(writing.detach())
        _thread.start_new_thread(await_signal, (reading,))


def _stop_servers() -> None:
    if processes := sys.modules.get("seatrial._transport.processes"):
        processes.stop_everything()


def main() -> NoReturn:
    _limit_heap_arenas()
    _end_servers_at_a_signal()
    gc.set_threshold(200_000)  # start-up makes objects that live to the end, so sweeping them only costs time
    sys.unraisablehook = _on_unraisable
    stops = ending_signals()
    for number in stops:
        if signal.getsignal(number) == signal.SIG_DFL or number == signal.SIGINT:  # nohup and profilers are respected
            signal.signal(number, _stop)
    try:
        from seatrial._cli.root import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt as stop:
        code = 128 + getattr(stop, "number", signal.SIGINT)
    except ImportError as error:  # of what `run` itself needs to report an error
        from seatrial._core.errors import unexpected_error

        sys.stderr.write(f"error: {unexpected_error(error)}\n")
        code = 4
    finally:
        # A second Ctrl-C must not cut the clean-up short.
        for number in stops:
            signal.signal(number, signal.SIG_IGN)
        _stop_servers()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):  # closed by its reader, or never open
            stream.flush()
    os._exit(code)  # all is written and ended, and taking the interpreter apart would be a tenth of a quick check
