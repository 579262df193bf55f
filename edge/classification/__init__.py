"""Stage: head, calibration, smoothing and the result row."""
