"""Reads visits as JSON on stdin, makes them with the Python SDK's client, and writes the outcomes."""

import contextvars
import json
import logging
import subprocess
import sys

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.types import PromptReference

AT_ONCE = 8
STEPS = {
    "tools/list": lambda client, params: client.list_tools(**params),
    "prompts/list": lambda client, params: client.list_prompts(**params),
    "resources/list": lambda client, params: client.list_resources(**params),
    "resources/templates/list": lambda client, params: client.list_resource_templates(**params),
    "tools/call": lambda client, params: client.call_tool(**params),
    "prompts/get": lambda client, params: client.get_prompt(**params),
    "resources/read": lambda client, params: client.read_resource(**params),
    "completion/complete": lambda client, params: client.complete(PromptReference(**params["ref"]), params["argument"]),
    "logging/setLevel": lambda client, params: client.set_logging_level(**params),
    "ping": lambda client, params: client.send_ping(),
    "wait": lambda client, params: anyio.sleep(params["seconds"]),
}
complaints = contextvars.ContextVar("complaints")


class Listener(logging.Handler):
    def emit(self, record):
        complaints.get([]).append(record.getMessage())


def described(error):
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return f"{type(error).__name__}: {error}"


def transport_for(visit):
    server = visit["server"]
    if isinstance(server, str):
        return sse_client(server) if visit["sse"] else server
    launch = StdioServerParameters(command=server[0], args=server[1:], env=visit["env"], cwd=visit["cwd"])
    return stdio_client(launch, errlog=subprocess.DEVNULL)


async def attempt(client, method, params):
    try:
        result = await STEPS[method](client, params)
    except Exception as error:
        return {"method": method, "error": described(error)}
    return {"method": method, "result": result.model_dump(by_alias=True, exclude_unset=True) if result else {}}


def patience_for(visit):
    """The client's own timeout covers only requests, so a notification can hold it for ever."""
    waits = sum(params["seconds"] for method, params in visit["steps"] if method == "wait")
    return visit["timeout"] * (len(visit["steps"]) + 2) + waits


async def make(visit, outcome, limiter):
    steps = outcome["steps"]
    complaints.set(outcome["complaints"])
    mode = "auto" if visit["probe"] else "legacy"
    async with limiter:
        try:
            client = Client(transport_for(visit), mode=mode, read_timeout_seconds=visit["timeout"], cache=None)
            with anyio.fail_after(patience_for(visit)):
                async with client:
                    steps.append({"method": "connect"})
                    for method, params in visit["steps"]:
                        steps.append(await attempt(client, method, params))
        except Exception as error:  # a transport that breaks takes the step in flight with it
            methods = ["connect", *(method for method, _ in visit["steps"])]
            if len(steps) < len(methods):
                steps.append({"method": methods[len(steps)], "error": described(error)})
            else:
                outcome["complaints"].append(described(error))


async def main():
    logging.basicConfig(handlers=[Listener()], level=logging.WARNING)
    visits = json.load(sys.stdin)
    outcomes = [{"steps": [], "complaints": []} for _ in visits]
    limiter = anyio.Semaphore(AT_ONCE)
    async with anyio.create_task_group() as group:
        for visit, outcome in zip(visits, outcomes, strict=True):
            group.start_soon(make, visit, outcome, limiter)
    json.dump(outcomes, sys.stdout, default=str)


if __name__ == "__main__":
    anyio.run(main)
