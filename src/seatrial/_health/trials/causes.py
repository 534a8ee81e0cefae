"""What the output of a server that does not start says about why."""

from __future__ import annotations

import re
from typing import NamedTuple


class Cause(NamedTuple):
    text: str  # it may hold {0}, the first group of the sign
    fix: str


_PUBLISHED = "Then test the published command in a fresh environment, since a lock file hides this."
_CAUSES = (
    (
        r"No module named '(mcp\.[\w.]+)'|cannot import name '\w+' from '(mcp[\w.]*)'"
        r"|'(Server)' object has no attribute '(?:list|call)_\w+'",
        Cause(
            "the installed MCP SDK is not the major version it was written for", f"Cap it, as in mcp<2. {_PUBLISHED}"
        ),
    ),
    (
        r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^'\n]+)'|cannot load such file -- (\S+)",
        Cause("{0} cannot be found", f"Build or install it, and declare it as a dependency. {_PUBLISHED}"),
    ),
    (
        r"cannot import name '(\w+)'|does not provide an export named '(\w+)'"
        r"|Package subpath '([^'\n]+)' is not defined",
        Cause("a dependency no longer has {0}", f"Cap that dependency's version. {_PUBLISHED}"),
    ),
    (
        r"can't open file '([^'\n]+)'|Unable to access jarfile (\S+)|Could not open input file: (\S+)",
        Cause("{0} does not exist", "Check the path, and --cwd."),
    ),
    (
        r"(?i)EADDRINUSE|address already in use|only one usage of each socket address",
        Cause("a port that it needs is taken", "Make the listener optional, or let it choose a free port."),
    ),
    (
        r"(?i)database is locked|could not (?:acquire|obtain|set) (?:the )?lock|already running|lock ?file",
        Cause("another copy holds its lock", "Let several copies share the state, or give each its own."),
    ),
    (
        r"(?i)read-only file system|permission denied|EACCES|EROFS",
        Cause("it may not use a file or folder", "Keep its files in a folder of the user's own."),
    ),
    (
        r"KeyError: '([A-Z][A-Z0-9_]{2,})'"
        r"|(?:[Mm]issing|[Ss]et|variable|[Rr]equired)\W[^\n]{0,40}?\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b"
        r"|\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b[^\n]{0,40}?(?:required|not set|missing|must be set)",
        Cause("it seems to need the variable {0}", "Pass it with --env NAME=VALUE."),
    ),
    (
        r"Unicode(?:En|De)codeError",
        Cause("it cannot encode or decode its text", "Read and write UTF-8, whatever the locale."),
    ),
    (
        r"EBADENGINE|Unsupported engine|requires (?:a different )?Python|UnsupportedClassVersionError|SyntaxError",
        Cause("this runtime cannot read its code", "Check the code, and the runtime's version."),
    ),
    (
        r"(?i)(?:running|listening|serving|started)\b[^\n]{0,30}?(https?://[\w.:\[\]/-]+|port \d+)",
        Cause("it serves HTTP ({0}), not stdio", "Start it yourself and pass --url, or give it its stdio option."),
    ),
    (
        r"(?im)^usage:|unrecognized arguments|unknown (?:option|flag|command)|missing (?:required )?argument",
        Cause("it does not accept its arguments", "Check the arguments after the command."),
    ),
    (
        r"(?i)ok to proceed|\[y/n\]|\(y/n\)|press enter|password: *$",
        Cause("it waits for an answer to a prompt", "Turn the prompt off, as with npx -y."),
    ),
)


def cause_in(output: str) -> Cause | None:
    """The first known sign in the end of a server's output."""
    for sign, cause in _CAUSES:
        if match := re.search(sign, output[-20_000:]):
            return cause._replace(text=cause.text.format(next(filter(None, match.groups()), "")))
    return None
