"""What ties a server to a repository: settings, the baseline and the check run."""
