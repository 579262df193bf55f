"""Writing, reading, recovering and exporting MCAP recordings."""
