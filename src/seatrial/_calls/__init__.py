"""The call engine: what to call, whether it may be called, and how the call ended."""
