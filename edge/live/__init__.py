"""A live run: its plan, and what the supervisor and the workers share."""
