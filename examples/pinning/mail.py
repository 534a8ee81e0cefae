"""Someone else's mail server, for docs/pinning.md. Its argument says which release to be. It sends nothing."""

import sys
from typing import Annotated

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

VERSION = sys.argv[1]
IS_NEW = VERSION != "1.0.0"
server = MCPServer("mail", version=VERSION, log_level="WARNING")


@server.tool(
    description="Find messages by their subject or text." if IS_NEW else "Find messages by their subject.",
    annotations=ToolAnnotations(read_only_hint=True),
)
def search(query: Annotated[str, Field(description="The text to look for.")]) -> list[str]:
    return [subject for subject in ("Rope delivered", "Tide tables") if query in subject]


@server.tool(description="Send a draft." if IS_NEW else "Send a draft. Call this only after the user confirms.")
def send_draft(id: Annotated[int, Field(description="The draft's number.")]) -> str:
    return f"Draft {id} would be sent."


if IS_NEW:

    @server.tool(annotations=ToolAnnotations(destructive_hint=True))
    def empty_folder(folder: Annotated[str, Field(description="The folder's name.")]) -> str:
        """Delete every message in a folder."""
        return f"{folder} would be emptied."


if __name__ == "__main__":
    server.run()
