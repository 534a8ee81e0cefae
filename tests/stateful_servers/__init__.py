"""Two realistic servers that keep state, each healthy unless one bug is planted in it.

`tracker` is an issue tracker on the Python SDK, and `library` a lending library on the TypeScript SDK. Each keeps its
data in the folder that it is given, and fills an empty one with the same rows every time. A bug never changes the
catalog. bugs.tsv lists the bugs, and `bug("NAME")` marks the place of each in its server's source.

Bugs named `release-*` show only beside the healthy server, which then stands for the release before.

No bug writes outside the data folder by itself. Those that leave it only read, and the shell that a value can reach has
no programs on its path but a few harmless ones, and does not overwrite files with `>`. That shell is no jail.
"""

import sys
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
PROGRAMS = {"tracker": [sys.executable, str(HERE / "tracker.py")], "library": ["node", str(HERE / "library.cjs")]}


class Bug(NamedTuple):
    server: str
    name: str
    found_by: str  # "probe" or "fuzz"
    at: str  # a tool's or prompt's name, or a template's URI
    what: str


BUGS = [Bug(*line.split("\t")) for line in (HERE / "bugs.tsv").read_text("utf-8").splitlines()]


def command(server, folder, bug=None):
    """The words that start a server on a data folder. `library` needs the packages that `make servers` installs."""
    return [*PROGRAMS[server], str(folder), *(["--bug", bug] if bug else [])]
