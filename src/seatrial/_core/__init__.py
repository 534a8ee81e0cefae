"""What every layer shares: rules, findings and reports, errors, files, text and secrets."""
