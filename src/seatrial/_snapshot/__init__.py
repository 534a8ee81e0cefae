"""A server's contract: the model, its capture and its file formats."""
