"""`edge analyze`: many inputs through the pipeline, into a table, a folder or an overlay."""
