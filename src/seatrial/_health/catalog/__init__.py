"""The rules and measures that need only a server's four lists."""
