"""Trial logs: reading them, and finding the input that each is about."""
