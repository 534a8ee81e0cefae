- id: seatrial-check
  name: seatrial check
  description: Start the MCP server, and compare what it offers with the baseline.
  entry: seatrial check --fail-on-drift
  language: python
  pass_filenames: false
  always_run: true

# pre-commit puts a Python hook's own environment first on the PATH, where it hides a Python server's.
- id: seatrial-check-system
  name: seatrial check
  description: The same check, with the seatrial that is installed in the project's environment.
  entry: seatrial check --fail-on-drift
  language: system
  pass_filenames: false
  always_run: true
