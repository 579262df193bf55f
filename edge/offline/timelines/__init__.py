"""Rows in the order of time: checked, sorted on disk, shared out among people, and summed."""
