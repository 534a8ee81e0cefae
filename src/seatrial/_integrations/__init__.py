"""Watching files, posting webhooks and searching the MCP Registry."""
