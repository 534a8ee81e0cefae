"""The environment variables that a host does not pass on, and finding those among them that a server needs."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Callable

from seatrial._core.secrets import PROVIDER_KEYS
from seatrial._transport.server import Server

# What the stdio clients of the official SDKs pass on.
_POSIX = "HOME LOGNAME PATH SHELL TERM USER"
_WINDOWS = (
    "APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT "
    "TEMP USERNAME USERPROFILE"
)
# These describe the machine, not the server. Without them a launcher could fetch and run something else, traffic could
# bypass a proxy, or a server could report home.
_MACHINE = re.compile(
    r"(?i)(https?|all|no)_proxy|ssl_cert_\w+|\w+_ca_(bundle|certs)|\w*telemetry\w*|do_not_track|tmpdir|ld_library_path"
    r"|pythondontwritebytecode|kubeconfig|ssh_auth_sock|go(proxy|path|root|flags|cache|modcache|sumdb|toolchain)"
    r"|(seatrial|xdg|npm_config|yarn|pnpm|corepack|bun|deno|nvm|volta|uv|pip|pipx|poetry|pyenv|conda|mamba|asdf|mise"
    r"|cargo|rustup|dotnet|nuget|docker|container|nix)_\w+"
)
_MOST_NEEDED = 8


def withheld_by_hosts(server: Server) -> frozenset[str]:
    """The variables that this server inherits from us, and would not get from a host."""
    passed = {*(_WINDOWS if os.name == "nt" else _POSIX).split(), *server.env, *PROVIDER_KEYS}
    return frozenset(name for name in os.environ if name not in passed and not _MACHINE.fullmatch(name))


def needed_among(withheld: frozenset[str], works_without: Callable[[frozenset[str]], bool], output: str) -> list[str]:
    """The variables that make a failing server work. Empty if it works without them all, or fails with them all.

    Each try costs a start, so those that the server's `output` names are tried first, and the rest by halves.
    """
    if works_without(withheld) or not works_without(frozenset()):
        return []
    named = withheld.intersection(re.findall(r"\w+", output[-20_000:]))
    candidates = sorted(named if named and works_without(withheld - named) else withheld)
    needed: list[str] = []

    def suffice(number: int) -> bool:
        return works_without(withheld.difference(needed, candidates[:number]))

    while candidates and len(needed) < _MOST_NEEDED:
        # All the candidates together suffice, so the last of the shortest sufficient run is needed.
        last = bisect_left(range(1, len(candidates)), True, key=suffice)
        needed.append(candidates[last])
        del candidates[last:]
        if candidates and suffice(0):
            break
    return sorted(needed)
