"""Doing no harm: which tools may be called, and which values must never be written."""
