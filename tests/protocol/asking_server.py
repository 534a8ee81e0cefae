"""A server on the Python SDK whose tools ask the client for things, in either era. Usage: asking_server.py [PORT]"""

import sys
import warnings
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Elicit, ElicitationResult, ListRoots, Resolve, Sample
from mcp.types import CreateMessageResult, ListRootsResult, SamplingMessage, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

warnings.simplefilter("ignore")  # sampling and roots are deprecated
READS, WRITES = ToolAnnotations(read_only_hint=True), ToolAnnotations(read_only_hint=False)
server = MCPServer("asking", version="1.0.0", log_level="ERROR")


class Booking(BaseModel):
    guests: int = Field(ge=2, le=8)
    room: Literal["garden", "sea"] = "sea"


class Prefilled(BaseModel):
    copies: int = 1


def booking() -> Elicit[Booking]:
    return Elicit("For how many?", Booking)


def prefilled() -> Elicit[Prefilled]:
    return Elicit("How many copies?", Prefilled)


def sample() -> Sample:
    return Sample([SamplingMessage(role="user", content=TextContent(type="text", text="Say it"))], max_tokens=9)


def roots() -> ListRoots:
    return ListRoots()


def tell(answer):
    return answer.data.model_dump_json() if answer.action == "accept" else answer.action


def with_form(name, form, model, annotations):
    def run(answer: Annotated[ElicitationResult[model], Resolve(form)]) -> str:
        return tell(answer)

    server.tool(name, description="Ask for a form, and tell the answer.", annotations=annotations)(run)


with_form("quote", booking, Booking, READS)
with_form("book", booking, Booking, WRITES)
with_form("unmarked", booking, Booking, None)
with_form("print", prefilled, Prefilled, None)
with_form("shred", prefilled, Prefilled, WRITES)


@server.tool(annotations=READS)
def summarise(reply: Annotated[CreateMessageResult, Resolve(sample)]) -> str:
    """Ask the client's model, and tell its reply."""
    return reply.content.text


@server.tool(annotations=READS)
def folders(listed: Annotated[ListRootsResult, Resolve(roots)]) -> str:
    """Ask for the client's roots, and tell them."""
    return " ".join(str(root.uri) for root in listed.roots) or "none"


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
