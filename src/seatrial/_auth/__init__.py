"""Signing in to a remote server with OAuth."""
