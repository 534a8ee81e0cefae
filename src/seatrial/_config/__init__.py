"""seatrial.yaml and the server lists of hosts."""
