"""The wire format, the links and the table of topics between a run's processes."""
