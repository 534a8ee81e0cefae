"""Reports and snapshots as text."""
