"""`seatrial fuzz`: a seeded search through every tool, those that write included."""
