"""Moving in from Bellwether."""
