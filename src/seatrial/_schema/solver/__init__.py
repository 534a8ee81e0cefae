"""Find a JSON value that meets a set of conditions, or show that there is none."""
