"""The rig in software."""
