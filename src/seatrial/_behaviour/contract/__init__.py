"""What a consumer relies on, and whether a server provides it."""
