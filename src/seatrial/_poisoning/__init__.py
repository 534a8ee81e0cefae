"""Heuristics for text that attacks the model, or hides from the person who reviews it."""
