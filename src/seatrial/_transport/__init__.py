"""Transports, and a transcript of every byte on them."""
