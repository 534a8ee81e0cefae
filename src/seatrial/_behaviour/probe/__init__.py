"""Calling tools with made-up arguments, and judging what they answer."""
