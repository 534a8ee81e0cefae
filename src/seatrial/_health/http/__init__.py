"""What can go wrong between a client and a server over HTTP."""
