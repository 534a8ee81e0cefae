"""Calls with assertions, alone or as the steps of a workflow."""
