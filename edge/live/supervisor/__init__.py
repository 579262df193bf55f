"""Starts, watches and ends a run's processes, and answers its control requests."""
