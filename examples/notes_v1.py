"""A small notes server on the official Python SDK. notes_v2.py is its next release, which breaks its callers."""

from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("notes", version="1.0.0", log_level="WARNING")
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)


class Note(BaseModel):
    id: int
    text: str
    tags: list[str]


class Filter(BaseModel):
    tags: list[Literal["work", "home", "draft"]] = Field(description="Keep the notes that have one of these tags.")


NOTES = {1: Note(id=1, text="Buy rope", tags=["home"]), 2: Note(id=2, text="Plan the sea trial", tags=["work"])}


@server.tool(annotations=READS)
def search_notes(
    query: Annotated[str, Field(description="The text to look for.")],
    limit: Annotated[int, Field(ge=1, le=100, description="The most notes to return.")] = 10,
    filter: Annotated[Filter | None, Field(description="Narrows the search.")] = None,
) -> list[Note]:
    """Find the notes that hold some text, oldest first."""
    found = [note for note in NOTES.values() if query.lower() in note.text.lower()]
    return [note for note in found if not filter or set(filter.tags) & set(note.tags)][:limit]


@server.tool(annotations=READS)
def get_note(id: Annotated[int, Field(description="The note's number.")]) -> Note:
    """Read one note by its number."""
    if id not in NOTES:
        raise ToolError(f"There is no note {id}.")
    return NOTES[id]


@server.tool(annotations=ToolAnnotations(read_only_hint=False, destructive_hint=True))
def delete_note(id: Annotated[int, Field(description="The note's number.")]) -> bool:
    """Delete a note for good, and say whether there was one."""
    return NOTES.pop(id, None) is not None


if __name__ == "__main__":
    server.run()
