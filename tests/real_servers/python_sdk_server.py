"""A sound server on the official Python SDK.

Usage: python_sdk_server.py stdio | (streamable-http | json | stateless | sse) PORT
"""

import sys

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("adder", version="1.0.0", instructions="Adds whole numbers.", log_level="WARNING")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(left: int, right: int) -> int:
    """Add two whole numbers."""
    return left + right


@server.prompt()
def explain(topic: str) -> str:
    """Ask for an explanation."""
    return f"Explain {topic}."


@server.resource("adder://about")
def about() -> str:
    """What this server does."""
    return "It adds."


@server.resource("adder://double/{number}")
def double(number: str) -> str:
    """A number, doubled."""
    return str(2 * int(number))


if __name__ == "__main__":
    transport, *port = sys.argv[1:]
    if transport == "stdio":
        server.run()
    elif transport == "sse":
        server.run("sse", port=int(port[0]))
    else:
        options = {"json_response": transport == "json", "stateless_http": transport == "stateless"}
        server.run("streamable-http", port=int(port[0]), **options)
