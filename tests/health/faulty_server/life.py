"""Faults of starting and ending."""

import os
import sys
import time

import handlers
from switches import on, setting

_IN_USE = "Error: listen EADDRINUSE: address already in use 127.0.0.1:3002"


def begin():
    if on("dies-at-import"):
        print("ModuleNotFoundError: No module named 'mcp.server.fastmcp'", file=sys.stderr)
        sys.exit(1)
    if on("needs-variable"):
        print("Starting up")
        sys.exit("Error: NOTES_API_KEY environment variable is required")
    if on("needs") and (missing := [name for name in setting("needs").split(",") if name not in os.environ]):
        sys.exit("not configured" if on("tight-lipped") else f"KeyError: {missing[0]!r}")
    if on("never-serves"):
        sys.exit(0)
    if on("slow-start"):
        time.sleep(10.5)
    if on("sigterm-goodbye"):
        import signal

        signal.signal(signal.SIGTERM, lambda *_: (print("\nShutting down."), sys.exit(0)))
    if on("writes-cwd") and os.getcwd() != setting("writes-cwd"):
        os.makedirs("logs", exist_ok=True)
    if on("reads-cwd") and os.getcwd() != setting("reads-cwd"):
        sys.exit("FileNotFoundError: [Errno 2] No such file or directory: 'config.json'")
    if on("stderr-flood"):
        print("debug\n" * 20_000, file=sys.stderr)
    if on("exclusive", "queues", "stale-lock", "takes-over"):
        _lock(setting("lock"))
    if on("ignores-sigterm"):
        import signal

        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if on("leaves-child"):
        spawn("time.sleep(300)", stdin=-3, start_new_session=True)  # -3 is subprocess.DEVNULL
    if on("child-shares-stdin"):
        spawn(f"while os.getppid() == {os.getpid()}: time.sleep(0.05)")


def spawn(code, **options):
    import subprocess

    return subprocess.Popen(
        [sys.executable, "-S", "-c", f"import os, time\n{code}"], **{"stdout": -3, "stderr": -3} | options
    )


def _lock(path):
    import fcntl
    import threading

    if on("stale-lock") and os.path.exists(path):
        sys.exit("another instance is already running")
    handle = os.open(path, os.O_RDWR | os.O_CREAT)
    if on("takes-over"):
        os.pwrite(handle, b"%9d" % os.getpid(), 0)
        threading.Thread(target=_give_way, args=(handle,), daemon=True).start()
        return
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if on("queues") else fcntl.LOCK_NB))
    except OSError:
        if on("fails-later"):
            threading.Timer(0.3, handlers.crash, [_IN_USE]).start()
        elif on("fails-to-list"):
            handlers.state["locked out"] = True
        else:
            sys.exit(_IN_USE)


def _give_way(handle):
    while int(os.pread(handle, 9, 0)) == os.getpid():
        time.sleep(0.05)
    print("a newer copy has taken over", file=sys.stderr)
    os._exit(0)


def end():
    if on("farewell"):
        print("Goodbye")
    if on("lingers") or (on("lingers-after-call") and handlers.state.get("called")):
        time.sleep(300)
    if on("slow-exit"):
        time.sleep(4)
    if on("crash-at-exit"):
        raise RuntimeError("Event loop is closed")
