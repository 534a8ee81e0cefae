"""Servers on 127.0.0.1 for the tests of HTTP and OAuth."""
