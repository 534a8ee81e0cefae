"""Recorded answers, and how later ones differ from them."""
