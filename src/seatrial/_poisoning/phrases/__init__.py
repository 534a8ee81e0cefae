"""The wordings that give an attack away, one module for each kind."""
