"""Serving a snapshot as if it were the server."""
