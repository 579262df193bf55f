"""Stage: decoding, detection, landmarks and track ids."""
