"""What `vet` does to a server, acting as real clients do."""
