"""What tools really do when they are called."""
