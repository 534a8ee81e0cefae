"""Catalogs that the specification allows, and that particular clients do not."""
