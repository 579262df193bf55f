"""Model files, weights and calibrations."""
