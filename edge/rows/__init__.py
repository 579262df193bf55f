"""The result row and its writers."""
