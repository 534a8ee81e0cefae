"""MCP itself: revisions, message shapes and the client."""
