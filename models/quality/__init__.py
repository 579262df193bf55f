"""The network that tells a clear face from a covered one, and from what is no face."""
