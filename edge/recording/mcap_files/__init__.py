"""The bytes of a recording: its MCAP records, its parts and their indexes."""
