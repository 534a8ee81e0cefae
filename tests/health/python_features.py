"""A sound server on the Python SDK with an app, a form, a mirrored header and a log.

Usage: python_features.py [PORT]
"""

import sys
import warnings
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.apps import Apps, ResourceCsp, ResourcePermissions
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

READS = ToolAnnotations(read_only_hint=True)
warnings.simplefilter("ignore")  # logging is deprecated
apps = Apps()


@apps.tool(resource_uri="ui://weather/map.html", annotations=READS)
async def forecast(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})], ctx: Context) -> str:
    """Tell the weather in a region."""
    await ctx.info("looking it up")
    await ctx.report_progress(1, 2)
    return f"Rain in {region}."


class Person(BaseModel):
    username: str
    max_tokens: int = 10


def ask() -> Elicit[Person]:
    return Elicit("Who are you?", Person)


apps.add_html_resource(
    "ui://weather/map.html",
    "<!doctype html><title>Map</title>",
    csp=ResourceCsp(connect_domains=["https://*.weather.invalid", "wss://live.weather.invalid:8443"]),
    permissions=ResourcePermissions(geolocation={}),
)
server = MCPServer("weather", version="1.0.0", log_level="WARNING", extensions=[apps])


@server.tool(annotations=READS)
def greet(person: Annotated[Person, Resolve(ask)]) -> str:
    """Ask for a name, and greet it."""
    return f"Hello, {person.username}."


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
