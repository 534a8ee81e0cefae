"""JSON Schema: validation, compatibility and example values, with no side effects."""
