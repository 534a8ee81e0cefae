"""Telling a server that the sandbox keeps from starting from one that is at fault."""

from __future__ import annotations

import os
import re

from seatrial._transport.server import Server

_NO_NETWORK = re.compile(
    r"ENOTCACHED|EAI_AGAIN|ENETUNREACH|ENOTFOUND|[Nn]etwork (is unreachable|connectivity is disabled|was disabled)"
    r"|failure in name resolution|Could not resolve host"
)
_NODE_FIX = "Install the server first, as with `npm install PACKAGE`, and then name the installed program."
_PYTHON_FIX = "Install the server first, as with `uv tool install PACKAGE`, and then name the installed program."
_DOWNLOADERS = {
    r"npx( \S+)*? (-y|--yes|\S+@\S+)|npm (exec|x)|pnpx|bunx|(pnpm|yarn) dlx": _NODE_FIX,
    r"uvx|uv tool run|pipx run": _PYTHON_FIX,
}


def sandbox_obstacle(server: Server, stderr: str) -> tuple[str, str] | None:
    """The cause and the fix, if a sandboxed server that never answered seems to need what lies outside."""
    if not server.sandbox:
        return None
    name = os.path.basename(server.command)
    if name in ("docker", "podman"):
        fix = "Install the server first and name its program, or leave out --sandbox and let the container isolate it."
        return f"{name} cannot start a container from inside the sandbox", fix
    for pattern, fix in _DOWNLOADERS.items():
        if re.match(rf"({pattern})( |$)", " ".join((name, *server.args))):
            return f"{name} did not start the server, and cannot download it: the sandbox has no network", fix
    if _NO_NETWORK.search(stderr):
        fix = "Install first whatever it downloads at its start. A server that needs a service cannot be sandboxed."
        return "the server needs the network to start, and the sandbox has none", fix
    return None
