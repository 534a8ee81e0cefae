"""A server on the official Python SDK that reports progress, asks the user, and notices cancellation.

Usage: talking_server.py [PORT]
"""

import sys
from typing import Annotated

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, Resolve
from pydantic import BaseModel

server = MCPServer("talker", version="1.0.0", log_level="ERROR")
cancelled = set()


class Name(BaseModel):
    name: str


def ask_name() -> Elicit[Name]:
    return Elicit("Who is there?", Name)


@server.tool()
def greet(who: Annotated[Name, Resolve(ask_name)]) -> str:
    return f"Hello, {who.name} ⚓"


@server.tool()
async def count(to: int, context: Context) -> str:
    for step in range(1, to + 1):
        await context.report_progress(step, to)
    await anyio.sleep(0.2)  # the TypeScript clients drop progress that arrives together with the result
    return "counted"


@server.tool()
async def hang(key: str, context: Context) -> str:
    try:
        await context.report_progress(0)
        await anyio.sleep_forever()
    finally:
        cancelled.add(key)


@server.tool()
async def await_cancellation(key: str) -> str:
    while key not in cancelled:
        await anyio.sleep(0.02)
    return "it was cancelled"


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()
