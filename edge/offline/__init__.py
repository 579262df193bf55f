"""Work on files: analyses, overlays, batches, clusters and summaries."""
