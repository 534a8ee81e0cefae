"""A server's catalog: the model, its capture and its file formats."""
