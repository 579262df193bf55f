"""Data sets, training, experiments, reports and summaries."""
