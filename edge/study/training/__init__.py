"""`edge train`: a model from labelled takes."""
