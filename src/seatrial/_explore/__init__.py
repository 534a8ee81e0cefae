"""A language model uses the server."""
