"""Timing tools, and telling a slowdown from noise."""
