"""Commands for the real servers that install.py puts in place."""

import contextlib
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from support import BIN, ROOT, clean_env, unavailable

HERE = Path(__file__).parent


def installed(name):
    """The folder of one of install.py's environments."""
    folder = ROOT / ".cache" / name
    if not (folder / ".installed").exists():
        unavailable(f"{name} is not installed: `make servers` does that, and needs Node for the npm packages")
    return folder


def node_modules(name="node"):
    if shutil.which("node") is None:
        unavailable("Node is not installed")
    return installed(name) / "node_modules"


def npm_server(package, *args, environment="node"):
    return ["node", str(node_modules(environment) / "@modelcontextprotocol" / package / "dist" / "index.js"), *args]


def memory():
    """Set MEMORY_FILE_PATH before calling its tools, or it keeps its data beside its code."""
    return npm_server("server-memory")


def filesystem(folder):
    return npm_server("server-filesystem", str(folder))


def everything():
    """One of its tools fetches URLs: use --no-calls, and never probe it."""
    return npm_server("server-everything", "stdio")


def time_server():
    return [str(BIN / "mcp-server-time"), "--local-timezone", "UTC"]


def python_sdk(transport="stdio"):
    return [sys.executable, str(HERE / "python_sdk_server.py"), transport]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def listening(command, path="/mcp", env=None):
    """Run a server that takes its port as its last argument, and give its URL."""
    port = free_port()
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*command, str(port)], stdout=quiet, stderr=quiet, env=clean_env(**(env or {}))) as process:
        try:
            deadline = time.monotonic() + 90
            while not _accepts(port):
                assert process.poll() is None, f"{command} exited with code {process.returncode}"
                assert time.monotonic() < deadline, f"{command} never listened"
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}{path}"
        finally:
            process.kill()


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
