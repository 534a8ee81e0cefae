"""The faulty server, and how its findings are compared."""

import os
import sys
from pathlib import Path

from seatrial._transport.server import Server

FAULTY = Path(__file__).parent / "faulty_server" / "__main__.py"  # by its folder, it would start more slowly


def faulty_command(switches):
    return [sys.executable, "-S", str(FAULTY), *switches.format(cwd=os.getcwd()).split()]


def faulty(switches="", **settings):
    command, *args = faulty_command(switches)
    return Server(command=command, args=args, env={"PYTHONUNBUFFERED": ""}, **settings)


def outcomes(report):
    """Each finding as in "breaking stdout.noise"."""
    return [f"{found.severity} {found.id}" for found in report.findings]
