"""Stands in for a host and its agent: it starts the notes server as .mcp.json says, and makes a day's calls."""

import json
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

CALLS = [
    *(("search_notes", {"query": query, "limit": 20}) for query in ("rope", "sea", "plan") * 30),
    ("search_notes", {"query": "trial", "limit": 100}),
    ("get_note", {"id": 2}),
    *(("search_notes", {"query": "", "filter": {"tags": [tag]}}) for tag in ("work", "home", "work") * 9),
    ("search_notes", {"query": "", "limit": 80}),
]


async def main():
    entry = json.loads(Path(".mcp.json").read_text())["mcpServers"]["notes"]
    async with Client(StdioServerParameters(**entry), mode="legacy") as client:
        for tool, arguments in CALLS:
            await client.call_tool(tool, arguments)
    print(f"Made {len(CALLS)} calls.")


if __name__ == "__main__":
    anyio.run(main)
