"""The camera drivers."""
