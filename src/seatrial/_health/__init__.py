"""Whether a server survives contact with real clients."""
