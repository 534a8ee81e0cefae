"""The notes server after a tidy-up that looks harmless: a lower limit, a tag dropped, a parameter renamed."""

from typing import Annotated, Literal

import notes_v1
from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from notes_v1 import READS, Note
from pydantic import BaseModel, Field

server = MCPServer("notes", version="1.1.0", log_level="WARNING")


class Filter(BaseModel):
    tags: list[Literal["home", "work"]] = Field(description="Keep the notes that have one of these tags.")


@server.tool(annotations=READS)
def search_notes(
    query: Annotated[str, Field(description="The text to look for.")],
    limit: Annotated[int, Field(ge=1, le=50, description="The most notes to return.")] = 10,
    filter: Annotated[Filter | None, Field(description="Narrows the search.")] = None,
) -> list[Note]:
    """Find the notes that hold some text, newest first."""
    return notes_v1.search_notes(query, 100, filter)[::-1][:limit]


@server.tool(annotations=READS)
def get_note(note_id: Annotated[int, Field(description="The note's number.")]) -> Note:
    """Read one note by its number."""
    return notes_v1.get_note(note_id)


server.tool(annotations=ToolAnnotations(read_only_hint=False, destructive_hint=True))(notes_v1.delete_note)

if __name__ == "__main__":
    server.run()
