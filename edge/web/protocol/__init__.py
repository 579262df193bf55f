"""The guided session of 42 takes."""
