"""Servers on 127.0.0.1 for the tests of HTTP and OAuth. They cannot live in tests/http, whose name is Python's own."""
