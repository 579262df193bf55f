"""The `net` network, and the heads on it: expressions, facial actions and intensity."""
