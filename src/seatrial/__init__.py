"""Find out whether an MCP server will break its clients, before they do."""
