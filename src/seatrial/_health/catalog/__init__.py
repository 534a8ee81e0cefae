"""The static lints: what can be told from the four lists alone."""
