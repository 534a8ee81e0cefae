"""Talks to talking_server.py with the Python SDK's client. Usage: talking_client.py ERA SERVERS_AS_JSON"""

import json
import sys
import uuid

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


async def answer(context, params):
    return ElicitResult(action="accept", content={"name": "Ada"})


async def talk(server):
    transport = server if isinstance(server, str) else StdioServerParameters(command=server[0], args=server[1:])
    mode = "2026-07-28" if sys.argv[1] == "modern" else "legacy"
    seen, key = [], uuid.uuid4().hex

    async def note(progress, total, message):
        seen.append(progress)

    async def call(name, arguments, **options):
        seen.append((await client.call_tool(name, arguments, **options)).content[0].text)

    async def cancel(*_):
        scope.cancel()

    async with Client(transport, mode=mode, elicitation_callback=answer) as client:
        await call("count", {"to": 3}, progress_callback=note)
        await call("greet", {})
        with anyio.CancelScope() as scope:
            await call("hang", {"key": key}, progress_callback=cancel)
        await call("await_cancellation", {"key": key})
    return seen


print(json.dumps([anyio.run(talk, server) for server in json.loads(sys.argv[2])]))
