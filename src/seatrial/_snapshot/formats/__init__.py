"""The files that a snapshot is read from or written to, one module for each format."""
