"""Two snapshots to findings, with no side effects."""
