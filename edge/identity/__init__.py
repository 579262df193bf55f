"""Stage: which enrolled person a face belongs to."""
