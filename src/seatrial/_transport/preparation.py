"""What comes before and after one start: its port and folder, and the user's `setup` and `teardown` commands."""

from __future__ import annotations

import collections
import contextlib
import errno
import os
import shutil
import socket
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from seatrial._core.errors import TeardownWarning, UnreachableError
from seatrial._core.secrets import PROVIDER_KEYS
from seatrial._core.text import duration
from seatrial._transport.logs import ProcessLog, describe_exit, with_output
from seatrial._transport.processes import Cleanup, ProcessTree
from seatrial._transport.server import ResolvedServer, secrets_of, steps_of
from seatrial._transport.start_values import FOLDER, PORT, StartValues

_SHELL_WORDS = frozenset({"&&", "||", ";", "|", ">", ">>", "<", "2>&1", "&"})
# A port is free until its server has bound it, so the system might offer it again for a start beside that one.
_recent_ports: collections.deque[int] = collections.deque(maxlen=64)


def prepare(server: ResolvedServer, cleanup: Cleanup) -> ResolvedServer:
    """Run `setup`, and return the server with this start's values filled in. `cleanup` runs `teardown`."""
    if server.prepared is not None:
        return server
    needs = repr((server.command, server.args, dict(server.env), server.cwd, server.url, server.setup, server.teardown))
    values = StartValues(_free_port(PORT in needs), _fresh_folder(cleanup, FOLDER in needs))
    fill = values.fill
    filled = replace(
        server,
        command=fill(server.command),
        args=tuple(map(fill, server.args)),
        env={name: fill(text) for name, text in server.env.items()},
        cwd=server.cwd and fill(os.fspath(server.cwd)),
        url=fill(server.url),
        prepared=values,
    )
    # What a setup command leaves running, such as a database, lasts until `teardown` has had its turn to stop it.
    left_running = Cleanup()
    cleanup.callback(left_running.close)
    if server.teardown:
        cleanup.callback(partial(_tear_down, filled))
    for command in steps_of(server, "setup"):
        _run("setup", command, filled, left_running)
    return filled


def _free_port(is_needed: bool) -> str:
    try:
        for _ in range(10):
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", 0))
                if (port := probe.getsockname()[1]) not in _recent_ports:
                    break
    except OSError as error:
        if is_needed:
            raise UnreachableError(f"cannot find a port for {PORT}: {error.strerror}", hint="Name one.") from None
        return ""
    _recent_ports.append(port)
    return str(port)


def _fresh_folder(cleanup: Cleanup, is_needed: bool) -> str:
    try:
        folder = os.path.realpath(tempfile.mkdtemp(prefix="seatrial-start-"))
    except OSError as error:
        if is_needed:
            raise UnreachableError(f"cannot make {FOLDER}: {error.strerror}", hint="Check TMPDIR.") from None
        return ""
    cleanup.callback(partial(remove_tree, folder))
    return folder


def remove_tree(folder: str) -> None:
    """Remove a folder of ours, with any read-only or closed folders in it."""
    for parent, folders, files in os.walk(folder):
        names = folders + files if os.name == "nt" else folders  # only Windows will not remove a read-only file
        for path in (os.path.join(parent, name) for name in names):
            with contextlib.suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _tear_down(server: ResolvedServer) -> None:
    """Run every `teardown` command. One that fails is a warning, since the run's own result still stands."""
    for command in steps_of(server, "teardown"):
        # Not a Cleanup, which another thread would close when the run is stopped, and so end the command.
        with contextlib.ExitStack() as left_running:
            try:
                _run("teardown", command, server, left_running)
            except UnreachableError as error:
                # With the placeholders, so that Python shows it once and not for each start.
                message = (server.prepared or StartValues()).restore(error.message)
                warnings.warn(secrets_of(server).mask(message), TeardownWarning, stacklevel=1)


def _run(
    step: str, command: Sequence[str], server: ResolvedServer, left_running: Cleanup | contextlib.ExitStack
) -> None:
    assert server.prepared is not None
    program, *args = map(server.prepared.fill, command)
    # The trials that move the server or withhold its variables are not about these commands.
    env = environment_of(replace(server, withheld=frozenset()))
    cwd = None if server.cwd is None or server.is_moved else os.fspath(server.cwd)
    name = f"the {step} command `{' '.join(command)}`"
    try:
        tree = ProcessTree([program, *args], env, cwd, is_cleanup=step == "teardown")
    except (OSError, ValueError) as error:
        failure = cannot_start(program, cwd, error)
        raise UnreachableError(f"{name} failed: {failure.message}", hint=failure.hint) from None
    left_running.callback(tree.kill)
    process = tree.process
    assert process.stdin
    process.stdin.close()
    logs = ProcessLog(process.stderr), ProcessLog(process.stdout)
    if not tree.exited.wait(server.timeout):
        tree.kill()
        message = f"{name} did not end within {duration(server.timeout)}"
        raise UnreachableError(with_output(message, *logs), hint="Raise --timeout if it is only slow.")
    if process.returncode:
        hint = "Run it by hand to see why."
        if not _SHELL_WORDS.isdisjoint(args):
            hint = f"No shell runs it. List several commands under `{step}`, or write: sh -c '...'"
        raise UnreachableError(with_output(f"{name} {describe_exit(process.returncode)}", *logs), hint=hint)


def environment_of(server: ResolvedServer) -> dict[str, str]:
    withheld = server.withheld.union(PROVIDER_KEYS)
    inherited = {name: value for name, value in os.environ.items() if name not in withheld}
    return inherited | (server.prepared.variables if server.prepared else {}) | dict(server.env)


def cannot_start(command: str, cwd: str | None, error: OSError | ValueError) -> UnreachableError:
    if cwd is not None and not os.path.isdir(cwd):
        return UnreachableError(
            f"cannot start {command}: its working directory {cwd} does not exist", hint="Check --cwd or server.cwd."
        )
    is_file = os.path.isfile(os.path.join(cwd or "", command))
    code = error.errno if isinstance(error, OSError) else None
    interpreter = {".py": "python", ".js": "node", ".mjs": "node", ".sh": "sh"}.get(os.path.splitext(command)[1])
    by_interpreter = f"Name its interpreter, as in: {interpreter or 'python'} {command}"
    if code == errno.ENOENT and not is_file:
        cause, hint = "command not found", "Check its spelling, and that it is installed and on PATH."
    elif code == errno.ENOENT and os.path.dirname(command):
        cause, hint = "the interpreter on its #! line was not found", by_interpreter
    elif code in (errno.ENOENT, errno.EACCES, errno.ENOEXEC) and is_file:
        cause, hint = (
            "it is not an executable on PATH" if code == errno.ENOENT else "it is not executable",
            by_interpreter,
        )
    else:
        cause, hint = str(getattr(error, "strerror", error)), "Check the command, its arguments and its environment."
    return UnreachableError(f"cannot start {command}: {cause}", hint=hint)
