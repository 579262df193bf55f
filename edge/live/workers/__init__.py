"""A run's processes, one to a file: transport around a stage or a device."""
