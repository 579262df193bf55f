"""Small tools that belong to no stage."""
