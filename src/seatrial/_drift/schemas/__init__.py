"""What changed between two schemas of a tool, field by field."""
