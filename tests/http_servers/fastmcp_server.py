"""A sound server on FastMCP, with its defaults. Usage: fastmcp_server.py PORT"""

import os
import sys

os.environ.update(FASTMCP_CHECK_FOR_UPDATES="off", FASTMCP_SHOW_SERVER_BANNER="false", FASTMCP_TELEMETRY_MODE="off")

from fastmcp import FastMCP

server = FastMCP("adder", version="1.0.0")


@server.tool(annotations={"readOnlyHint": True})
def add(left: int, right: int) -> int:
    """Add two whole numbers."""
    return left + right


server.run("http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False)
